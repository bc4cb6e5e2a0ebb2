"""The facts, with what follows from them about the PR. Each is worked out once, and only if a rule asks."""

from functools import cached_property

from foundry_gh.core.ci.state import Ci
from foundry_gh.core.ci.triage import triage
from foundry_gh.core.facts import Facts
from foundry_gh.core.gates import NO_GATES, REVIEW_GATES, Gate, Gates
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.review.feedback import Feedback, gather
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.review.reviews import Reviewer, judge
from foundry_gh.core.verdict import APPROVE


class Case(Facts):
    @cached_property
    def ci(self) -> Ci:
        return triage(self)

    @cached_property
    def reviewers(self) -> list[Reviewer]:
        return [judge(self, name) for name in REVIEWERS if name in self.policy.reviewers]

    @cached_property
    def panel(self) -> Panel:
        reviewers = self.reviewers if self.snapshot.pr and not self.head_is_old else []
        return Panel(
            off=tuple(name for name in REVIEWERS if name not in self.policy.reviewers),
            silent=tuple(reviewer.name for reviewer in reviewers if reviewer.advisory and reviewer.given_up),
            stand_ins={reviewer.name: reviewer.stand_in for reviewer in reviewers if reviewer.stand_in},
            chosen={reviewer.name: reviewer.chosen for reviewer in reviewers if reviewer.chosen},
        )

    @cached_property
    def feedback(self) -> Feedback:
        return gather(self, self.reviewers)

    @property
    def behind(self) -> bool:
        """A merge queue brings each PR up to date by itself."""
        return self.pr.merge_state == "BEHIND" and not self.pr.has_queue

    @cached_property
    def gates(self) -> Gates:
        if self.snapshot.pr is None or self.head_is_old:
            return NO_GATES
        shut = {REVIEW_GATES[reviewer.name] for reviewer in self.reviewers if not self._satisfied(reviewer)}
        if not self.ci.passed:
            shut.add(Gate.CI)
        if self.pr.conflicting is not False or self.behind:
            shut.add(Gate.IN_SYNC)
        return Gates(set(Gate) - shut)

    def _satisfied(self, reviewer: Reviewer) -> bool:
        if reviewer.advisory:
            return not reviewer.awaited and all(finding.source != reviewer.name for finding in self.feedback.advice)
        return reviewer.verdict == APPROVE or (bool(reviewer.verdict) and self.waives(reviewer.objections))
