"""Telling a person of a problem that lasts from pass to pass: once, and again when it is over."""

import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.digest import digest
from foundry_gh.core.errors import ActionFailed, Broken, FoundryError, Unreachable
from foundry_gh.core.events import Once
from foundry_gh.core.retries import likeness
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.text import counted, one_line
from foundry_gh.engine.context import Engine
from foundry_gh.github.client import BadToken, Outage
from foundry_gh.registry.kv import Key

EVERYTHING = "everything"
TASKS = "tasks"
"""What a pass covers: every repo's labels and every task, or the tasks alone. A repo's name adds its labels."""
TELL_AFTER = 120
"""Seconds awake. GitHub now and then refuses a good token, or fails to find a repo, for a moment."""
TELL_OF_OUTAGE_AFTER = 1800
MOST_LISTED = 5
EXPIRY_WARNING_DAYS = (1, 7)


class Fault(Struct, frozen=True):
    text: str
    since: float
    seen_by: frozenset[str] = frozenset()
    """What each pass that met it covered. A pass that covers less cannot tell that it is over."""
    told: bool = False


_FAULTS = Key("faults", dict[str, Fault])


def _identity(problem: FoundryError) -> str:
    if isinstance(problem, Outage):
        return "outage"
    return likeness(str(problem), "") if isinstance(problem, Unreachable) else digest(str(problem))


def has_lasted(engine: Engine, problem: FoundryError) -> bool:
    fault = (engine.registry.kv.get(_FAULTS) or {}).get(_identity(problem))
    return bool(fault and fault.told)


def track(engine: Engine, problems: Sequence[FoundryError], covers: str) -> None:
    """Compare a pass's problems with those of the passes before it."""
    # A task tells of its own action, and the alarm of a registry or a disk that cannot keep this record.
    met = {_identity(each): each for each in problems if not isinstance(each, ActionFailed | Broken)}
    if not met and not engine.registry.kv.get(_FAULTS):
        return
    saw_nothing = any(isinstance(problem, Outage | BadToken) for problem in met.values())
    with engine.registry.transaction():
        faults, begun, over = engine.registry.kv.get(_FAULTS) or {}, [], []
        for name, problem in met.items():
            fault = faults.get(name) or Fault(engine.redact(str(problem)), engine.clock.awake())
            patience = TELL_OF_OUTAGE_AFTER if isinstance(problem, Unreachable) else TELL_AFTER
            if not fault.told and engine.clock.awake() - fault.since >= patience:
                fault = replace(fault, text=engine.redact(str(problem)), told=True)
                begun.append(fault)
            faults[name] = replace(fault, seen_by=fault.seen_by | {covers})
        for name in [] if saw_nothing else sorted(faults.keys() - met.keys()):
            faults[name] = replace(faults[name], seen_by=faults[name].seen_by - {covers, TASKS})
            if covers == EVERYTHING or not faults[name].seen_by:
                over.append(faults.pop(name))
        engine.registry.kv.set(_FAULTS, faults)
        _tell(engine, "fault", "This keeps Foundry from its work:", begun)
        _tell(engine, "fault over", "This is over, and the work goes on:", [fault for fault in over if fault.told])


def _tell(engine: Engine, kind: str, opening: str, faults: Sequence[Fault]) -> None:
    lines = [one_line(fault.text, 600) for fault in faults[:MOST_LISTED]]
    if others := faults[MOST_LISTED:]:
        lines.append(f"And {counted(len(others), 'other')}.")
    if lines:
        engine.log("", kind, "\n".join([opening, *lines]), notice=True)


def lasting(engine: Engine) -> list[str]:
    return [fault.text for fault in (engine.registry.kv.get(_FAULTS) or {}).values() if fault.told]


def warn_of_expiry(engine: Engine) -> None:
    if not (expires := engine.token_expires()):
        return
    left = expires - engine.clock.now()
    # A token that gives itself less than an hour is renewed by a program, or GitHub has sent the present time.
    days = next((days for days in EXPIRY_WARNING_DAYS if 3600 < left <= days * DAY), None)
    if days:
        when = time.strftime("%a %d %b at %H:%M %Z", time.localtime(expires))
        text = f"The GitHub token expires on {when}. Set GH_TOKEN to a new one, or run `gh auth login`."
        engine.log("", Once(f"token-expires:{expires:.0f}:{days}"), text, notice=True)
