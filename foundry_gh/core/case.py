"""The facts, with what follows from them about the PR. Each is worked out once, and only if a rule asks."""

from functools import cached_property

from foundry_gh.core.ci import Ci, triage
from foundry_gh.core.facts import Facts
from foundry_gh.core.feedback import Feedback, gather
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.reviews import Reviewer, judge
from foundry_gh.core.task import NO_GATES
from foundry_gh.core.verdict import APPROVE

ALL_GATES = "CRKGS"
GATE_NAMES = ("CI", "Claude", "Codex", "Gemini", "In sync")


class Case(Facts):
    @cached_property
    def ci(self) -> Ci:
        return triage(self)

    @cached_property
    def reviewers(self) -> list[Reviewer]:
        return [judge(self, name) for name in REVIEWERS if name in self.policy.reviewers]

    @cached_property
    def feedback(self) -> Feedback:
        return gather(self, self.reviewers)

    @property
    def behind(self) -> bool:
        """A merge queue brings each PR up to date by itself."""
        return self.pr.merge_state == "BEHIND" and not self.pr.has_queue

    @cached_property
    def gates(self) -> str:
        if self.snapshot.pr is None or self.head_is_old:
            return NO_GATES
        shut = {reviewer.name for reviewer in self.reviewers if not self._satisfied(reviewer)}
        in_sync = self.pr.conflicting is False and not self.behind
        passed = [self.ci.passed, *(name not in shut for name in REVIEWERS), in_sync]
        return "".join(letter if ok else "." for letter, ok in zip(ALL_GATES, passed, strict=True))

    def _satisfied(self, reviewer: Reviewer) -> bool:
        if reviewer.advisory:
            return not reviewer.awaited and all(finding.source != reviewer.name for finding in self.feedback.advice)
        return reviewer.verdict == APPROVE or (bool(reviewer.verdict) and self.waived)
