"""How long a clone keeps each ref, so that it does not grow for ever."""

from collections.abc import Mapping, Sequence

from foundry_gh.core.run import Outcome, Run
from foundry_gh.core.scheduling import DAY

UNPUSHED_DAYS = 90
"""For the only copy of some work, counted from when its task is archived."""
SPARE_DAYS = 30
"""For what was pushed, or what a later run went on from."""


def days_for_runs(runs: Sequence[Run], published: set[int], *, archived: bool) -> dict[int, int | None]:
    """Say for how many days each of one task's runs keeps its commit. None is for as long as the task lasts."""
    finished = [run for run in runs if run.result and run.result.commit]
    # No run goes on from another's entry in a race, so each entry has a newest commit of its own.
    newest = {run.request.entry: run for run in finished}.values()
    days: dict[int, int | None] = {}
    for run in runs:
        pushed, replaced = run.id in published, run in finished and run not in newest
        if archived:
            days[run.id] = SPARE_DAYS if pushed or replaced else UNPUSHED_DAYS
        else:
            # Later runs are held to the tests that a run of that stage wrote.
            locks_tests = run.request.stage and run.outcome is Outcome.DONE
            days[run.id] = SPARE_DAYS if replaced and not (pushed or locks_tests) else None
    return days


def expired(days: Mapping[str, int], since: Mapping[str, float], now: float) -> list[str]:
    return [ref for ref in days if now - since[ref] > days[ref] * DAY]
