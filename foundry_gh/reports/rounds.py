"""All that was found in a task's work, round by round, with the agent's answers."""

from collections import defaultdict

from msgspec import Struct

from foundry_gh.core.case import Case
from foundry_gh.core.history import completed
from foundry_gh.core.review.reviews import every_review
from foundry_gh.core.run import Answer, Finding, Purpose, Run


class ReviewRound(Struct, frozen=True):
    head: str
    at: float
    run: Run | None
    """The run that fixed them, or None for findings that no fix has been given."""
    points: list[tuple[Finding, Answer | None]]


def rounds(case: Case) -> list[ReviewRound]:
    """The rounds, oldest first."""
    found = list(map(_answered, _fixes(case)))
    given = {(each.head, finding.id) for each in found for finding, _ in each.points}
    left: dict[str, dict[str, Finding]] = defaultdict(dict)
    reviewed_at = {}
    reviews = every_review(case)
    if case.snapshot.pr:
        reviews.append((case.pr.head, case.now, (*case.feedback.disputed, *case.feedback.for_a_fix)))
    # A head that only merged the base in keeps the reviews of the one before it.
    same_as = dict.fromkeys(case.reviewed_heads, case.pr.head) if case.snapshot.pr else {}
    given |= {(same_as[head], finding_id) for head, finding_id in given if head in same_as}
    for reviewed, at, findings in reviews:
        head = same_as.get(reviewed, reviewed)
        reviewed_at[head] = at
        left[head] |= {finding.id: finding for finding in findings if (head, finding.id) not in given}
    for head, unanswered in left.items():
        if unanswered:
            found.append(ReviewRound(head, reviewed_at[head], None, [(each, None) for each in unanswered.values()]))
    return sorted(found, key=lambda each: each.at)


def _fixes(case: Case) -> list[Run]:
    """A fix that did not complete is given again with the same key, and that is still one round."""
    fixes: list[Run] = []
    for run in case.runs:
        if run.request.purpose is Purpose.FIX:
            if fixes and run.request.key and fixes[-1].request.key == run.request.key and not completed(fixes[-1]):
                fixes.pop()
            fixes.append(run)
    return fixes


def _answered(run: Run) -> ReviewRound:
    answers = {answer.id: answer for answer in run.result.answers} if run.result else {}
    points = [(finding, answers.get(finding.id)) for finding in run.request.findings]
    return ReviewRound(run.request.head, run.started_at, run, points)
