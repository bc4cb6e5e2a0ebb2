"""Finding out that a branch cannot be pushed, or that its base is gone, before more work on it is paid for."""

from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.task import Task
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


def require_base(engine: Engine, task: Task) -> None:
    if task.base not in engine.clone_of(task).fetch(task.base):
        raise Refused(
            f"{task.repo} has no branch {task.base}. Push it, "
            f"or go on to another with `foundry respawn {task.id} --base BRANCH`."
        )
