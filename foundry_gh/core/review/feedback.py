"""What reviewers and people have said that the agent has not yet answered."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import dropwhile

from msgspec import Struct

from foundry_gh.core.facts import Facts
from foundry_gh.core.people.comment_commands import receipt
from foundry_gh.core.people.phrases import addressed, asks_nothing
from foundry_gh.core.people.remarks import finding_id, is_new, is_pinned
from foundry_gh.core.review import threads
from foundry_gh.core.review.reviews import Reviewer
from foundry_gh.core.run import Finding
from foundry_gh.core.snapshot import Comment, Thread
from foundry_gh.core.text import clip
from foundry_gh.core.trust import by_maintainer, is_maintainer, is_own, visible
from foundry_gh.core.verdict import CHANGES, Point

ADVICE = "advice:"
"""Begins the key of the one fix that advisory findings may start by themselves."""


class Weight(Enum):
    """What a reviewer's finding is worth. `Feedback` explains each, and leaves out those that are settled."""

    BLOCKING = auto()
    ADVICE = auto()
    DISPUTED = auto()
    MINOR = auto()
    SETTLED = auto()


class Feedback(Struct, frozen=True):
    people: tuple[Finding, ...]
    blocking: tuple[Finding, ...]
    """Reviewers' findings that are worth a round."""
    advice: tuple[Finding, ...]
    """Findings that are worth a round once in a task."""
    disputed: tuple[Finding, ...]
    """Findings that hold a gate shut, but are worth no further round: declined before, or minor."""
    minor: tuple[Finding, ...]
    """Findings that are fixed along with the others, if there are others."""

    @property
    def for_a_fix(self) -> tuple[Finding, ...]:
        return (*self.people, *self.blocking, *self.advice, *self.minor)


def same_point(a: Finding, b: Finding) -> bool:
    """Whether two findings say the same. A model seldom repeats itself to the letter."""
    words_a, words_b = (set(re.findall(r"\w+", finding.point.text.lower())) for finding in (a, b))
    alike = len(words_a & words_b) >= 0.7 * len(words_a | words_b)
    return alike and (a.source, a.point.path) == (b.source, b.point.path)


def gather(facts: Facts, reviewers: Sequence[Reviewer]) -> Feedback:
    answered_ids = {finding.id for finding in _answered(facts)}
    people = tuple(finding for finding in _from_people(facts) if finding.id not in answered_ids)
    by_weight: dict[Weight, list[Finding]] = {weight: [] for weight in Weight}
    by_weight[Weight.ADVICE] += [finding for finding in _from_apps(facts) if finding.id not in answered_ids]
    for reviewer in reviewers:
        for finding in reviewer.findings:
            by_weight[_weigh(facts, reviewer, finding)].append(finding)
    if not _can_afford_advice(facts):
        by_weight[Weight.MINOR] += by_weight[Weight.ADVICE]
        by_weight[Weight.ADVICE] = []
    return Feedback(
        people,
        blocking=tuple(by_weight[Weight.BLOCKING]),
        advice=tuple(by_weight[Weight.ADVICE]),
        disputed=tuple(by_weight[Weight.DISPUTED]),
        minor=tuple(by_weight[Weight.MINOR]),
    )


def _answered(facts: Facts) -> list[Finding]:
    return [finding for fix in facts.history.fixes for finding in fix.request.findings]


def _weigh(facts: Facts, reviewer: Reviewer, finding: Finding) -> Weight:
    fixes = facts.history.budgeted_fixes
    declined = any(same_point(finding, earlier) for fix in fixes for earlier in fix.declined)
    waived = facts.waived if reviewer.advisory else facts.waives(reviewer.objections)
    objects = reviewer.verdict == CHANGES and not waived
    if objects and reviewer.advisory:
        if not any(same_point(finding, earlier) for earlier in _answered(facts)):
            return Weight.ADVICE
    elif objects and finding.point.blocking:
        return Weight.DISPUTED if declined else Weight.BLOCKING
    elif objects and not any(other.point.blocking for other in reviewer.findings):
        # A reviewer that objects over minor points alone gets one round for them.
        heard = any(earlier.source == reviewer.name for fix in fixes for earlier in fix.request.findings)
        return Weight.DISPUTED if declined or heard else Weight.BLOCKING
    return Weight.SETTLED if declined else Weight.MINOR


def objectors(facts: Facts) -> dict[str, list[Comment]]:
    """The maintainers whose requests for changes still stand, with those requests."""
    standing: dict[str, list[Comment]] = {}
    for review in facts.pr.reviews:
        if review.state == "CHANGES_REQUESTED" and is_maintainer(review.comment.author):
            standing.setdefault(review.comment.author.login, []).append(review.comment)
        elif review.state != "COMMENTED" and is_maintainer(review.comment.author):
            standing.pop(review.comment.author.login, None)
    return standing


def unmet_requests(facts: Facts) -> list[Finding]:
    """What people asked for that the agent declined, or answered with no change."""
    unmet: list[Finding] = []
    for fix in facts.history.fixes:
        changed_something = fix.result and (fix.result.commit or fix.result.screenshots or fix.result.describes)
        unmet += fix.declined if changed_something else fix.request.findings
    return [finding for finding in unmet if finding.by_person]


def _can_afford_advice(facts: Facts) -> bool:
    """Advice alone starts one fix in a task, and never spends an attempt or stops a task on a spent budget."""
    history, settings = facts.history, facts.settings
    if any(fix.request.key.startswith(ADVICE) for fix in history.fixes):
        return False
    return history.fixes_this_attempt < settings.max_review_fixes and not history.spent_budget(settings, facts.awake)


def _from_people(facts: Facts) -> Iterator[Finding]:
    issue = facts.snapshot.issue
    requests = [comment for comments in objectors(facts).values() for comment in comments]
    summaries = [
        review.comment for review in facts.pr.reviews if review.state == "COMMENTED" and is_new(facts, review.comment)
    ]
    said = [*(review.comment for review in facts.pr.reviews), *facts.pr.comments]
    for comment in filter(by_maintainer, [*said, *(issue.comments if issue else ())]):
        if phrase := addressed(comment.body):
            if phrase.verb == "steer" and not is_pinned(facts, comment) and receipt(comment) not in facts.events:
                yield _finding(comment, phrase.text)
        elif comment.body.strip() and (comment in requests or (comment in summaries and _asks_something(comment))):
            yield _finding(comment, comment.body)
    for thread in facts.pr.threads:
        asking = [each for each in _still_open(facts, thread) if by_maintainer(each) and _asks_something(each)]
        for comment in asking:
            whole = threads.transcript(facts, thread) if comment is asking[-1] else ""
            yield _finding(comment, comment.body, thread, threads.place(thread, comment) + whole)


def _still_open(facts: Facts, thread: Thread) -> Sequence[Comment]:
    """A reply does not reopen a reviewer's thread that Foundry has answered and resolved, and still counts."""
    if not thread.resolved:
        return thread.comments
    if not thread.comments or by_maintainer(thread.comments[0]):
        return ()
    from_the_answer = dropwhile(lambda comment: not is_own(comment), thread.comments[1:])
    return [comment for comment in from_the_answer if is_new(facts, comment)]


def _asks_something(comment: Comment) -> bool:
    """Whether it holds anything for the agent, as neither a command nor thanks does."""
    phrase = addressed(comment.body)
    return phrase.verb == "steer" if phrase else not asks_nothing(comment.body)


def _from_apps(facts: Facts) -> Iterator[Finding]:
    """Only what review apps pin to a line counts: their other comments are summaries, greetings and notices."""
    for thread in facts.pr.threads:
        if not thread.resolved and thread.comments and threads.is_from_a_review_app(facts, thread):
            opener = thread.comments[0]
            yield _finding(opener, opener.body, thread, threads.place(thread, opener))


def _finding(comment: Comment, text: str, thread: Thread | None = None, context: str = "") -> Finding:
    person = not comment.author.bot
    path, line, thread_id = (thread.path, thread.line, thread.id) if thread else ("", None, "")
    # The suffix keeps a person who is called `claude` apart from the reviewer.
    source = f"{comment.author.login} ({'maintainer' if person else 'app'})"
    point = Point(clip(visible(text), 20_000) + clip(context, 40_000), person, path, line)
    return Finding(finding_id(comment), source, point, by_person=person, thread_id=thread_id)
