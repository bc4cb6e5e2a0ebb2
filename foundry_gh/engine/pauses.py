"""Keeping count of the steps that fail for task after task, and pausing their repo until one works."""

from collections.abc import Sequence

from msgspec.structs import replace

from foundry_gh.core import pauses
from foundry_gh.core.history import failed
from foundry_gh.core.pauses import Streak
from foundry_gh.core.retries import likeness
from foundry_gh.core.run import Purpose, Run
from foundry_gh.core.scheduling import how_it_ended
from foundry_gh.core.task import Task
from foundry_gh.core.text import one_line
from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key


def _key(task: Task) -> Key[dict[str, Streak]]:
    return Key(f"streaks:{task.repo_id}", dict[str, Streak])


def _streaks(engine: Engine, task: Task) -> dict[str, Streak]:
    """The streaks of the task's repo, by step."""
    return engine.registry.kv.get(_key(task)) or {}


def why_paused(engine: Engine, task: Task) -> str:
    for step, streak in _streaks(engine, task).items():
        if pauses.holds_back(step, streak, engine.clock.awake(), task.nudged_awake):
            return streak.pause
    return ""


def in_force(engine: Engine, tasks: Sequence[Task]) -> list[str]:
    """Say why each paused repo that has one of these tasks open is paused."""
    one_of_each = {task.repo_id: task for task in tasks if task.state.open}.values()
    return [streak.pause for task in one_of_each for streak in _streaks(engine, task).values() if streak.pause]


def count_probe(engine: Engine, task: Task) -> None:
    """Call this in the transaction that starts a build, so that a paused repo lets only one through."""
    streaks, awake = _streaks(engine, task), engine.clock.awake()
    probed = {step: replace(each, probes=each.probes + 1, since=awake) for step, each in streaks.items() if each.pause}
    if probed:
        engine.registry.kv.set(_key(task), streaks | probed)


def step_failed(engine: Engine, task: Task, step: str, error: str) -> None:
    why = f"{pauses.ALIKE} tasks failed alike. {error}"
    _count(engine, task, step, likeness(error, task.id), why, f"Once that is fixed: foundry nudge {task.id}")


def _build_is_stuck(engine: Engine, task: Task, run: Run) -> None:
    said = one_line(engine.redact(run.message), 300)
    why = f'{pauses.ALIKE} builds in a row ended with a question or no change. The last said: "{said}"'
    advice = f"If one fault is behind them, fix it. Then reply to each: foundry steer {task.id} MESSAGE"
    _count(engine, task, pauses.BUILD, pauses.STUCK, why, advice)


def _count(engine: Engine, task: Task, step: str, kind: str, why: str, advice: str) -> None:
    pause = engine.redact(f"{task.repo} is paused, since {why}")
    with engine.registry.transaction():
        streaks = _streaks(engine, task)
        earlier = streaks.get(step, Streak())
        streak = pauses.after_failure(earlier, kind, task.id, pause, engine.clock.awake())
        engine.registry.kv.set(_key(task), streaks | {step: streak})
        if streak.pause and not earlier.pause:
            text = f"{pause} Only a trial build starts there now and then. {advice}"
            engine.log("", "repo paused", text, notice=True)


def step_worked(engine: Engine, task: Task, step: str) -> None:
    if step not in _streaks(engine, task):
        return
    with engine.registry.transaction():
        streaks = _streaks(engine, task)
        ended = streaks.pop(step, Streak())
        engine.registry.kv.set(_key(task), streaks)
        if ended.pause and not any(streak.pause for streak in streaks.values()):
            engine.log("", "repo resumed", f"{task.repo} is no longer paused: {task.id} got through.", notice=True)


def learn_from(engine: Engine, run: Run) -> None:
    if run.request.purpose is not Purpose.BUILD:
        return
    task = engine.registry.task(run.task)
    if pauses.got_through(run):
        step_worked(engine, task, pauses.BUILD)
    elif pauses.is_stuck(run):
        _build_is_stuck(engine, task, run)
    elif failed(run) and not run.request.entry:  # Another entry may be about to get through.
        step_failed(engine, task, pauses.BUILD, how_it_ended(run))
