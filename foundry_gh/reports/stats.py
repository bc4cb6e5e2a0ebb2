"""How agents and repos have done."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.history import History, notional_usd, total_tokens, total_usd
from foundry_gh.core.run import Run
from foundry_gh.core.task import State, Task
from foundry_gh.engine.context import Engine

TaskWithRuns = tuple[Task, list[Run]]


class Record(Struct, frozen=True):
    """The track record of an agent, a repo or a period."""

    tasks: int
    merged: int
    answered: int
    merge_rate: float | None
    """The share of ended tasks that were merged. Answered ones are left out."""
    median_hours_to_merge: float | None
    fix_cycles: int
    tokens: int | None
    usd: float | None
    notional_usd: float
    runs_of_unknown_cost: int
    races: int = 0
    """For an agent, the races with a winner in which it had an entry."""
    wins: int = 0


class Stats(Struct, frozen=True):
    total: Record
    by_agent: dict[str, Record]
    by_repo: dict[str, Record]


def record_of(tasks_with_runs: Sequence[TaskWithRuns], runs: Sequence[Run]) -> Record:
    tasks_with_runs = [(task, task_runs) for task, task_runs in tasks_with_runs if not task.read_only]
    ended = [task for task, _ in tasks_with_runs if not task.listening]
    merged = [task for task in ended if task.state is State.MERGED]
    hours = [(task.ended_at - task.created_at) / 3600 for task in merged if task.ended_at is not None]
    return Record(
        tasks=len(tasks_with_runs),
        merged=len(hours),
        answered=sum(task.answered for task, _ in tasks_with_runs),
        merge_rate=len(hours) / len(ended) if ended else None,
        median_hours_to_merge=median(hours) if hours else None,
        fix_cycles=sum(History(task_runs, 0).fix_cycles for _, task_runs in tasks_with_runs),
        tokens=total_tokens(runs),
        usd=total_usd(runs),
        notional_usd=notional_usd(runs),
        runs_of_unknown_cost=sum(run.usage.usd is None and not (run.live or run.taken) for run in runs),
    )


def stats(engine: Engine, repo: str | None = None) -> Stats:
    """A task counts for the agent that last wrote to it; tokens and cost count for the agent that used them."""
    tasks = [task for task in engine.registry.tasks(archived_too=True) if not repo or task.repo.lower() == repo.lower()]
    tasks_with_runs = [(task, engine.registry.runs(task.id)) for task in tasks]
    tasks_by_repo = defaultdict(list)
    tasks_by_agent = defaultdict(list)
    runs_by_agent = defaultdict(list)
    races, wins = Counter[str](), Counter[str]()
    for task, runs in tasks_with_runs:
        tasks_by_repo[task.repo].append((task, runs))
        history = History(runs, 0)
        if winner := history.winner:
            races.update({run.request.agent_model.agent for run in history.entries})
            wins[winner.agent] += 1
        last_writer = history.agent_model or task.agent_model
        tasks_by_agent[last_writer.agent].append((task, runs))
        for run in runs:
            runs_by_agent[run.request.agent_model.agent].append(run)

    def record_with_all_runs(tasks_with_runs: Sequence[TaskWithRuns]) -> Record:
        return record_of(tasks_with_runs, [run for _, runs in tasks_with_runs for run in runs])

    return Stats(
        record_with_all_runs(tasks_with_runs),
        {
            agent: replace(record_of(tasks_by_agent[agent], runs_by_agent[agent]), races=races[agent], wins=wins[agent])
            for agent in sorted({*tasks_by_agent, *runs_by_agent})
        },
        {name: record_with_all_runs(tasks_by_repo[name]) for name in sorted(tasks_by_repo)},
    )
