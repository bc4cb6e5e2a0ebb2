"""Closing the PR of a task that a person has closed."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import ClosePr, FindPr
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.events import PrClosed
from foundry_gh.core.snapshot import PrState
from foundry_gh.core.task import State, Task
from foundry_gh.engine.actions.github import find_pr
from foundry_gh.engine.context import Engine
from foundry_gh.github import reads, writes


def close_pr(engine: Engine, case: Case, action: ClosePr) -> None:
    done = PrClosed(case.task.nudges)
    try:
        # The reply to opening the PR may have been lost.
        if not case.task.pr:
            find_pr(engine, case, FindPr())
        engine.log(case.task.id, done, _close(engine, engine.registry.task(case.task.id)))
    except Unreachable:
        raise
    except FoundryError as error:
        engine.log(case.task.id, done, f"The PR could not be closed, so close it on GitHub: {error}", notice=True)


def _close(engine: Engine, task: Task) -> str:
    if not task.pr:
        return "There is no PR to close."
    pr = reads.pull_request(engine.github, task.repo, task.pr)
    if pr.state is PrState.OPEN:
        writes.close_pull_request(engine.github, task.repo, pr.number)
        pr = replace(pr, state=PrState.CLOSED)
    # The PR has just been read, so the task can end even if GitHub gives no further answer.
    engine.save_snapshot(task.id, replace(engine.snapshot(task.id), pr=pr, stale=False))
    if pr.state is PrState.MERGED:
        # The rules see a merge only on an open task.
        engine.registry.update_task(task.id, state=State.REVIEWING)
    return f"PR #{pr.number} is {pr.state.lower()}."
