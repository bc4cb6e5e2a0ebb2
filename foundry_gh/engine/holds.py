"""Reading a commit for what a person must see before it is pushed."""

from typing import NamedTuple

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.files import risk
from foundry_gh.core.files.change import FileChange
from foundry_gh.core.policy import Policy
from foundry_gh.core.text import listed, one_line
from foundry_gh.engine.context import Engine
from foundry_gh.workspace.clone import Clone


class Hold(NamedTuple):
    reasons: list[str]
    """Empty if the commit may be pushed."""
    paths: list[str]


def read_hold(engine: Engine, clone: Clone, commit: str, policy: Policy) -> Hold:
    from foundry_gh.workspace.secrets import find_secrets

    names = clone.own_names(commit)
    crowd = risk.too_many_files(names)
    # Names alone are quick to read, however many there are.
    changes = [FileChange(name, "M") for name in names] if crowd else clone.own_changes(commit)
    reasons = risk.reasons_to_hold(changes, policy.protected)
    paths = risk.paths_to_hold(changes, policy.protected)
    if crowd:
        return Hold([f"it changes {crowd}, so it was not scanned for secrets or large files", *reasons], paths)
    try:
        secrets = find_secrets(clone, commit, engine.credentials())
    except Unreachable:
        raise
    except FoundryError as error:
        return Hold([*reasons, f"it could not be scanned for secrets ({str(error).rstrip('.')})"], paths)
    if secrets:
        reasons.append(f"it seems to hold a secret at {one_line(listed(secrets, 3))}")
    return Hold(reasons, [*paths, *(place.rpartition(":")[0] for place in secrets)])
