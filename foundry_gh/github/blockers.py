"""The issues and PRs that a task depends on."""

from collections.abc import Sequence

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Blocker

from .client import Client, Json
from .querying import Part, by_id, in_repo


def blocked_by(client: Client, issue_ids: Sequence[str]) -> dict[str, list[Blocker]]:
    """By issue, what GitHub's own links say. One that could not be read is left out."""

    def read(part: Part) -> list[Blocker]:
        return [_blocker(node) for node in part.whole()["blockedBy"]["nodes"] if node]

    try:
        return by_id(client, "BlockedBy", issue_ids, 100, read)
    except Unreachable as error:
        if "Field 'blockedBy' doesn't exist" not in str(error):
            raise
        return {issue_id: [] for issue_id in issue_ids}


def numbered(client: Client, repo_name: str, number: int) -> Blocker:
    """What does not exist, or cannot be seen, will never be merged."""
    missing = Blocker("", f"{repo_name}#{number} (not found)", open=False)
    try:
        part = in_repo(client, "Numbered", repo_name, "issueOrPullRequest", number=number)
    except Unreachable:
        raise
    except FoundryError:
        return missing
    return missing if part.gone else _blocker(part.whole())


def _blocker(node: Json) -> Blocker:
    name, is_pr = f"{node['repository']['nameWithOwner']}#{node['number']}", "prState" in node
    state = node["prState" if is_pr else "state"]
    done = state == "MERGED" if is_pr else state == "CLOSED" and node["stateReason"] in ("COMPLETED", None)
    return Blocker(node["id"], name, open=state == "OPEN", done=done, is_pr=is_pr)
