"""How agents and repos have done."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.tally import Tally, tallies
from foundry_gh.engine.context import Engine
from foundry_gh.reports.archive import summarized_archive


class Record(Struct, frozen=True):
    """The track record of an agent, a repo or a period."""

    tasks: int
    """Those that have begun. One that is only queued, or was dropped before it ran, counts nowhere."""
    merged: int
    answered: int
    merge_rate: float | None
    """The share of ended tasks that were merged. Answered ones are left out."""
    median_hours_to_merge: float | None
    fix_cycles: int
    mean_fix_cycles: float | None
    """For each task that has ended."""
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


def record_of(parts: Sequence[Tally]) -> Record:
    ended, merged = sum(part.ended for part in parts), sum(part.merged for part in parts)
    seconds = [each for part in parts for each in part.seconds_to_merge]
    tokens = sum(part.tokens for part in parts)
    return Record(
        tasks=sum(part.tasks for part in parts),
        merged=merged,
        answered=sum(part.answered for part in parts),
        merge_rate=merged / ended if ended else None,
        median_hours_to_merge=median(seconds) / 3600 if seconds else None,
        fix_cycles=sum(part.fix_cycles for part in parts),
        mean_fix_cycles=sum(part.ended_fix_cycles for part in parts) / ended if ended else None,
        tokens=None if not tokens and any(part.runs for part in parts) else tokens,
        usd=sum(part.usd for part in parts) if any(part.priced_runs for part in parts) else None,
        notional_usd=sum(part.notional_usd for part in parts),
        runs_of_unknown_cost=sum(part.runs_of_unknown_cost for part in parts),
    )


def _record_with_races(parts: Sequence[Tally]) -> Record:
    return replace(record_of(parts), races=sum(part.races for part in parts), wins=sum(part.wins for part in parts))


def unarchived_tallies(engine: Engine) -> list[Tally]:
    return [tally for task in engine.registry.tasks() for tally in tallies(task, engine.registry.runs(task.id))]


def stats(engine: Engine, repo: str | None = None) -> Stats:
    """A task counts for the agent that last wrote to it; tokens and cost count for the agent that used them."""
    parts = [*summarized_archive(engine).tallies(), *unarchived_tallies(engine)]
    parts = [part for part in parts if not repo or part.repo.lower() == repo.lower()]
    by_agent, by_repo = defaultdict(list), defaultdict(list)
    for part in parts:
        by_agent[part.agent].append(part)
        by_repo[part.repo].append(part)
    return Stats(
        record_of(parts),
        {agent: _record_with_races(by_agent[agent]) for agent in sorted(by_agent)},
        {name: record_of(by_repo[name]) for name in sorted(by_repo)},
    )
