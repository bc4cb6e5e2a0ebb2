"""The checks of the branches that PRs are meant for. Many PRs share a base, and one of them is asked for all."""

from collections.abc import Sequence

from foundry_gh.core.errors import Unreachable
from foundry_gh.core.snapshot import Check

from .checks import from_actions, from_rollup
from .client import Client, Json
from .documents import document
from .querying import AnswerItem, with_all_pages

ROLLUP = "statusCheckRollup"


class Bases:
    """What one reading of some PRs has learnt of their bases, by repo and commit."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._answered: set[object] = set()
        self._rollups: dict[tuple[str, str], tuple[Json | None, bool]] = {}
        self._checks: dict[tuple[str, str], tuple[Check, ...]] = {}

    def to_ask(self, pr_ids: Sequence[str]) -> list[str]:
        """Choose, for a query's `$bases`, one PR for each base that has not been read yet."""
        by_base = {self._base_of(pr_id): pr_id for pr_id in pr_ids}
        return [pr_id for base, pr_id in by_base.items() if base not in self._answered]

    def _base_of(self, pr_id: str) -> object:
        return self._client.bases.get(pr_id, pr_id)

    def learn(self, answer: tuple[Json, list[Json]], asked: Sequence[str]) -> None:
        for n, pr_id in enumerate(asked):
            item = AnswerItem(*answer, "bases", n)
            try:
                node = item.whole(unless_forbidden=ROLLUP)
            except Unreachable:
                continue  # A PR that needs this base asks for it by itself.
            if commit := (node.get("baseRef") or {}).get("target"):
                key = node["repository"]["nameWithOwner"], commit["oid"]
                self._rollups[key] = commit.get(ROLLUP), item.forbids(ROLLUP)
                self._answered.add(self._base_of(pr_id))

    def checks(self, pr_id: str, repo_name: str, commit: str) -> tuple[Check, ...]:
        key = repo_name, commit
        if key not in self._rollups:
            self.learn(self._client.graphql(document("PullRequests"), {"ids": [], "bases": [pr_id]}), [pr_id])
        if key not in self._rollups:
            raise Unreachable(f"GitHub did not show the checks of {commit[:7]} in {repo_name}. Try again later.")
        if key not in self._checks:
            self._checks[key] = self._convert(repo_name, commit)
        return self._checks[key]

    def _convert(self, repo_name: str, commit: str) -> tuple[Check, ...]:
        rollup, forbidden = self._rollups[repo_name, commit]
        if forbidden:
            return from_actions(self._client, repo_name, commit)
        return from_rollup(self._client, repo_name, rollup and with_all_pages(self._client, rollup), commit)
