"""What is kept of each archived task so that it can be searched and counted without being read."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import astuple

from foundry_gh.core.search import Listing
from foundry_gh.core.tally import Tally
from foundry_gh.registry.tables import Tables

_FIGURES = Tally.__struct_fields__[3:-1]
"""The fields that are summed: those between the key and the list of times."""


class Archive:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def unsummarized(self) -> list[str]:
        """The ids of the archived tasks that have no summary."""
        tables = self._tables
        if not tables.value("SELECT (SELECT count(*) FROM tasks WHERE archived = 1) - (SELECT count(*) FROM listings)"):
            return []
        sql = "SELECT id FROM tasks WHERE archived = 1 AND id NOT IN (SELECT task FROM listings)"
        return [task_id for (task_id,) in tables.rows(sql)]

    def add(self, listing: Listing, tallies: Iterable[Tally]) -> None:
        self._insert("listings", astuple(listing))
        for tally in tallies:
            self._insert("tallies", (listing.task, *astuple(tally)[:-1], next(iter(tally.seconds_to_merge), None)))

    def _insert(self, table: str, values: Sequence[object]) -> None:
        self._tables.rows(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def repos(self, since: float) -> list[str]:
        return [repo for (repo,) in self._tables.rows("SELECT DISTINCT repo FROM listings WHERE ended_at >= ?", since)]

    def find(self, terms: Sequence[str], repo: str, agent: str, since: float) -> list[tuple[str, str]]:
        """The state and id of each task that has all the terms, latest ending first. An empty name means any."""
        sql = f"""SELECT state, task FROM listings WHERE ended_at >= ? AND ? IN ('', repo) AND ? IN ('', agent)
            {" AND instr(words, ?)" * len(terms)} ORDER BY ended_at DESC"""
        return self._tables.rows(sql, since, repo, agent, *terms)

    def tallies(self) -> list[Tally]:
        """The sums for each repo and agent."""
        return self._sums("GROUP BY repo, agent")

    def daily_tallies(self, first_day: int) -> list[Tally]:
        return self._sums("WHERE day >= ? GROUP BY day", first_day)

    def _sums(self, clause: str, *values: object) -> list[Tally]:
        sums = ", ".join(f"sum({name})" for name in _FIGURES)
        sql = f"SELECT repo, agent, day, {sums}, group_concat(seconds_to_merge, ' ') FROM tallies {clause}"
        return list(map(_tally, self._tables.rows(sql, *values)))


def _tally(row: Sequence[Any]) -> Tally:
    tally = Tally(*row[:-1])
    tally.seconds_to_merge = list(map(int, (row[-1] or "").split()))
    return tally
