"""How things look in a terminal. Nothing here treats text as markup."""

import shutil
import textwrap
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import typer

from foundry_gh.core.event_log import Event
from foundry_gh.core.gates import Gates
from foundry_gh.core.narration import event_label
from foundry_gh.core.review.panel import KEY_TO_LETTERS
from foundry_gh.core.task import BY_URGENCY
from foundry_gh.core.text import printable
from foundry_gh.reports import figures

if TYPE_CHECKING:
    from foundry_gh.reports.stats import Record
    from foundry_gh.reports.views import TaskView

COLOURS = {
    "needs you": "red",
    "ready": "green",
    "running": "cyan",
    "reviewing": "yellow",
    "merged": "magenta",
}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console  # It takes longer to load and to lay out a table than all the rest of `status`.
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _status_row(task: "TaskView", now: float) -> tuple[str, ...]:
    backend = f"{task.agent}@{task.host}" if task.host else task.agent
    pr = f"#{task.pr}" if task.pr else "-"
    gates = task.reviewers.letters(Gates.parse(task.gates))
    return task.id, task.shown_state.label, backend, gates, pr, figures.span(now - task.created_at)


def print_status(tasks: Sequence["TaskView"], now: float) -> None:
    """Prints the tasks, most urgent first. A reason goes under its row, where 80 columns leave it room."""
    columns = shutil.get_terminal_size().columns
    heading = ("TASK", "STATE", "AGENT", "CRKGS", "PR", "AGE")
    tasks = sorted(tasks, key=lambda task: BY_URGENCY.index(task.shown_state))
    rows = [_status_row(task, now) for task in tasks]
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    room_for_id = columns - sum(width + 2 for width in widths[1:])
    widths[0] = min(widths[0], max(room_for_id, 12))
    wrapper = textwrap.TextWrapper(max(columns, 20), "  ", "  ", break_on_hyphens=False, break_long_words=False)

    def line(cells: Sequence[str]) -> str:
        first, state, *rest = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        # An id is typed into other commands, so a long one gets its own line rather than being cut.
        first = first if len(first) == widths[0] else f"{first}\n{' ' * widths[0]}"
        return "  ".join([first, _coloured(state), *rest]).rstrip()

    lines = [typer.style(line(heading), bold=True)]
    for task, row in zip(tasks, rows, strict=True):
        roles = [sentence for sentence in task.reviewers.chosen_sentences if sentence not in task.reason]
        lines += [line(row), typer.style(wrapper.fill(printable(" ".join([task.reason, *roles]))), dim=True)]
    lines += ["", typer.style(textwrap.fill(KEY_TO_LETTERS, wrapper.width), dim=True)]
    typer.echo("\n".join(lines))


def print_event(event: Event, *, with_task: bool = True, with_date: bool = False) -> None:
    moment = time.strftime("%Y-%m-%d %H:%M:%S" if with_date else "%H:%M:%S", time.localtime(event.at))
    task = f"{event.task} " if with_task and event.task else ""
    label = _coloured(event_label(event.kind))
    by = "" if event.by == "foundry" else f" (by {event.by})"
    typer.echo(f"{typer.style(moment, dim=True)} {task}{label}: {printable(event.text + by)}")


def _coloured(state: str) -> str:
    return typer.style(state, colour) if (colour := COLOURS.get(state.strip())) else state


def print_records(heading: str, records: Mapping[str, "Record"]) -> None:
    headings, *rows = figures.table(heading, records)
    print_table([each.upper() for each in headings], rows)
