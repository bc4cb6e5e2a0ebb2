"""The geometry of the charts and of a plan's graph. The templates turn it into SVG."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from statistics import fmean
from typing import NamedTuple

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.task import Task
from foundry_gh.core.text import listed
from foundry_gh.reports.figures import Measure
from foundry_gh.reports.stats import Record

NODE_WIDTH = 216
NODE_HEIGHT = 92
LINE_CHARACTERS = 24
GAP_X = 36
GAP_Y = 20


class Bar(NamedTuple):
    label: str
    text: str
    share: float | None
    """The bar's share of the scale's top. None where there is no figure, which is not the same as zero."""


def chart(measure: Measure, records: Mapping[str, Record]) -> tuple[str, list[Bar]]:
    """The top of the scale, and the bars."""
    values = [measure.of(record) for record in records.values()]
    top = measure.top or max(filter(None, values), default=1)
    shares = [None if value is None else value / top for value in values]
    scale = measure.format(top) if measure.top or any(values) else ""
    return scale, list(map(Bar, records, map(measure.text, records.values()), shares))


def title_lines(title: str) -> list[str]:
    """A title that is too long for its node loses its middle, since a plan's titles often begin alike."""
    lines = textwrap.wrap(title, LINE_CHARACTERS)
    if len(lines) <= 3:
        return lines
    end = title[-LINE_CHARACTERS:].split(maxsplit=1)[-1]
    return [lines[0], f"{lines[1]}…", end]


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
