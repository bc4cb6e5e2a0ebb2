"""What reviewers and people have said that the agent has not yet answered."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from foundry_gh.core import marks
from foundry_gh.core.facts import Facts
from foundry_gh.core.reviews import Reviewer
from foundry_gh.core.run import Finding, Run
from foundry_gh.core.snapshot import Comment, Thread
from foundry_gh.core.text import clip
from foundry_gh.core.trust import REVIEW_APPS, by_bot, by_maintainer, visible
from foundry_gh.core.verdict import CHANGES, Point

ADVICE = "advice:"
"""Begins the key of the one fix that advisory findings may start by themselves."""

_COMMAND = re.compile(r"\s*/foundry\s+(\S.*)", re.IGNORECASE | re.DOTALL)


class Feedback(Struct, frozen=True):
    people: tuple[Finding, ...]
    blocking: tuple[Finding, ...]
    """Reviewers' findings that are worth a round."""
    advice: tuple[Finding, ...]
    """Worth a round once in a task."""
    disputed: tuple[Finding, ...]
    """Hold a gate shut, but are worth no further round: declined before, or minor."""
    minor: tuple[Finding, ...]
    """Fixed along with the others, if there are others."""

    @property
    def for_a_fix(self) -> tuple[Finding, ...]:
        return (*self.people, *self.blocking, *self.advice, *self.minor)


def same_point(a: Finding, b: Finding) -> bool:
    """A model seldom repeats itself to the letter."""
    words_a, words_b = (set(re.findall(r"\w+", finding.point.text.lower())) for finding in (a, b))
    alike = len(words_a & words_b) >= 0.7 * len(words_a | words_b)
    return alike and (a.source, a.point.path) == (b.source, b.point.path)


def gather(facts: Facts, reviewers: Sequence[Reviewer]) -> Feedback:
    fixes = facts.history.fixes
    answered = [finding for fix in fixes for finding in fix.order.findings]
    declined = [finding for fix in facts.history.budgeted_fixes for finding in _declined(fix)]
    heard = {finding.source for fix in facts.history.budgeted_fixes for finding in fix.order.findings}
    done = {finding.id for finding in answered}
    blocking: list[Finding] = []
    disputed: list[Finding] = []
    minor: list[Finding] = []
    advice = [finding for finding in _from_apps(facts) if finding.id not in done]

    for reviewer in reviewers:
        objects = reviewer.verdict == CHANGES and not facts.waived
        only_minor = not any(finding.point.blocking for finding in reviewer.findings)
        for finding in reviewer.findings:
            refused = any(same_point(finding, earlier) for earlier in declined)
            if objects and not reviewer.advisory and (finding.point.blocking or only_minor):
                worth_a_round = not refused and (finding.point.blocking or reviewer.name not in heard)
                (blocking if worth_a_round else disputed).append(finding)
            elif objects and reviewer.advisory and not any(same_point(finding, earlier) for earlier in answered):
                advice.append(finding)
            elif not refused:
                minor.append(finding)

    if any(fix.order.key.startswith(ADVICE) for fix in fixes):
        advice, minor = [], minor + advice
    people = [finding for finding in _from_people(facts) if finding.id not in done]
    return Feedback(tuple(people), tuple(blocking), tuple(advice), tuple(disputed), tuple(minor))


def _declined(fix: Run) -> list[Finding]:
    ids = {answer.id for answer in fix.result.answers if answer.declined} if fix.result else set()
    return [finding for finding in fix.order.findings if finding.id in ids]


def _from_people(facts: Facts) -> Iterator[Finding]:
    for review in facts.pr.reviews:
        if by_maintainer(review.comment):
            if review.state == "CHANGES_REQUESTED" and review.comment.body.strip():
                yield _finding(review.comment, review.comment.body)
            elif command := _COMMAND.match(review.comment.body):
                yield _finding(review.comment, command[1])
    for comment in (*facts.pr.comments, *(facts.snapshot.issue.comments if facts.snapshot.issue else ())):
        if by_maintainer(comment) and (command := _COMMAND.match(comment.body)):
            yield _finding(comment, command[1])
    for thread in facts.pr.threads:
        for comment in () if thread.resolved else filter(by_maintainer, thread.comments):
            yield _finding(comment, comment.body, thread)


def _from_apps(facts: Facts) -> Iterator[Finding]:
    """Only what they pin to a line: their other comments are summaries, greetings and notices."""
    for thread in facts.pr.threads:
        if not thread.resolved and thread.comments and by_bot(thread.comments[0], REVIEW_APPS):
            yield _finding(thread.comments[0], thread.comments[0].body, thread)


def _finding(comment: Comment, text: str, thread: Thread | None = None) -> Finding:
    person = not comment.author.bot
    path, line, thread_id = (thread.path, thread.line, thread.id) if thread else ("", None, "")
    # The suffix keeps a person who is called `claude` apart from the reviewer.
    source = f"{comment.author.login} ({'maintainer' if person else 'app'})"
    point = Point(clip(visible(text), 20_000), person, path, line)
    return Finding(marks.digest(comment.id)[:6], source, point, by_person=person, thread_id=thread_id)
