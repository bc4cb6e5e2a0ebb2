"""The figures of `foundry stats`, period by period."""

from collections import defaultdict
from datetime import date, timedelta

from foundry_gh.engine.context import Engine
from foundry_gh.reports.stats import Record, record_of

PERIODS = 14


def trend(engine: Engine, days: int) -> dict[date, Record]:
    """Each period's record by its first day. A task counts when it ended, and a cost when its run began."""
    today = date.fromtimestamp(engine.clock.now())

    def periods_ago(moment: float) -> int:
        return (today - date.fromtimestamp(moment)).days // days

    ended, begun = defaultdict(list), defaultdict(list)
    for task in engine.registry.tasks(archived_too=True):
        runs = engine.registry.runs(task.id)
        if task.ended_at is not None:
            ended[periods_ago(task.ended_at)].append((task, runs))
        for run in runs:
            begun[periods_ago(run.started_at)].append(run)
    return {
        today - timedelta((ago + 1) * days - 1): record_of(ended[ago], begun[ago]) for ago in reversed(range(PERIODS))
    }
