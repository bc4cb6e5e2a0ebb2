"""One run, from its spec to its result."""

import traceback
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from wakepy import keep

from foundry_gh.core.errors import FoundryError, Unreachable, disk_errors
from foundry_gh.core.run import Outcome, Purpose, RunResult
from foundry_gh.core.run_spec import Emit, Inbox, RunSpec
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import printable, redact
from foundry_gh.execute.context import RunAborted, RunContext
from foundry_gh.execute.reading import ask, design, judge, review
from foundry_gh.execute.salvage import clean_up, with_edits
from foundry_gh.execute.writing import write
from foundry_gh.sandbox.wrap import check_sandbox
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.worktree import Worktree

_JOBS = {
    Purpose.BUILD: write,
    Purpose.FIX: write,
    Purpose.REVIEW: review,
    Purpose.ASK: ask,
    Purpose.DESIGN: design,
    Purpose.JUDGE: judge,
}
_Record = TypeVar("_Record", bound=msgspec.Struct)
_NAMES = ("outcome", "start", "commit", "id", "names", "paths")
"""Fields that identify something, and so are never masked."""


def execute(spec: RunSpec, settings: Settings, clone: Clone, inbox: Inbox, emit: Emit) -> RunResult:
    """Carry out one run. However it ends, none of its processes is left and its edits are kept."""
    context = RunContext(spec, settings, clone, inbox, emit)
    # The user's untracked files are for running the project, which only a writing run sets up.
    tree = Worktree(clone, context.cwd, spec.policy if spec.request.purpose.writes else replace(spec.policy, copy=()))
    try:
        # A server has no desktop to ask, and does not sleep.
        with keep.running(on_fail="pass"):
            result = _attempt(context, tree)
    finally:
        context.end_processes()
    if result.outcome not in (Outcome.DONE, Outcome.NO_CHANGE) and not result.message:
        result = with_edits(result, settings, spec.id, tree)
    with suppress(OSError, FoundryError):  # A temporary file that will not go is no reason to lose the result.
        clean_up(settings, spec.id, spec.task_id, spec.request.reviewer, clone)
        context.downloads.delete_copy()
    return masked(replace(result, blocked_hosts=tuple(context.network.blocked)), context.secrets)


def outcome_of(error: FoundryError) -> Outcome:
    return Outcome.UNREACHABLE if isinstance(error, Unreachable) else Outcome.BLOCKED


def masked(record: _Record, secrets: tuple[str, ...]) -> _Record:
    return msgspec.convert(_redacted(msgspec.to_builtins(record), secrets), type(record))


def _attempt(context: RunContext, tree: Worktree) -> RunResult:
    try:
        with disk_errors():
            check_sandbox(context.settings)
            context.make_folders()
            return _JOBS[context.spec.request.purpose](context, tree)
    except RunAborted as end:
        return RunResult(end.outcome, str(end), end.resets_at, base_failure=end.base_failure)
    except FoundryError as error:
        return RunResult(outcome_of(error), str(error))
    except Exception as error:
        with suppress(Exception):  # The transcript may be the very thing that failed.
            context.note(traceback.format_exc())
        return RunResult(Outcome.CRASHED, f"Foundry itself failed: {error!r}. The task's log has the traceback.")


def _redacted(value: Any, secrets: tuple[str, ...]) -> Any:
    match value:
        case str():
            return redact(printable(value), secrets)
        case dict():
            return {key: item if key in _NAMES else _redacted(item, secrets) for key, item in value.items()}
        case list() | tuple():
            return [_redacted(item, secrets) for item in value]
    return value
