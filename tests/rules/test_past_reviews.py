"""Findings as they are named and posted on GitHub, and as they are gathered from each commit."""

from foundry_gh.core.digest import digest
from foundry_gh.core.review.reviews import every_review, finding_marker, judge
from foundry_gh.core.settings import ReviewMode
from foundry_gh.core.text import clip
from foundry_gh.core.verdict import Verdict, marker, shortened, write_body
from tests.rules.builder import (
    ACTIONS,
    CI_WORKFLOW,
    HEAD,
    NOW,
    OLD_HEAD,
    STRANGER,
    blocking,
    check,
    comment,
    minor,
    pr_case,
    queued_case,
    review,
    review_run,
    run,
    thread,
    verdict_review,
)

SLOW, TYPO = blocking("Slow.", "app.py"), minor()


def test_a_findings_marker_names_its_reviewer_its_file_and_its_words():
    assert finding_marker("claude", SLOW) == f"<!-- foundry:finding {digest('claude', 'app.py', 'Slow.')[:6]} -->"


def test_an_objection_rests_on_the_blocking_findings_or_else_on_all():
    for points, objections in [((SLOW, TYPO), [SLOW]), ((TYPO,), [TYPO])]:
        reviewer = judge(pr_case(reviews=[verdict_review("claude", "changes", *points)]), "claude")
        assert [finding.point.blocking for finding in reviewer.objections] == [each.blocking for each in objections]


def summary(case):
    return [(commit, at, [(f.source, f.point.text) for f in findings]) for commit, at, findings in every_review(case)]


def test_every_verdict_is_gathered_but_no_error_and_no_strangers():
    local = review_run(2, "codex", "changes", SLOW, head=OLD_HEAD)
    runs = [run(1), local, review_run(3, "codex", "error")]
    reviews = [
        verdict_review("claude", "changes", blocking("Wrong.")),
        verdict_review("gemini", "error"),
        verdict_review("codex", "changes", SLOW, author=STRANGER),
    ]
    here = (OLD_HEAD, local.started_at, [("codex", "Slow.")])
    assert summary(pr_case(runs=runs, reviews=reviews)) == [here, (HEAD, NOW, [("claude", "Wrong.")])]
    assert summary(queued_case(runs=runs)) == [here]


def test_advice_that_cannot_be_afforded_joins_the_minor_findings():
    reviews = [verdict_review("claude", "approve", TYPO), verdict_review("gemini", "changes", SLOW)]
    feedback = pr_case(reviews=reviews, settings={"max_review_fixes": 0}).feedback
    assert ([finding.source for finding in feedback.minor], feedback.advice) == (["claude", "gemini"], ())


def test_a_local_finding_is_tied_only_to_the_thread_that_foundry_opened_for_it():
    body = finding_marker("codex", SLOW)
    threads = [
        thread(comment(body, by_viewer=True), id="ours"),
        thread(comment(body, STRANGER), id="copied"),
        thread(comment(finding_marker("claude", SLOW), by_viewer=True), id="claude's"),
        thread(id="empty"),
    ]
    case = pr_case(runs=[review_run(2, "codex", "changes", SLOW, TYPO)], pr={"threads": threads})
    assert [finding.thread_id for finding in judge(case, "codex").findings] == ["ours", ""]


def test_a_namesakes_job_is_not_waited_for():
    job = check("review", "running", file="claude-code-review.yml")
    assert judge(
        pr_case(checks=[job], repo={"workflows": [CI_WORKFLOW]}, settings={"review_mode": ReviewMode.CI}), "claude"
    ).given_up


def test_only_the_longest_findings_are_shortened_to_fit():
    verdict = Verdict("changes", "", (blocking("x" * 1000), TYPO))
    size = len(write_body("", verdict))
    assert shortened(verdict, size) == verdict
    assert shortened(verdict, size - 1).points == (blocking(clip("x" * 1000, 750)), TYPO)
    assert shortened(Verdict("approve", "Fine."), 1) == Verdict("approve", "Fine.")


def test_a_past_objection_in_prose_is_a_finding():
    prose = review("COMMENTED", f"{marker('claude', 'changes', HEAD)}\nToo slow.", ACTIONS)
    assert summary(pr_case(reviews=[prose])) == [(HEAD, NOW, [("claude", "Too slow.")])]
