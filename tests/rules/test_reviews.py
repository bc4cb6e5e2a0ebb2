import pytest
from msgspec.structs import replace

from foundry_gh.core.ci.checks import namesakes
from foundry_gh.core.decision import Rerun
from foundry_gh.core.events import RerunRequested
from foundry_gh.core.review.reviews import Reviewer, judge, own_threads, verdict_marker
from foundry_gh.core.run import Answer, Purpose, RunRequest
from foundry_gh.core.scheduling import how_it_ended
from foundry_gh.core.settings import AgentModel, ReviewMode
from foundry_gh.core.snapshot import Actor, Workflow
from foundry_gh.core.verdict import marker
from tests.rules.builder import (
    ACTIONS,
    AWAKE,
    HEAD,
    MARIA,
    OLD_HEAD,
    REPO,
    STRANGER,
    URL,
    base_merged,
    blocking,
    check,
    comment,
    finding,
    live_run,
    minor,
    pr_case,
    rerun,
    review,
    review_run,
    run,
    thread,
    verdict_review,
)

WAITING = Reviewer("codex")
LOCALLY = Reviewer("codex", request=RunRequest(Purpose.REVIEW, AgentModel("codex"), head=HEAD, reviewer="codex"))
APPROVES = Reviewer("codex", "approve")
APPROVAL, ERROR = verdict_review("codex"), verdict_review("codex", "error")
OBJECTION = verdict_review("codex", "changes", blocking())
NO_WORKFLOWS = {"workflows": []}


def judged(name="codex", mode="auto", **changes):
    settings = {"review_mode": ReviewMode(mode), "review_timeout": 1000, "advisory_timeout": 300}
    return judge(pr_case(settings=settings, **changes), name)


def job(status, workflow="Foundry codex review"):
    return check("codex reviews", status, workflow=workflow, file="codex-review.yml")


def points(reviewer):
    return [(found.point, found.thread_id) for found in reviewer.findings]


@pytest.mark.parametrize(
    "posted",
    [
        verdict_review("codex", names=OLD_HEAD),
        verdict_review("codex", commit=OLD_HEAD, names=HEAD),
        verdict_review("codex", editor=MARIA),
        verdict_review("codex", author=MARIA),
        verdict_review("codex", author=Actor("github-actions")),
        verdict_review("codex", author=Actor("claude", bot=True)),
        replace(APPROVAL, state="DISMISSED"),
        review("COMMENTED", "No marker.", ACTIONS),
    ],
)
def test_a_verdict_counts_only_as_the_workflow_posted_it_on_the_commit_that_it_names(posted):
    assert verdict_marker(posted) is None
    assert judged(reviews=[posted]) == WAITING


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"reviews": [OBJECTION, APPROVAL, ERROR]}, APPROVES),
        ({"reviews": [verdict_review("claude")]}, WAITING),
        ({"reviews": [verdict_review("codex", commit=OLD_HEAD)]}, WAITING),
        ({"reviews": [verdict_review("codex", commit=OLD_HEAD)], "events": [base_merged()]}, APPROVES),
        ({"reviews": [APPROVAL], "mode": "local"}, LOCALLY),
        ({"reviews": [APPROVAL], "repo": NO_WORKFLOWS}, LOCALLY),
        ({"reviews": [APPROVAL], "repo": NO_WORKFLOWS, "mode": "ci"}, APPROVES),
        ({"runs": [review_run(1, "codex", "changes"), review_run(2, "codex")]}, APPROVES),
        ({"runs": [review_run(1, "codex", head=OLD_HEAD), review_run(2, "claude")]}, WAITING),
    ],
)
def test_the_newest_verdict_of_that_reviewer_on_this_head_stands(given, expected):
    assert judged(**given) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"waited": 1000, "checks": [job("failed"), check()]}, WAITING),
        ({"waited": 1001, "checks": [check()]}, LOCALLY),
        ({"waited": 1001, "checks": [job("running")]}, LOCALLY),
        ({"checks": [job("running")], "reviews": [ERROR]}, WAITING),
        ({"checks": [job("skipped")]}, LOCALLY),
        ({"checks": [job("failed")], "reviews": [ERROR], "events": [rerun(1, [11], errors=1, ago=1000)]}, WAITING),
        ({"checks": [job("failed")], "reviews": [ERROR], "events": [rerun(1, [11], errors=1, ago=1001)]}, LOCALLY),
        ({"checks": [job("failed")], "reviews": [ERROR, ERROR], "events": [rerun(1, [11], errors=1)]}, LOCALLY),
        ({"checks": [job("failed")], "events": [rerun(1, [])]}, LOCALLY),
    ],
)
def test_a_review_that_ci_does_not_give_falls_to_this_machine(given, expected):
    assert judged(**given) == expected


@pytest.mark.parametrize("status", ["running", "passed"])
def test_a_vendors_workflow_of_the_same_file_name_is_not_awaited(status):
    repo = {"workflows": [Workflow("codex-review.yml", "Theirs", True)]}
    assert judged(checks=[job(status, "Theirs")], repo=repo) == LOCALLY


@pytest.mark.parametrize(("name", "expected"), [("Claude Code Review", ["claude"]), ("Foundry Claude review", [])])
def test_a_namesake_has_foundrys_file_name_but_not_its_name(name, expected):
    repo = replace(REPO, workflows=(Workflow("claude-code-review.yml", name, True),))
    assert namesakes(repo, ("claude", "codex")) == expected


@pytest.mark.parametrize(
    ("given", "errors"),
    [({"reviews": [ERROR]}, 1), ({"waited": 1001}, 0), ({"waited": 10, "task": {"nudged_awake": AWAKE}}, 0)],
)
def test_an_error_a_silence_or_a_nudge_earns_a_rerun_of_the_whole_workflow(given, errors):
    asked = judged(checks=[job("passed")], **given).rerun
    assert asked == Rerun(RerunRequested(HEAD, 1, asked.requested.nudges, (11,), errors), failed_only=False)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({}, f"never reported on aaaaaaa: see {URL}/checks"),
        ({"reviews": [ERROR]}, f"gave no valid verdict on aaaaaaa: see {URL}/checks"),
        ({"repo": NO_WORKFLOWS}, "never reported on aaaaaaa: it has no workflow (foundry ci install acme/shop)"),
    ],
)
def test_with_reviews_in_ci_only_a_missing_verdict_is_given_up(given, why):
    assert judged(mode="ci", waited=1001, **given) == Reviewer("codex", given_up=f"codex {why}.")


def test_the_advisory_reviewer_is_awaited_for_less_long_and_not_after_a_merge_of_the_base():
    late = Reviewer("gemini", given_up="gemini, which only advises, gave no verdict in time.")
    assert judged("gemini", waited=300) == Reviewer("gemini")
    assert judged("gemini", waited=301) == judged("gemini", events=[base_merged()]) == late
    assert (late.advisory, WAITING.advisory) == (True, False)
    assert (late.awaited, APPROVES.awaited, WAITING.awaited) == (False, False, True)


def test_a_local_review_gets_two_tries_since_the_last_nudge():
    crashed, stopped = (run(1, "review", end, reviewer="codex", head=HEAD) for end in ("crashed", "stopped"))
    invalid, could_not = review_run(2, "codex", "error"), "codex could not review aaaaaaa. "
    assert judged(runs=[live_run(1, "review", reviewer="codex", head=HEAD)]) == WAITING
    assert judged(runs=[crashed, stopped]) == LOCALLY
    assert judged(runs=[crashed, invalid]) == Reviewer("codex", given_up=could_not + "Its reply had no valid verdict.")
    assert judged(runs=[invalid, invalid, crashed]).given_up == could_not + how_it_ended(crashed)
    assert judged(runs=[crashed, invalid], task={"nudged_awake": crashed.started_awake}).given_up
    assert judged(runs=[crashed, invalid], task={"nudged_awake": crashed.started_awake + 1}) == LOCALLY


@pytest.mark.parametrize(
    ("name", "source", "outcome", "word", "review_id", "verdict"),
    [
        ("codex", "codex", "changed nothing", "changes", 1, ""),
        ("codex", "codex", "changed nothing", "changes", 3, "changes"),
        ("codex", "codex", "changed nothing", "approve", 1, "approve"),
        ("codex", "codex", "done", "changes", 1, "changes"),
        ("codex", "claude", "changed nothing", "changes", 1, "changes"),
        ("gemini", "gemini", "changed nothing", "changes", 1, "changes"),
    ],
)
def test_a_reviewer_reads_again_when_its_finding_is_declined(name, source, outcome, word, review_id, verdict):
    result = {"answers": [Answer("f1", "No.", declined=True)], "on_remote": True}
    fix = run(2, "fix", outcome, findings=[finding(source=source)], result=result)
    assert judged(name, runs=[review_run(review_id, name, word), fix]).verdict == verdict


@pytest.mark.parametrize(
    ("word", "body", "verdict", "found"),
    [
        ("approve", "Fine.", "approve", []),
        ("approve", "- **minor**: a", "approve", [minor("a")]),
        ("approve", "- **blocking**: a", "changes", [blocking("a")]),
        ("changes", "Prose.\n- **minor**: a", "changes", [minor("a")]),
        ("changes", "Too\nslow.<!-- x -->", "changes", [blocking("Too\nslow.")]),
        pytest.param("changes", "a" * 8001, "changes", [blocking("a" * 7999 + "…")], id="long"),
        ("changes", "", "changes", [blocking("It asked for changes and gave no details.")]),
    ],
)
def test_an_objection_always_comes_with_something_to_fix(word, body, verdict, found):
    reviewer = judged(reviews=[review("COMMENTED", f"{marker('codex', word, HEAD)}\n{body}", ACTIONS)])
    assert (reviewer.verdict, points(reviewer)) == (verdict, [(point, "") for point in found])


def test_a_local_objection_without_findings_is_its_summary():
    assert points(judged(runs=[review_run(1, "codex", "changes", summary="Slow.")])) == [(blocking("Slow."), "")]


def test_a_reviews_threads_add_to_its_findings_once_each():
    threads = [
        thread(comment("**minor**: a"), comment("A reply."), id="T1", review_id="R"),
        thread(comment(" b "), id="T2", review_id="R"),
        thread(comment("c"), id="T3", review_id="another"),
        thread(id="T4", review_id="R"),
    ]
    reviewer = judged(reviews=[verdict_review("codex", "changes", minor("a"), id="R")], pr={"threads": threads})
    assert points(reviewer) == [(minor("a"), "T1"), (blocking("b", "app.py", 3), "T2")]


def test_a_findings_id_follows_its_reviewer_file_and_text_but_not_its_line():
    said = [blocking("a", "x", 1), blocking("a", "x", 2), blocking("b", "x"), blocking("a", "y")]
    runs = [review_run(1, name, "changes", *said) for name in ("codex", "claude")]
    findings = [*judged(runs=runs).findings, *judged("claude", runs=runs).findings]
    assert findings[0].id == findings[1].id and len({found.id for found in findings}) == 6
    assert [found.source for found in findings] == ["codex"] * 4 + ["claude"] * 4


def test_foundry_may_resolve_only_its_reviewers_threads_that_no_maintainer_has_joined():
    ours = thread(comment(author=ACTIONS), comment(author=STRANGER), review_id="R")
    threads = [ours, thread(comment(author=ACTIONS), comment(), review_id="R"), thread(review_id="other")]
    reviews = [verdict_review("codex", id="R"), review("COMMENTED", author=ACTIONS, id="other")]
    assert own_threads(pr_case(reviews=reviews, pr={"threads": threads})) == [ours]
