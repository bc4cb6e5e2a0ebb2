"""Finding out that a branch cannot be pushed before any work on it is paid for."""

from foundry_gh.core.errors import FoundryError
from foundry_gh.engine.context import Engine
from foundry_gh.github import branch_names
from foundry_gh.workspace.clone import Clone


def require_creatable(engine: Engine, clone: Clone, repo_name: str, branch: str) -> None:
    if clash := clone.branch_in_the_way(branch):
        why = f"git cannot keep it beside the branch {clash}"
    else:
        why = branch_names.why_refused(engine.github, repo_name, branch)
    if why:
        raise FoundryError(
            f"The branch {branch} cannot be created: {why}. "
            "Set another `branch-prefix` in .foundry.yml, or BRANCH_PREFIX in your settings."
        )
