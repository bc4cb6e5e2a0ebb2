import pytest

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
