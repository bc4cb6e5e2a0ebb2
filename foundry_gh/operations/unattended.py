"""What the daemon and cron both do after a pass, so that silence never hides trouble."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from foundry_gh.core.errors import Broken, FoundryError
from foundry_gh.core.posts import morning
from foundry_gh.core.scheduling import DAY
from foundry_gh.engine import faults, pauses
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import daemon_lock
from foundry_gh.notify import alarm, heartbeat
from foundry_gh.notify.channels import deliver
from foundry_gh.registry import reserve
from foundry_gh.registry.kv import Key
from foundry_gh.registry.locks import is_locked

_LAST_REPORT = Key("last morning report", float)


@contextmanager
def as_cron(open_engine: Callable[[], Engine]) -> Iterator[list[FoundryError]]:
    """Watch over a pass that has a process of its own, and yield a list for its problems."""
    problems: list[FoundryError] = []
    with alarm.on_failure():
        engine = open_engine()
        yield problems
        show_life(engine, problems)
        deliver(engine)
    # A daemon reads more of the registry, and may know better.
    if not is_locked(daemon_lock(engine.settings)):
        alarm.all_clear(engine.settings)


def show_life(engine: Engine, problems: Sequence[FoundryError]) -> None:
    """Log the morning report if it is due, and send the heartbeat. Raises if the pass found Foundry's home broken."""
    for problem in problems:
        if isinstance(problem, Broken):
            raise problem
    _report_the_morning(engine)
    heartbeat.beat(engine)
    reserve.hold(engine.settings.home)


def _report_the_morning(engine: Engine) -> None:
    registry, now = engine.registry, engine.clock.now()
    if not (at := engine.settings.morning_report):
        return
    with registry.transaction():
        last = registry.kv.get(_LAST_REPORT)
        # A last report in the far future comes from a wrong clock, and must not silence all that follow.
        if last is None or last > now + DAY:
            registry.kv.set(_LAST_REPORT, now)
        elif morning.is_due(datetime.fromtimestamp(last), datetime.fromtimestamp(now), at):
            registry.kv.set(_LAST_REPORT, now)
            tasks = registry.tasks_open_since(last)
            troubles = [engine.halted(), *faults.lasting(engine), *pauses.in_force(engine, tasks)]
            text = morning.report(tasks, registry.runs_ended_since(last), list(filter(None, troubles)))
            engine.log("", "morning report", text, notice=True)
