"""Keeping the edits of a run that did not finish, whether it saw its own end or its process died."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from foundry_gh.agents.processes import end_all
from foundry_gh.config import secret_values
from foundry_gh.core import limits
from foundry_gh.core.ci.logs import cause
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Outcome, Run, RunResult
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import printable, redact
from foundry_gh.execute.context import agent_log, checkout_dir, run_tag, scratch_dir
from foundry_gh.workspace import unpushed
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.files import delete, put, read_plain
from foundry_gh.workspace.worktree import Worktree


def salvage(run: Run, settings: Settings, clone: Clone | None, policy: Policy) -> RunResult:
    """Keep the edits of a run whose process has died. It may be called again if it is itself cut short."""
    end_all(run_tag(settings, run.id), run.groups)
    result = RunResult(Outcome.CRASHED, _why_it_died(settings, run.id))
    if clone:
        tree = Worktree(clone, settings.worktree_dir(run.request.folder(run.task)), policy)
        result = with_edits(result, settings, run.id, tree)
    clean_up(settings, run.id, run.task, run.request.reviewer, clone)
    return result


def _why_it_died(settings: Settings, run_id: int) -> str:
    log = read_plain(settings.run_dir(run_id), "runner.log", limits.AGENT_LOG_BYTES) or b""
    if b"Traceback (" not in log:
        return "Foundry's own process for this run was killed, or the machine went down."
    error = cause(redact(log.decode(errors="replace"), secret_values(settings)))
    return f"Foundry itself failed ({error}). The whole error is in runs/{run_id}/runner.log, in Foundry's folder."


def mark_beginning(settings: Settings, run_id: int, start: str, *, on_remote: bool) -> RunResult:
    """Record that the worktree now belongs to this run. Until then, its files must not pass for this run's work."""
    beginning = RunResult(Outcome.CRASHED, start=start, on_remote=on_remote)
    put(beginning_file(settings, run_id), msgspec.json.encode(beginning).decode())
    return beginning


def with_edits(result: RunResult, settings: Settings, run_id: int, tree: Worktree) -> RunResult:
    try:
        beginning = msgspec.json.decode(beginning_file(settings, run_id).read_bytes(), type=RunResult)
    except (FileNotFoundError, msgspec.DecodeError):
        return result
    result = replace(result, start=beginning.start, on_remote=beginning.on_remote)
    try:
        if commit := tree.snapshot():
            tree.clone.keep(f"runs/{run_id}", commit)
        result = replace(result, commit=commit)
        return replace(result, unpushed_source=unpushed.keep(tree, commit or tree.start()))
    except (FoundryError, OSError) as error:
        problem = f"The edits could not be committed, and are in {tree.path}: {error}"
        return replace(result, error=f"{result.error} {problem}")


def clean_up(settings: Settings, run_id: int, task_id: str, reviewer: str, clone: Clone | None) -> None:
    _mask_agent_log(settings, run_id)
    for checkout in {checkout_dir(settings, run_id, task_id, name) for name in ("", reviewer)}:
        if clone and checkout.exists():
            Worktree(clone, checkout, Policy()).remove()
    delete(scratch_dir(settings, run_id))


def _mask_agent_log(settings: Settings, run_id: int) -> None:
    """Redact and shorten the agent's log, which is as the agent wrote it."""
    if (log := agent_log(settings, run_id)).exists():
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - limits.AGENT_LOG_BYTES))
            text = file.read().decode(errors="replace")
        put(log, redact(printable(text), secret_values(settings)))


def beginning_file(settings: Settings, run_id: int) -> Path:
    return settings.run_dir(run_id) / "beginning.json"
