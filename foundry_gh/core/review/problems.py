"""Findings of several reviewers that are about one problem, which the agent is given and answers once.

Each finding stays its reviewer's own, and each wording is shown, so a wrong guess loses nothing.
"""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.run import Answer, Finding
from foundry_gh.core.text import listed
from foundry_gh.core.verdict import Point, unmet_criterion

NEAR_LINES = 3
LEAST_LIKENESS = 0.4
_FILLER = re.compile(
    r"the|and|are|but|for|has|its|not|was|any|can|this|that|with|when|from|does|into|than|then|there|which|will"
    r"|should|would|instead|use|add"
)


class Problem(Struct, frozen=True):
    findings: tuple[Finding, ...]
    """The first stands for them all, and is blocking if any is."""

    @property
    def id(self) -> str:
        return self.findings[0].id

    @property
    def point(self) -> Point:
        return self.findings[0].point

    @property
    def source(self) -> str:
        return listed(finding.source for finding in self.findings)

    @property
    def other_wordings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.point.text != self.point.text]


def merged(findings: Iterable[Finding]) -> list[Problem]:
    groups: list[list[Finding]] = []
    for finding in findings:
        best = max(groups, key=lambda group: _fit(finding, group), default=[])
        if best and _fit(finding, best) >= LEAST_LIKENESS:
            best.append(finding)
        else:
            groups.append([finding])
    return [Problem(tuple(sorted(group, key=lambda finding: not finding.point.blocking))) for group in groups]


def shared(answers: Mapping[str, Answer], findings: Iterable[Finding]) -> dict[str, Answer]:
    """Give a problem's answer to each of its findings that has none of its own."""
    return {
        finding.id: replace(answers[problem.id], id=finding.id)
        for problem in merged(findings)
        if problem.id in answers
        for finding in problem.findings
    } | dict(answers)


def _fit(finding: Finding, group: list[Finding]) -> float:
    if not all(_may_be_one(finding, other) for other in group):
        return 0
    return max(_likeness(finding.point.text, other.point.text) for other in group)


def _may_be_one(a: Finding, b: Finding) -> bool:
    """A reviewer's own findings are distinct, and a person or an app is always answered by name."""
    if a.source == b.source or not {a.source, b.source} <= set(REVIEWERS) or a.point.path != b.point.path:
        return False
    return not (a.point.line and b.point.line) or abs(a.point.line - b.point.line) <= NEAR_LINES


def _likeness(a: str, b: str) -> float:
    """The share of the shorter text's words that the other has too."""
    if unmet_criterion(a) or unmet_criterion(b):
        return unmet_criterion(a) == unmet_criterion(b)
    ours, theirs = _stems(a), _stems(b)
    # A word or two in common, such as a function's name, says little.
    return 1 if a == b else len(ours & theirs) / max(6, min(len(ours), len(theirs)))


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w{3,}|\d+", text.lower())
    return {re.sub(r"(?:ing|ed|es|e|s)$", "", word) for word in words if not _FILLER.fullmatch(word)}
