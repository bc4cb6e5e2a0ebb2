"""Status in a few lines of plain text, short enough for a chat message."""

from foundry_gh.core.gates import Gates
from foundry_gh.core.task import BY_URGENCY, State, Task
from foundry_gh.core.text import counted, dollars, one_line
from foundry_gh.engine.context import Engine
from foundry_gh.reports.views import view

MOST_LISTED = 20
"""A longer list would use up, for minutes, the messages that all of a Telegram group's topics share."""


def of_task(engine: Engine, task_id: str) -> str:
    task = view(engine, task_id)
    cost = "tokens unknown" if task.tokens is None else f"{task.tokens:,} tokens"
    if task.usd is not None:
        cost += f", {dollars(task.usd, task.notional_usd)}"
    lines = [
        f"{task.id}: {task.title}",
        f"It {_standing(task.shown_state, task.head)}",
        task.reviewers.describe(Gates.parse(task.gates)) if task.pr else "",
        f"{task.agent}, {counted(task.fix_cycles, 'fix cycle')}, {cost}",
        task.pr_url,
        task.reason,
    ]
    return "\n".join(filter(None, lines))


def _standing(state: State, head: str | None) -> str:
    return f"{state.phrase}, at commit {head[:7]}." if head else f"{state.phrase}."


def _in_brief(task: Task) -> str:
    return f"{task.id} {_standing(task.shown_state, task.head)}\n{one_line(task.reason, 120)}"


def of_open_tasks(engine: Engine) -> tuple[str, list[Task]]:
    """The summary, and the tasks that it lists, most urgent first."""
    tasks = [task for task in engine.registry.tasks() if task.state.open or task.needs_you]
    tasks.sort(key=lambda task: BY_URGENCY.index(task.shown_state))
    listed, left_out = tasks[:MOST_LISTED], tasks[MOST_LISTED:]
    lines = [_in_brief(task) for task in listed]
    if left_out:
        lines.append(f"And {len(left_out)} more, which `foundry status` lists.")
    text = "\n\n".join(filter(None, [engine.halted(), *lines]))
    return text or "No task is open.", listed
