"""A run's life as the registry sees it: claimed, launched, stopped, ended."""

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from foundry_gh.core import network
from foundry_gh.core.events import RunEnded, RunStarted
from foundry_gh.core.narration import ending, work_of
from foundry_gh.core.network import BlockedHost
from foundry_gh.core.posts import unpushed
from foundry_gh.core.run import Outcome, Run, RunRequest, RunResult, Taken
from foundry_gh.core.settings import WORKERS_SETTING, Settings
from foundry_gh.core.task import State
from foundry_gh.core.verdict import VERDICT_WORDS
from foundry_gh.engine import cooldowns, launcher, pauses, proposals, unpriced
from foundry_gh.engine.cases import policy_of
from foundry_gh.engine.context import Engine
from foundry_gh.registry.locks import is_locked, lock

STOP_SECONDS = 15


def _lock_file(settings: Settings, run_id: int) -> Path:
    return settings.run_dir(run_id) / "alive"


def next_id(engine: Engine) -> int:
    # A registry that was lost knows nothing of the later runs, whose folders and refs must not be written over.
    spent = (int(folder.name) for folder in engine.settings.run_dir(0).parent.glob("*") if folder.name.isdecimal())
    return max([engine.registry.last_id("runs"), *spent]) + 1


def claim(engine: Engine, task_id: str, request: RunRequest) -> tuple[Run, IO[bytes]]:
    """Record a new run and take its lock. Call this in the transaction that found a slot free.

    The lock comes first, or the row could pass for a dead run.
    """
    run_id = next_id(engine)
    alive = lock(_lock_file(engine.settings, run_id))
    run = Run(
        id=run_id, task=task_id, request=request, started_at=engine.clock.now(), started_awake=engine.clock.awake()
    )
    if request.entry:
        run = replace(run, heard=engine.registry.last_id("messages"))
    run = engine.launcher.register(run)
    engine.registry.add_run(run)
    engine.log(task_id, RunStarted(run_id), f"{request.agent_model} started {work_of(request)}.")
    return run, alive


def add_ended(
    engine: Engine, run_id: int, task_id: str, request: RunRequest, result: RunResult, taken: Taken | None = None
) -> Run:
    """Record work that comes from elsewhere as a run, so that the rules go on from it."""
    now, awake = engine.clock.now(), engine.clock.awake()
    run = Run(id=run_id, task=task_id, request=request, started_at=now, started_awake=awake)
    run = replace(run, result=result, ended_at=now, ended_awake=awake, taken=taken)
    engine.registry.add_run(run)
    proposals.record(engine, run)
    return run


def launch(engine: Engine, run_id: int, alive: IO[bytes]) -> None:
    with alive:
        try:
            engine.launcher.launch(run_id, alive)
        except OSError as error:
            if engine.registry.run(run_id).remote:
                raise  # The run is still waiting, and each pass starts the relay again.
            # Left to `reap`, it would pass for a launcher that was killed, and be tried again at every pass.
            finish(engine, run_id, RunResult(Outcome.BLOCKED, f"Foundry could not start the run's process: {error}."))


def wake_those_waiting(engine: Engine, task_id: str) -> None:
    """Start a pass if this task has ended, since others may be waiting for its work, its slot or their turn."""
    ended = not engine.registry.task(task_id).state.open
    if ended and any(other.state is State.QUEUED or other.in_line for other in engine.registry.tasks_to_reconcile()):
        launch_a_pass(engine.settings)


def launch_a_pass(settings: Settings) -> None:
    """Start a pass in the background, for a command that should not wait while other tasks start."""
    launcher.detach(settings, settings.home / "pass.log", [], [])


def finish(engine: Engine, run_id: int, result: RunResult) -> None:
    with engine.registry.transaction():
        if not (run := engine.registry.run(run_id)).live:
            return
        ended = engine.clock.awake()
        if not run.remote:
            # A dead runner may be found hours later, and those hours were not agent time.
            ended = min(ended, run.started_awake + engine.settings.agent_timeout)
        run = engine.registry.update_run(run_id, result=result, ended_at=engine.clock.now(), ended_awake=ended)
        if result.verdict:
            text = (
                f"The {run.request.reviewer} review of {run.request.head[:7]} {VERDICT_WORDS[result.verdict.verdict]}."
            )
        else:
            text = f"{ending(run.request, result.outcome)}."
        engine.log(run.task, RunEnded(run_id, result.outcome), text)
        unpriced.warn_after(engine, run)
        if source := result.unpushed_source:
            clone = engine.offline_clone(engine.known_repo(engine.registry.task(run.task).repo_id).repo)
            engine.log(run.task, "note", f"{unpushed.remark(source)} It is kept as {source.commit} in {clone.path}.")
        if result.blocked_hosts:
            engine.log(run.task, "note", network.explanation(result.blocked_hosts))
        if run.request.question and not engine.registry.task(run.task).state.open:
            # One more pass must take up the task, in case the question came from GitHub.
            engine.registry.update_task(run.task, reported=False)
        proposals.record(engine, run)
        cooldowns.learn_from(engine, run, result)
        pauses.learn_from(engine, run)


def is_abandoned(engine: Engine, run: Run) -> bool:
    return run.live and not _is_supervised(engine, run.id)


def _is_supervised(engine: Engine, run_id: int) -> bool:
    """Tell whether some process will still record the run's result."""
    run = engine.registry.run(run_id)
    if run.remote:
        return run.live and engine.launcher.follows_remote_runs()
    return is_locked(_lock_file(engine.settings, run_id))


def end_remote_run(
    engine: Engine,
    run_id: int,
    outcome: Outcome,
    error: str = "",
    resets_at: float | None = None,
    blocked_hosts: tuple[BlockedHost, ...] = (),
) -> None:
    """End a worker's run without its result, and keep the work that it had already sent."""
    with engine.registry.transaction():
        remote = engine.registry.run(run_id).remote
        assert remote
        result = replace(remote.work, outcome=outcome, error=error, resets_at=resets_at, blocked_hosts=blocked_hosts)
        finish(engine, run_id, result)


def reap_all(engine: Engine, task_id: str) -> None:
    for run in engine.registry.live_runs_of(task_id):
        reap(engine, run.id)


def reap(engine: Engine, run_id: int) -> None:
    """End a run whose process died without a result. Call this under the task's lock."""
    # In this order: a runner writes its result and only then lets go of the lock.
    if _is_supervised(engine, run_id) or not (run := engine.registry.run(run_id)).live:
        return
    if run.remote:
        end_remote_run(engine, run_id, Outcome.STOPPED, f"{WORKERS_SETTING} is no longer set.")
        return
    if run.runner is None and not run.stopping and not (engine.settings.run_dir(run_id) / "runner.log").exists():
        finish(engine, run_id, RunResult(Outcome.STOPPED, "Its launcher died before it began."))
        return
    from foundry_gh.execute.salvage import salvage

    task = engine.registry.task(run.task)
    policy, _ = policy_of(engine, engine.known_repo(task.repo_id).repo)
    result = salvage(run, engine.settings, engine.clone_of(task), policy)
    if run.stopping and run.seconds(engine.clock.awake()) > engine.settings.agent_timeout:
        result = replace(result, outcome=Outcome.TIMED_OUT, error="Foundry's own process for this run hung.")
    elif run.stopping:
        result = replace(result, outcome=Outcome.STOPPED, error="")
    finish(engine, run_id, result)


def stop(engine: Engine, run_ids: Sequence[int]) -> None:
    """Ask the runs to stop, and kill those that do not. On return they have ended and their edits are kept."""
    from foundry_gh.agents.processes import is_alive

    for run_id in run_ids:
        engine.registry.update_run(run_id, stopping=True)
    deadline = time.monotonic() + STOP_SECONDS
    engine.launcher.keep_running()
    for run_id in run_ids:
        while _is_supervised(engine, run_id):
            run = engine.registry.run(run_id)
            runner, overdue = run.runner, time.monotonic() > deadline
            if overdue and run.remote:
                end_remote_run(engine, run_id, Outcome.STOPPED)
            if overdue and runner and is_alive(runner):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(runner.pid, signal.SIGKILL)
            time.sleep(0.05)
        reap(engine, run_id)


def stop_all(engine: Engine, task_id: str) -> None:
    stop(engine, [run.id for run in engine.registry.live_runs_of(task_id)])


def wait_for(engine: Engine, run_id: int) -> None:
    while _is_supervised(engine, run_id):
        engine.launcher.keep_running()
        time.sleep(0.05)
    with engine.lock(engine.registry.run(run_id).task):
        reap(engine, run_id)
