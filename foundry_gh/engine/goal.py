"""What ties a plan's tasks together: its goal, what earlier tasks decided, and its budget."""

from foundry_gh.core.history import History, completed
from foundry_gh.core.notes import NOTE_CHARACTERS, NoteKind
from foundry_gh.core.plan import Budget
from foundry_gh.core.task import ReadOnlyTask, Task
from foundry_gh.core.text import clip
from foundry_gh.engine.context import Engine

MOST_DECISIONS = 40


def goal_of(engine: Engine, task: Task) -> str:
    return pinned.goal if task.plan and not task.read_only and (pinned := engine.plan(task.plan)) else ""


def decisions_before(engine: Engine, task: Task) -> tuple[str, ...]:
    """The decisions of every task that this one depends on, directly or not, the nearest first."""
    found: list[str] = []
    ancestors = list(task.depends_on)
    decisions = [note for note in engine.registry.notes(task.repo_id) if note.kind is NoteKind.DECISION]
    for name in ancestors:
        history = History(engine.registry.runs(name), 0)
        # After `pick`, what an earlier winner of the race decided is about code that was never merged.
        first = history.taken.id if history.taken else 0
        results = {run.id: run.result for run in history.writers if completed(run) and run.id >= first}
        decided = [note for note in decisions if note.run in results]
        if decided:
            said = [note.text for note in decided if note.state.open]
        else:
            said = [result.summary for result in results.values() if result][:1]
        found += (f"{name}: {clip(text, NOTE_CHARACTERS)}" for text in dict.fromkeys(said))
        if len(found) >= MOST_DECISIONS:
            break
        ancestors += [other for other in engine.registry.task(name).depends_on if other not in ancestors]
    return tuple(found)


def first_commit(engine: Engine, task: Task) -> str:
    """Where the base stood when the plan's first build began."""
    if task.read_only is not ReadOnlyTask.GOAL:
        return ""
    runs = (run for other in engine.registry.tasks_of_plan(task.plan) for run in engine.registry.runs(other.id))
    begun = sorted((run.id, run.result.start) for run in runs if run.result and run.result.start)
    return begun[0][1] if begun else ""


def spent_budget(engine: Engine, task: Task) -> str:
    if not task.plan or not (pinned := engine.plan(task.plan)) or (budget := pinned.budget) == Budget():
        return ""
    usd, seconds = engine.registry.spent_by_plan(task.plan, engine.clock.awake())
    if budget.usd is not None and usd >= budget.usd:
        return f"${budget.usd:.2f}"
    return f"{budget.hours:g} hours" if budget.hours is not None and seconds >= budget.hours * 3600 else ""
