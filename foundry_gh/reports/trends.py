"""The figures of `foundry stats`, period by period."""

from collections import defaultdict
from datetime import date

from foundry_gh.engine.context import Engine
from foundry_gh.reports.archive import summarized_archive
from foundry_gh.reports.stats import Record, record_of, unarchived_tallies

PERIODS = 14


def trend(engine: Engine, days: int) -> dict[date, Record]:
    """Each period's record by its first day. A task counts when it ended, and a cost when its run began."""
    first_day = date.fromtimestamp(engine.clock.now()).toordinal() - PERIODS * days + 1
    by_period = defaultdict(list)
    for tally in (*summarized_archive(engine).daily_tallies(first_day), *unarchived_tallies(engine)):
        by_period[(tally.day - first_day) // days].append(tally)
    return {date.fromordinal(first_day + period * days): record_of(by_period[period]) for period in range(PERIODS)}
