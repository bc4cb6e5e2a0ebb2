"""What one task adds to the statistics, as figures that can be summed."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from foundry_gh.core.history import History, notional_usd, total_tokens
from foundry_gh.core.run import Run
from foundry_gh.core.task import State, Task


class Tally(Struct):
    repo: str
    agent: str
    day: int
    """The local date's ordinal."""
    tasks: int = 0
    ended: int = 0
    merged: int = 0
    answered: int = 0
    fix_cycles: int = 0
    ended_fix_cycles: int = 0
    races: int = 0
    wins: int = 0
    runs: int = 0
    tokens: int = 0
    priced_runs: int = 0
    runs_of_unknown_cost: int = 0
    usd: float = 0
    notional_usd: float = 0
    seconds_to_merge: list[int] = []


def last_writer(task: Task, runs: Sequence[Run]) -> str:
    return (History(runs, 0).agent_model or task.agent_model).agent


def tallies(task: Task, runs: Sequence[Run]) -> list[Tally]:
    """A task counts for its last writer on the day it ended, and a run for its own agent on the day it began."""
    found: dict[tuple[str, int], Tally] = {}

    def tally_for(agent: str, moment: float) -> Tally:
        day = date.fromtimestamp(moment).toordinal()
        return found.setdefault((agent, day), Tally(task.repo, agent, day))

    for run in runs:
        _count_run(tally_for(run.request.agent_model.agent, run.started_at), run)
    history, ended_at = History(runs, 0), task.merged_at or task.ended_at or task.created_at
    # A task that never began says nothing of how its agent does.
    begun = task.pr or task.state is State.MERGED or any(run.request.purpose.writes for run in runs)
    if begun and not task.read_only:
        _count_task(tally_for(last_writer(task, runs), ended_at), task, history.fix_cycles, ended_at)
    if winner := history.winner:
        tally_for(winner.agent, ended_at).wins = 1
        for run in history.entries:
            tally_for(run.request.agent_model.agent, ended_at).races = 1
    return list(found.values())


def _count_run(tally: Tally, run: Run) -> None:
    tally.runs += 1
    tally.tokens += total_tokens([run]) or 0
    tally.priced_runs += run.usage.usd is not None
    tally.runs_of_unknown_cost += run.usage.usd is None and not (run.live or run.taken)
    tally.usd += run.usage.usd or 0
    tally.notional_usd += notional_usd([run])


def _count_task(tally: Tally, task: Task, fix_cycles: int, ended_at: float) -> None:
    tally.tasks = 1
    tally.answered = int(task.answered)
    tally.fix_cycles = fix_cycles
    if not task.listening:
        tally.ended = 1
        tally.ended_fix_cycles = fix_cycles
    if task.state is State.MERGED:
        tally.merged = 1
        tally.seconds_to_merge = [max(round(ended_at - task.created_at), 0)]
