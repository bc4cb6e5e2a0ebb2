"""Following what happens, as it happens."""

import time
from collections.abc import Callable, Iterator

from foundry_gh.core.event_log import Event
from foundry_gh.core.narration import work_of
from foundry_gh.core.task import State
from foundry_gh.engine import transcript
from foundry_gh.engine.context import Engine

TICK_SECONDS = 0.2
PAGE = 1000
AT_WORK = (State.QUEUED, State.RUNNING, State.REVIEWING)


def events(engine: Engine, task_id: str | None, keep_going: Callable[[], bool]) -> Iterator[Event]:
    """Yields the events so far, and then new ones for as long as `keep_going` says."""
    after, last_read = 0, False
    while True:
        while page := engine.registry.events(task_id, after=after, most=PAGE):
            yield from page
            after = page[-1].id
        if last_read:
            return
        last_read = not keep_going()
        if not last_read:
            time.sleep(TICK_SECONDS)


def logs(engine: Engine, task_id: str, *, follow: bool) -> Iterator[str]:
    """Each run's transcript under a heading. Following ends when the task is ready or needs a person."""
    offsets: dict[int, int] = {}
    shown = None
    while True:
        keep_going = follow and engine.registry.task(task_id).state in AT_WORK
        for run in engine.registry.runs(task_id):
            text, offsets[run.id] = transcript.read(engine.settings, run.id, offsets.get(run.id, 0))
            if text and shown != run.id:
                shown = run.id
                yield f"── run {run.id}: {work_of(run.request)}, by {run.request.agent_model}\n"
            if text:
                yield text
        if not keep_going:
            return
        time.sleep(TICK_SECONDS)


def keep_checking(
    engine: Engine, task_id: str, obey: Callable[[Engine, str], None], on_problem: Callable[[str], None]
) -> Callable[[], bool]:
    """A `keep_going` that also reconciles the task every POLL_SECONDS, until it is ready or needs a person."""
    from foundry_gh.engine.loop import check

    checked = time.monotonic()

    def keep_going() -> bool:
        nonlocal checked
        task = engine.registry.task(task_id)
        if task.state in AT_WORK and time.monotonic() - checked >= engine.settings.poll_seconds:
            # A task that waits for a slot waits on the others, so they are reconciled too.
            for problem in dict.fromkeys(map(str, check(engine, obey=obey).problems)):
                on_problem(problem)
            checked = time.monotonic()
        return task.state in AT_WORK and not task.needs_you

    return keep_going
