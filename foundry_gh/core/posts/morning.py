"""The morning report: when it is due, and what it says."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

from foundry_gh.core.history import notional_usd, total_usd
from foundry_gh.core.run import Run
from foundry_gh.core.task import State, Task
from foundry_gh.core.text import counted, dollars, one_line

MOST_LISTED = 5


def is_due(last: datetime, now: datetime, at: time) -> bool:
    """Whether the time of day has come round since the last report. However many were missed, one makes up for them."""
    latest = datetime.combine(now.date(), at)
    if latest > now:
        latest -= timedelta(days=1)
    return last < latest


def report(tasks: Sequence[Task], runs: Sequence[Run], troubles: Sequence[str]) -> str:
    """Word the report, given the tasks that are open or have ended since the last one, and the runs since then."""
    merged = [task for task in tasks if task.state is State.MERGED]
    ready = [task for task in tasks if task.state is State.READY]
    stuck = [task for task in tasks if task.needs_you]
    under_way = sum(task.state.open and task.shown_state not in (State.READY, State.ATTENTION) for task in tasks)
    lines = [
        *_section("In the way", [one_line(trouble) for trouble in troubles]),
        *_section("Needs you", [f"{task.id}: {one_line(task.reason, 160)}" for task in stuck]),
        *_section("Ready", [f"{task.id}: {one_line(task.title, 60)} {task.pr_url}" for task in ready]),
        *_section("Merged", [f"{task.id}: {one_line(task.title, 60)}" for task in merged]),
    ]
    waiting = f"{counted(under_way, 'task')} queued or under way."
    if not lines and not runs:
        return f"All quiet: nothing merged, is ready or needs you.{f' {waiting}' if under_way else ''}"
    return "\n".join([*lines, *([waiting] if under_way else []), _cost(runs)])


def _section(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {item}" for item in items[:MOST_LISTED]]
    if others := items[MOST_LISTED:]:
        lines.append(f"- and {len(others)} more")
    return [f"{title} ({len(items)}):", *lines] if items else []


def _cost(runs: Sequence[Run]) -> str:
    if not runs:
        return "No agent ran."
    usd, unknown = total_usd(runs), sum(run.usage.usd is None for run in runs)
    if usd is None:
        return f"{counted(len(runs), 'run')}, of unknown cost."
    caveat = f", not counting {unknown} of unknown cost" if unknown else ""
    return f"{counted(len(runs), 'run')} cost {dollars(usd, notional_usd(runs))}{caveat}."
