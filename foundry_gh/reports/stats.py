"""How agents and repos have done."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from foundry_gh.core.history import History, total_usd
from foundry_gh.core.run import Run
from foundry_gh.core.task import State, Task
from foundry_gh.engine.context import Engine
from foundry_gh.reports.views import tokens

Story = tuple[Task, list[Run]]


class Record(Struct, frozen=True):
    tasks: int
    merged: int
    merge_rate: float | None
    """Of the tasks that have ended."""
    median_hours_to_merge: float | None
    fix_cycles: int
    tokens: int
    usd: float | None
    runs_of_unknown_cost: int


class Stats(Struct, frozen=True):
    total: Record
    by_agent: dict[str, Record]
    by_repo: dict[str, Record]


def record_of(stories: Sequence[Story], runs: Sequence[Run]) -> Record:
    stories = [story for story in stories if not story[0].read_only]
    ended = [task for task, _ in stories if not task.state.open]
    hours = [(t.ended_at - t.created_at) / 3600 for t in ended if t.state is State.MERGED and t.ended_at is not None]
    return Record(
        tasks=len(stories),
        merged=len(hours),
        merge_rate=len(hours) / len(ended) if ended else None,
        median_hours_to_merge=median(hours) if hours else None,
        fix_cycles=sum(History(task_runs, 0).fix_cycles for _, task_runs in stories),
        tokens=tokens(runs),
        usd=total_usd(runs),
        runs_of_unknown_cost=sum(run.usage.usd is None and not run.live for run in runs),
    )


def stats(engine: Engine, repo: str | None = None) -> Stats:
    """A task counts for the agent that last wrote to it; tokens and cost count for the agent that used them."""
    tasks = [task for task in engine.registry.tasks(archived_too=True) if not repo or task.repo.lower() == repo.lower()]
    stories = [(task, engine.registry.runs(task.id)) for task in tasks]
    of_repo, of_agent, run_by = defaultdict(list), defaultdict(list), defaultdict(list)
    for task, runs in stories:
        of_repo[task.repo].append((task, runs))
        of_agent[(History(runs, 0).agent_model or task.agent_model).agent].append((task, runs))
        for run in runs:
            run_by[run.request.agent_model.agent].append(run)

    def whole(stories: Sequence[Story]) -> Record:
        return record_of(stories, [run for _, runs in stories for run in runs])

    return Stats(
        whole(stories),
        {agent: record_of(of_agent[agent], run_by[agent]) for agent in sorted({*of_agent, *run_by})},
        {name: whole(of_repo[name]) for name in sorted(of_repo)},
    )
