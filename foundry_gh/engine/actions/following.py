"""Actions that bring a task in line with what people have changed around it."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import CheckRename, DropIssue, Reopen
from foundry_gh.core.events import IssueDropped
from foundry_gh.core.task import State
from foundry_gh.engine import pin
from foundry_gh.engine.context import Engine


def reopen(engine: Engine, case: Case, action: Reopen) -> None:
    task, text = case.task, f"PR #{case.pr.number} was reopened, so the task goes on."
    with engine.registry.transaction():
        opened = pin.fresh_deadlines(engine, task) | {"ended_at": None, "archived": False, "reported": False}
        engine.registry.update_task(task.id, **opened, state=State.REVIEWING, reason=text, may_reopen=False)
        engine.log(task.id, "note", text)


def drop_issue(engine: Engine, case: Case, action: DropIssue) -> None:
    task = case.task
    text = (
        f"Issue #{task.issue} was deleted or moved. PR #{task.pr} goes on without it. "
        f"To end the task: {case.command('close')}"
    )
    with engine.registry.transaction():
        pin.forget_what_is_gone(engine, task, case.snapshot)
        engine.log(task.id, IssueDropped(), text, notice=True)


def check_rename(engine: Engine, case: Case, action: CheckRename) -> None:
    task, clone, old, new = case.task, engine.clone_of(case.task), action.checked.old, action.checked.new
    tips = clone.fetch(old, new)
    judged_on = case.head_seen.base if case.snapshot.pr and case.head_seen else ""
    renamed = old not in tips and new in tips and (not judged_on or clone.is_ancestor(judged_on, tips[new]))
    text = f"{old} was renamed to {new}, and the task follows it." if renamed else f"The default branch is now {new}."
    with engine.registry.transaction():
        if renamed:
            bases = {name: new for name in ("base", "given_base", "issue_base") if getattr(task, name) == old}
            engine.registry.update_task(task.id, **bases)
            engine.save_snapshot(task.id, replace(case.snapshot, stale=True))
        engine.log(task.id, replace(action.checked, renamed=renamed), text)
