"""Pausing a repo whose tasks all fail alike, so that its backlog is not paid for in vain."""

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.history import completed
from foundry_gh.core.run import Outcome, Run

ALIKE = 3
FAILURES_KEPT = 30
FIRST_PROBE = 900
LONGEST_PROBE = 86400
BUILD = "build"
STUCK = "stuck"
"""The likeness of all builds that are stuck, since an agent puts the same fault in new words each time."""


class Streak(Struct, frozen=True):
    """The failures of one step in a repo's tasks since that step last worked for any of them."""

    failures: tuple[tuple[str, str], ...] = ()
    """Each is the likeness of an error, and a task that met it."""
    pause: str = ""
    """Why the repo is paused, once it is."""
    probes: int = 0
    since: float = 0
    """The time awake at the last failure or probe."""


def is_stuck(run: Run) -> bool:
    """Whether the agent said that it could not do the work."""
    return bool(run.message) and not completed(run) and run.outcome in (Outcome.ASKED, Outcome.NO_CHANGE)


def got_through(run: Run) -> bool:
    """A plan, an answer or advice to close is all that some tasks need, so it ends a pause as a change does."""
    return completed(run) or run.outcome in (Outcome.PLANNED, Outcome.ANSWERED, Outcome.ADVISED)


def after_failure(streak: Streak, likeness: str, task_id: str, pause: str, awake: float) -> Streak:
    failures = tuple(dict.fromkeys([*streak.failures, (likeness, task_id)]))[-FAILURES_KEPT:]
    enough = sum(each == likeness for each, _ in failures) >= ALIKE
    return replace(streak, failures=failures, pause=streak.pause or (pause if enough else ""), since=awake)


def holds_back(step: str, streak: Streak, awake: float, nudged_awake: float) -> bool:
    """Whether a task must wait. It need not if a probe is due, or if a person has nudged it."""
    # A push or a PR is tried again for free by the tasks that wait for it, so a paid probe is a last resort.
    wait = min(FIRST_PROBE * 2 ** min(streak.probes, 10), LONGEST_PROBE) if step == BUILD else LONGEST_PROBE
    return bool(streak.pause) and nudged_awake <= streak.since and awake < streak.since + wait
