import pytest
from msgspec.structs import replace

from foundry_gh.core.ci.checks import open_failures
from foundry_gh.core.ci.triage import triage
from foundry_gh.core.ci.triggers import Due, Expected
from foundry_gh.core.decision import FindDisabledWorkflows, ReadCancellation
from foundry_gh.core.events import CancellationRead
from tests.rules.builder import HEAD, OLD_HEAD, approved, check, disabled, pr_case, recorded, rerun, run, seen, status

OTHER, PREVIEW, RED = check(file="other.yml"), status("preview", "failed"), check(status="failed")
NEEDS_TEST = {"required_checks": ["test"]}


def ci(due, *checks, waited=0, events=(), **changes):
    workflows = (Expected("ci.yml", "CI", Due(due)), Expected("other.yml", "CI", Due.FILTERED))
    return triage(
        pr_case(checks=checks, assessed=False, events=[seen(ago=waited, workflows=workflows), *events], **changes)
    )


@pytest.mark.parametrize(
    ("due", "checks", "waited", "events", "state", "text"),
    [
        ("must", [OTHER], 900, [disabled("other.yml")], "PENDING", "CI (ci.yml) to begin"),
        ("must", [OTHER], 901, [disabled()], "ABSENT", "CI (ci.yml) never began on aaaaaaa."),
        ("must", [OTHER], 901, [disabled(), approved("untested", items=["x.yml"])], "ABSENT", "CI (ci.yml) never"),
        ("must", [OTHER], 120, [disabled("ci.yml")], "GREEN", "CI is green."),
        ("may", [OTHER], 119, [], "PENDING", "CI to begin"),
        ("may", [OTHER], 120, [], "GREEN", "CI is green."),
        ("skipped", [OTHER], 0, [], "UNTESTED", "The commit's message skips CI (ci.yml), so it is untested."),
        ("filtered", [], 0, [], "UNTESTED", "No workflow runs for this change, so nothing was tested on GitHub."),
        ("filtered", [status("cla")], 0, [], "UNTESTED", "Only cla ran, and no workflow: it may be untested."),
        ("filtered", [OTHER], 0, [], "GREEN", "CI is green."),
    ],
)
def test_a_silent_workflow_is_judged_by_what_is_due_of_it(due, checks, waited, events, state, text):
    result = ci(due, *checks, waited=waited, events=events)
    assert (result.state.name, result.text[: len(text)], result.action) == (state, text, None)


def test_github_is_asked_what_is_disabled_once_a_workflow_is_late_and_again_after_a_nudge():
    assert ci("must", waited=119).action is None
    assert ci("must", waited=120).action == FindDisabledWorkflows(HEAD)
    assert ci("must", waited=120, events=[disabled()], task={"nudges": 1}).action == FindDisabledWorkflows(HEAD)


def test_a_job_that_is_cancelled_twice_fails_only_if_it_timed_out():
    job = check(status="cancelled")
    assert ci("must", job, events=[rerun()]).action == ReadCancellation(11)
    assert ci("must", job, check("a", "failed", id=12), events=[rerun()]).state.name == "FAILED"
    assert ci("must", job, events=[rerun(), recorded(CancellationRead(11, ""))]).state.name == "STUCK"
    (failed,) = ci("must", job, events=[rerun(), recorded(CancellationRead(11, "Too slow."))]).checks
    assert (failed.id, failed.summary) == (11, "Too slow.")


@pytest.mark.parametrize(
    ("failed", "outcome", "rules", "state", "offered"),
    [
        (PREVIEW, "changed nothing", None, "UNMENDABLE", True),
        (PREVIEW, "done", None, "UNMENDABLE", True),
        (status("circleci", "failed"), "done", None, "FAILED", True),
        (status("circleci", "failed"), "changed nothing", None, "UNMENDABLE", True),
        (status("Cloudflare Pages", "failed"), "done", None, "UNMENDABLE", True),
        (replace(status("Acme", "failed"), summary="Authorization required"), "done", None, "UNMENDABLE", True),
        (replace(status("Acme", "failed"), summary="2 deploy tests failed"), "done", None, "FAILED", True),
        (check("Deploy / staging", "failed"), "done", None, "UNMENDABLE", True),
        (check("Test the preview", "failed"), "done", None, "FAILED", True),
        (PREVIEW, "done", NEEDS_TEST, "UNMENDABLE", True),
        (RED, "changed nothing", None, "FAILED", True),
        (RED, "changed nothing", NEEDS_TEST, "FAILED", False),
    ],
)
def test_an_optional_check_is_worth_one_run(failed, outcome, rules, state, offered):
    fix = run(1, "fix", outcome, failures=[failed], result={"on_remote": True})
    result = ci("must", check(id=12), failed, rules=rules, events=[rerun()], runs=[fix])
    assert (result.state.name, bool(result.approval)) == (state, offered)


@pytest.mark.parametrize(
    ("commit", "others", "rules", "state"),
    [
        (HEAD, [check()], None, "ACCEPTED"),
        (OLD_HEAD, [check()], None, "FAILED"),
        (HEAD, [check(), status("scan", "failed")], None, "FAILED"),
        (HEAD, [check()], {"required_checks": ["preview"]}, "FAILED"),
        (HEAD, [], None, "PENDING"),
    ],
)
def test_an_acceptance_covers_one_named_optional_check_on_one_commit(commit, others, rules, state):
    accepted = approved("checks", commit, [":preview"])
    assert ci("must", PREVIEW, *others, rules=rules, events=[accepted]).state.name == state


def on(event, name="test", result="passed", **fields):
    return check(name, result, events=tuple(event.split()), **fields)


def ci_by_event(dues, *checks, waited=120, events=(), **changes):
    """`dues` is for `push` and then for `pull_request`."""
    pairs = zip(dues.split(), ("push", "pull_request"), strict=False)
    workflows = tuple(Expected("ci.yml", "CI", Due(due), event) for due, event in pairs)
    events = [seen(ago=waited, workflows=workflows), disabled(), *events]
    return triage(pr_case(checks=[OTHER, *checks], assessed=False, events=events, **changes))


PARTLY = [on("pull_request", "lint"), on("pull_request", result="skipped")]
NOT_STARTED = "The last push changed none of the paths that start {}, so it is untested."


@pytest.mark.parametrize(
    ("dues", "checks", "waited", "state", "text"),
    [
        ("must must", [], 120, "PENDING", "CI to begin"),
        ("must must", [on("push")], 120, "PENDING", "CI on pull_request to begin"),
        ("must must", [on("push")], 901, "ABSENT", "CI on pull_request never began on aaaaaaa."),
        ("must must", [on("push"), *PARTLY], 0, "GREEN", "CI is green."),
        ("must must", PARTLY, 120, "PENDING", "CI on push to begin"),
        ("must must", [on("pull_request")], 119, "PENDING", "CI to begin"),
        ("must must", [on("pull_request")], 120, "GREEN", "CI is green."),
        ("must must", [on("pull_request push"), on("pull_request push", "a", "skipped")], 0, "GREEN", "CI is green."),
        ("must must", [check()], 0, "GREEN", "CI is green."),
        ("earlier", [], 119, "PENDING", "CI to begin"),
        ("earlier", [], 120, "UNTESTED", NOT_STARTED.format("CI")),
        ("earlier", [on("push")], 0, "GREEN", "CI is green."),
        ("earlier must", [on("pull_request")], 120, "GREEN", "CI is green."),
        ("earlier must", PARTLY, 120, "UNTESTED", NOT_STARTED.format("CI on push")),
    ],
)
def test_a_workflow_reports_for_each_event_that_starts_it(dues, checks, waited, state, text):
    result = ci_by_event(dues, *checks, waited=waited)
    assert (result.state.name, result.text) == (state, text)


def test_an_expectation_that_was_stored_without_its_event_takes_any_run():
    assert ci("must", on("push")).state.name == "GREEN"


@pytest.mark.parametrize(
    ("dues", "earlier", "given", "state"),
    [
        ("earlier", RED, {}, "ABSENT"),
        ("skipped", RED, {}, "ABSENT"),
        ("skipped", RED, {"waited": 119}, "PENDING"),
        ("filtered", RED, {}, "GREEN"),
        ("earlier", check(status="failed", file="gone.yml"), {}, "UNTESTED"),
        ("earlier", check(status="cancelled"), {}, "UNTESTED"),
        ("earlier", check(status="cancelled", id=9), {"events": [recorded(CancellationRead(9, "Slow."))]}, "ABSENT"),
        ("earlier", RED, {"events": [approved("untested", items=["ci.yml"])]}, "UNTESTED"),
        ("earlier", RED, {"events": [approved("untested", OLD_HEAD, ["ci.yml"])]}, "ABSENT"),
    ],
)
def test_a_failure_stands_while_its_workflow_does_not_run_again(dues, earlier, given, state):
    result = ci_by_event(dues, open_failures=[earlier], **given)
    assert (result.state.name, bool(result.approval)) == (state, state == "ABSENT")


def test_the_failure_that_stands_is_named():
    texts = [ci_by_event("earlier", open_failures=[RED], waited=waited).text for waited in (0, 120)]
    assert texts == ["test to begin", "test failed on an earlier commit, and aaaaaaa did not start it again."]


FAILED_ON_PUSH = on("push", result="failed")


@pytest.mark.parametrize(
    ("checks", "left"),
    [
        ([], [11]),
        ([OTHER, status("scan", "failed"), check("codex reviews", "failed", workflow="Foundry codex review")], [11]),
        ([on("push", result="running"), on("push", "lint")], [11]),
        ([on("push", result="skipped")], [11]),
        (PARTLY, [11]),
        ([FAILED_ON_PUSH], [11]),
        ([on("push", result="cancelled", id=12)], [11, 12]),
        ([on("push", result="failed", id=12)], [12]),
        ([on("pull_request")], []),
        ([on("push", "renamed"), on("push", "deploy", "skipped")], []),
    ],
)
def test_a_failure_is_remembered_until_there_is_a_newer_result(checks, left):
    assert [job.id for job in open_failures([FAILED_ON_PUSH], checks)] == left
