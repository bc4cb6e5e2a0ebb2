"""The statistics in words, the same in the terminal and on the dashboard."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from foundry_gh.core.text import dollars

if TYPE_CHECKING:
    from foundry_gh.reports.stats import Record

NO_FIGURE = "-"


def span(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


class Measure(NamedTuple):
    name: str
    note: str
    of: Callable[["Record"], float | None]
    format: Callable[[float], str]
    top: float = 0
    """The highest that the figure can be, if there is such a value."""

    def text(self, record: "Record") -> str:
        if self is SPEND:
            return _cost(record)
        return NO_FIGURE if (value := self.of(record)) is None else self.format(value)


MERGE_RATE = Measure("Merge rate", "of the tasks that ended", lambda r: r.merge_rate, "{:.0%}".format, top=1)
TIME_TO_MERGE = Measure("Time to merge", "median", lambda r: r.median_hours_to_merge, lambda hours: span(hours * 3600))
FIX_CYCLES = Measure("Fix cycles", "for each task that ended", lambda r: r.mean_fix_cycles, "{:.1f}".format)
SPEND = Measure("Spend", "where the cost is known", lambda r: r.usd, dollars)
MEASURES = (MERGE_RATE, TIME_TO_MERGE, FIX_CYCLES, SPEND)


def _cost(record: "Record") -> str:
    if record.usd is None and not record.runs_of_unknown_cost:
        return NO_FIGURE
    partly_known = record.usd is not None and record.runs_of_unknown_cost
    return dollars(record.usd, record.notional_usd) + (" + ?" if partly_known else "")


def table(heading: str, records: Mapping[str, "Record"]) -> list[list[str]]:
    """The headings, then a row for each record."""
    raced = any(record.races for record in records.values())
    rows = [[heading, "Tasks", "Merge rate", "Answered", "Time to merge", "Mean fixes", "Tokens", "Cost", "Wins"]]
    for name, record in records.items():
        rate, took, fixes, cost = (measure.text(record) for measure in MEASURES)
        tokens = "unknown" if record.tokens is None else f"{record.tokens:,}"
        wins = f"{record.wins} of {record.races}" if record.races else NO_FIGURE
        rows.append([name, str(record.tasks), rate, str(record.answered), took, fixes, tokens, cost, wins])
    return rows if raced else [row[:-1] for row in rows]
