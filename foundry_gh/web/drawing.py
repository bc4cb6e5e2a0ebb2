"""The geometry of the charts and of a plan's graph. The templates turn it into SVG."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from statistics import fmean
from typing import NamedTuple

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.task import Task
from foundry_gh.core.text import listed
from foundry_gh.reports.stats import Record
from foundry_gh.web.wording import UNKNOWN, span, usd

NODE_WIDTH = 216
NODE_HEIGHT = 56
GAP_X = 56
GAP_Y = 20


class Bar(NamedTuple):
    label: str
    text: str
    share: float | None
    """The bar's share of the scale's top. None where there is no figure, which is not the same as zero."""


class Measure(NamedTuple):
    name: str
    note: str
    of: Callable[[Record], float | None]
    format: Callable[[float], str]
    top: float = 0

    def text(self, record: Record) -> str:
        return UNKNOWN if (value := self.of(record)) is None else self.format(value)

    def chart(self, records: Mapping[str, Record]) -> tuple[str, list[Bar]]:
        """The top of the scale, and the bars."""
        values = [self.of(record) for record in records.values()]
        top = self.top or max(filter(None, values), default=1)
        shares = [None if value is None else value / top for value in values]
        return self.format(top), list(map(Bar, records, map(self.text, records.values()), shares))


MEASURES = (
    Measure("Merge rate", "of the tasks that ended", lambda r: r.merge_rate, "{:.0%}".format, top=1),
    Measure("Time to merge", "median", lambda r: r.median_hours_to_merge, lambda hours: span(hours * 3600)),
    Measure("Fix cycles", "for each task", lambda r: r.fix_cycles / r.tasks if r.tasks else None, "{:.1f}".format),
    Measure("Spend", "where the cost is known", lambda r: r.usd, usd),
)


class Graph(NamedTuple):
    width: int
    height: int
    nodes: list[tuple[Task, int, int]]
    edges: list[tuple[Task, str]]
    """The task that is waited for, and an SVG path."""


def graph(tasks: Sequence[Task]) -> Graph:
    """Lays a plan out. A task stands one column right of those that it waits for, and level with them if it can."""
    by_id = {task.id: task for task in tasks}
    needs = {task.id: [other for other in task.depends_on if other in by_id] for task in tasks}
    column: dict[str, int] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            column[name] = max((column[other] + 1 for other in needs[name]), default=0)
    except CycleError as error:
        raise FoundryError(f"{listed(error.args[1])} wait for each other, so the plan cannot be drawn.") from None
    columns = defaultdict(list)
    for name in by_id:
        columns[column[name]].append(name)

    row: dict[str, int] = {}
    for _, names in sorted(columns.items()):
        wanted = {name: fmean([row[other] for other in needs[name]] or [0]) for name in names}
        last = -1
        for name in sorted(names, key=wanted.__getitem__):
            row[name] = last = max(last + 1, int(wanted[name]))

    position = {
        name: (GAP_Y + column[name] * (NODE_WIDTH + GAP_X), GAP_Y + row[name] * (NODE_HEIGHT + GAP_Y)) for name in row
    }
    return Graph(
        width=max(x for x, _ in position.values()) + NODE_WIDTH + GAP_Y,
        height=max(y for _, y in position.values()) + NODE_HEIGHT + GAP_Y,
        nodes=[(by_id[name], x, y) for name, (x, y) in position.items()],
        edges=[(by_id[other], _edge(position[other], position[name])) for name in position for other in needs[name]],
    )


def _edge(source: tuple[int, int], target: tuple[int, int]) -> str:
    def curve(down: int) -> str:
        return f"c{GAP_X // 2} 0 {GAP_X // 2} {down} {GAP_X} {down}"

    x = source[0] + NODE_WIDTH
    y = source[1] + NODE_HEIGHT // 2
    end = target[1] + NODE_HEIGHT // 2
    if target[0] - x == GAP_X:
        return f"M{x} {y}{curve(end - y)}"
    # Between two rows, or it would seem to come out of the tasks that it passes.
    lane = target[1] + NODE_HEIGHT + GAP_Y // 2
    return f"M{x} {y}{curve(lane - y)}H{target[0] - GAP_X}{curve(end - lane)}"
