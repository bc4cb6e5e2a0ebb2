"""Handing a halted task's worktree to a person, and taking back what they leave in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.history import completed
from foundry_gh.core.rules.writing import next_request
from foundry_gh.core.run import MessageKind, Outcome, RunResult
from foundry_gh.core.task import Task
from foundry_gh.engine import pin, runs
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key
from foundry_gh.registry.locks import is_locked, try_lock

if TYPE_CHECKING:
    from foundry_gh.workspace.worktree import Worktree

EDITED_BY_HAND = "A maintainer has edited the files by hand. Keep their changes, and finish whatever is left."


class _Attachment(Struct, frozen=True):
    """The worktree as it was handed over."""

    start: str
    on_remote: bool
    files: str
    """The tree of its files."""


def _key(task: Task) -> Key[_Attachment]:
    return Key(f"attached:{task.id}", _Attachment)


def _shell_lock(engine: Engine, task: Task) -> Path:
    return engine.settings.home / "locks" / f"{task.id}.shell"


def _worktree(engine: Engine, case: Case) -> "Worktree":
    from foundry_gh.workspace.worktree import Worktree

    return Worktree(engine.clone_of(case.task), engine.settings.worktree_dir(case.task.id), case.policy)


@contextmanager
def attached(engine: Engine, task: Task) -> Iterator[Path]:
    """Yield the worktree of a task that has been halted. The task cannot be resumed until the block ends."""
    with engine.lock(task.id):
        case = load_case(engine, task.id)
        if not case.task.halted:
            raise Refused(f"{task.id} has just been resumed. Attach again.")
        tree = _worktree(engine, case)
        # After an earlier shell, the worktree holds the person's work and no agent has been there since.
        if not (engine.registry.kv.get(_key(task)) and tree.path.is_dir()):
            engine.registry.kv.set(_key(task), _hand_over(case, tree))
        if not (shell := try_lock(_shell_lock(engine, task))):
            raise Refused(f"A shell is already attached to {task.id}, in {tree.path}.")
    with shell:
        yield tree.path


def _hand_over(case: Case, tree: "Worktree") -> _Attachment:
    """Lay the work out as for the next run, which also replaces the git dirs that the agent could write to."""
    from foundry_gh.workspace import handover, unpushed

    task, clone = case.task, tree.clone
    tips = clone.fetch(task.branch, task.base)
    if not (start := tips.get(task.branch) or tips.get(task.base)):
        raise FoundryError(f"{task.repo} has no branch {task.base}. Push it, or end the task: foundry close {task.id}")
    carry = case.unpublished.result.commit if case.unpublished and case.unpublished.result else ""
    tree.prepare(task.branch, start, carry=carry if carry and clone.has(carry) else "")
    if source := case.history.unpushed_source:
        unpushed.restore(tree, source, stale=False)
    handover.disarm(tree)
    return _Attachment(start, task.branch in tips, clone.tree_of(tree.snapshot() or start))


def take_back(engine: Engine, task: Task, by: str) -> None:
    """Make what a person left in the worktree the work that the next run goes on from. Call this under the lock."""
    if not (attachment := engine.registry.kv.get(_key(task))):
        return
    if is_locked(_shell_lock(engine, task)):
        raise Refused(f"A shell is still attached to {task.id}. Leave it with `exit`, then resume.")
    case = load_case(engine, task.id)
    tree = _worktree(engine, case)
    if refs := tree.keep_commits():
        text = f"The commits and stashes that were made by hand are kept as {', '.join(refs)} in {tree.clone.path}."
        engine.log(task.id, "note", text, by=by)
    # Undoing all of the agent's work must replace that work too, so it gets a commit that changes nothing.
    clone, start = tree.clone, attachment.start
    commit = tree.snapshot() or clone.author.commit(clone.tree_of(start), [start], "Undone by hand\n", sign=False)
    # A worktree that was deleted or emptied says nothing about the work.
    edited = tree.start() and any(tree.path.glob("*")) and clone.tree_of(commit) != attachment.files
    with engine.registry.transaction():
        if edited:
            _record_edits(engine, case, attachment, commit, by)
        engine.registry.kv.delete(_key(task))


def _record_edits(engine: Engine, case: Case, attachment: _Attachment, commit: str, by: str) -> None:
    """The edits are stored as a run that was stopped, so the next one takes them through the checks and the holds."""
    task, last, run_id = case.task, case.history.last_writer, runs.next_id(engine)
    engine.clone_of(task).keep(f"runs/{run_id}", commit)
    request = last.request if last and not completed(last) else replace(next_request(case), key=f"by hand:{run_id}")
    result = RunResult(Outcome.STOPPED, start=attachment.start, on_remote=attachment.on_remote, commit=commit)
    engine.registry.update_task(task.id, **pin.fresh_budgets(engine, task))
    runs.add_ended(engine, run_id, task.id, replace(request, attempt=1), result)
    engine.tell(task.id, MessageKind.NEWS, EDITED_BY_HAND)
    engine.log(task.id, "note", f"The edits that were made by hand are kept as {commit[:7]}.", by=by)
