import pytest

from foundry_gh.core.ci.state import CiState
from foundry_gh.core.ci.triage import triage
from foundry_gh.core.decision import Rerun
from foundry_gh.core.events import RerunRequested
from foundry_gh.core.snapshot import Workflow
from tests.rules.builder import (
    CI_WORKFLOW,
    HEAD,
    NEW_BASE_HEAD,
    OLD_HEAD,
    URL,
    approved,
    base_was_red,
    check,
    disabled,
    noted,
    pr_case,
    rerun,
    status,
    task_gates,
)

RED, RUNNING, LINT = check(status="failed"), check(status="running"), check("lint", id=12)
NO_CI = {"workflows": [Workflow("nightly.yml", "Nightly", False)]}
GATED = {"workflows": [CI_WORKFLOW, Workflow("foundry-gate.yml", "Gate", True)]}
NEEDS_BUILD = {"required_checks": ["build", "foundry/ready"]}
GREEN = ("GREEN", "CI is green.")
NOTHING_TO_RUN = ("UNTESTED", "The repo has no CI, so nothing was tested on GitHub.")
LET_GO = "CI never ran, and a person let it go on untested."
FAILED = ("FAILED", "test failed.")
UNFINISHED = ("PENDING", "CI to finish test")
BASE_RED = ("BASE_RED", "test failed on main too. Work goes on when main recovers.")
RECOVERED = ("BASE_RECOVERED", "main has recovered.")


def ci(*checks, waited=120, base=(), pr=(), events=(), **changes):
    settings = {"ci_timeout": 1000, "ci_start_timeout": 500}
    pr = {"base_checks": base, **dict(pr)}
    return triage(
        pr_case(checks=checks, waited=waited, pr=pr, settings=settings, events=[*events, disabled()], **changes)
    )


def told(result):
    return result.state.name, result.text


@pytest.mark.parametrize(
    ("checks", "given", "expected"),
    [
        ([check()], {"waited": 0}, GREEN),
        ([check(), check("a", "skipped"), status("foundry/codex", "failed")], {}, GREEN),
        ([check(), check("codex reviews", "failed", workflow="Foundry codex review")], {}, GREEN),
        ([check(), check("test", "failed", workflow="Foundry codex review")], {"events": [rerun()]}, FAILED),
        ([check(workflow="Foundry codex review")], {"repo": NO_CI}, NOTHING_TO_RUN),
        ([check(), check("Wake Foundry", "failed", workflow="Gate")], {"repo": GATED}, GREEN),
        ([status()], {"repo": NO_CI}, GREEN),
        ([status("cla")], {}, ("PENDING", "CI to begin")),
        ([check(), status("build")], {"rules": NEEDS_BUILD}, GREEN),
        ([check(status="skipped")], {}, ("UNTESTED", "Every check was skipped, so nothing was tested on GitHub.")),
        ([], {"repo": NO_CI}, NOTHING_TO_RUN),
        ([], {"events": [approved("untested", items=["ci.yml"])]}, ("UNTESTED", LET_GO)),
        ([], {"events": [approved("untested", OLD_HEAD, ["ci.yml"])]}, ("PENDING", "CI to begin")),
        ([status(state="failed")], {}, FAILED),
        ([status(state="cancelled")], {}, ("STUCK", f"CI cancelled test. To re-run: {URL}/checks")),
        ([status("a\n" + "b" * 59, "failed")], {}, ("FAILED", f"a {'b' * 57}… failed.")),
        (
            [RUNNING, check("e2e", "needs approval")],
            {},
            ("STUCK", f"CI needs a maintainer's approval to run e2e: {URL}/checks"),
        ),
    ],
)
def test_ci_is_green_only_if_the_repos_own_checks_ran_and_passed(checks, given, expected):
    result = ci(*checks, **given)
    assert told(result) == expected
    assert result.passed is (expected[0] in ("GREEN", "UNTESTED"))


NEVER_REPORTED = "The required check build never reported. See whether a filter keeps it from this PR."


@pytest.mark.parametrize(
    ("checks", "given", "last_second", "waiting", "then"),
    [
        ([RUNNING], {}, 1000, UNFINISHED[1], ("STUCK", f"CI did not finish test within CI_TIMEOUT: {URL}/checks")),
        ([check()], {"rules": NEEDS_BUILD}, 500, "the required check build to begin", ("STUCK", NEVER_REPORTED)),
        ([], {}, 500, "CI to begin", ("ABSENT", "CI never began on aaaaaaa.")),
        ([], {"repo": NO_CI, "base": [status()]}, 500, "test to begin", ("ABSENT", "test never began on aaaaaaa.")),
        ([], {"repo": NO_CI}, 119, "CI to begin", NOTHING_TO_RUN),
        ([check()], {"base": [status("deploy"), status(), LINT]}, 119, "deploy to begin", GREEN),
    ],
)
def test_each_wait_for_ci_has_an_end(checks, given, last_second, waiting, then):
    assert told(ci(*checks, waited=last_second, **given)) == ("PENDING", waiting)
    assert told(ci(*checks, waited=last_second + 1, **given)) == then


def test_ci_that_starts_again_has_the_whole_timeout_again():
    again = ci(RUNNING, waited=9000, task={"gates": task_gates("C....")})
    assert told(again) == UNFINISHED
    assert [(note.text, note.notice) for note in again.new_events] == [("CI has started again.", False)]
    assert ci(RUNNING, waited=9000, events=noted(again, ago=1000)).state is CiState.PENDING
    assert ci(RUNNING, waited=9000, events=noted(again, ago=1001)).state is CiState.STUCK
    assert ci(RUNNING, task={"gates": task_gates("C...."), "head": OLD_HEAD}).new_events == ()


def test_each_workflow_that_did_not_pass_is_rerun_once():
    checks = [RED, check("a", "cancelled", id=12), check("b", "failed", id=21, run_id=2), check("c", id=13)]
    first = ci(*checks)
    assert told(first) == ("PENDING", "a re-run of test, b and a")
    assert first.action == Rerun(RerunRequested(HEAD, 1, 0, (11, 12)), failed_only=True)
    assert ci(*checks, events=[rerun(1)]).action.requested.workflow_run == 2
    last = ci(*checks, events=[rerun(1), rerun(2)])
    assert (last.state, last.checks, last.action) == (CiState.FAILED, (RED, checks[2]), None)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (rerun(checks=[11], ago=599), UNFINISHED),
        (rerun(checks=[11], ago=600), FAILED),
        (rerun(checks=[10]), FAILED),
        (rerun(checks=[11], head=OLD_HEAD), ("PENDING", "a re-run of test")),
        (rerun(checks=[11], nudges=1), ("PENDING", "a re-run of test")),
    ],
)
def test_the_old_result_is_not_believed_just_after_a_rerun(asked, expected):
    assert told(ci(RED, events=[asked])) == expected


@pytest.mark.parametrize(
    ("base", "expected"),
    [([RED], BASE_RED), ([check()], FAILED), ([], FAILED), ([check(status="failed", workflow="Other")], FAILED)],
)
def test_a_check_that_fails_on_the_base_too_is_not_the_agents_to_fix(base, expected):
    result = ci(RED, base=base, events=[rerun()])
    assert (told(result), result.checks) == (expected, (RED,))


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ([check()], RECOVERED),
        ([LINT], RECOVERED),
        ([RED], BASE_RED),
        ([RUNNING], BASE_RED),
        ([check("lint", "running")], BASE_RED),
        ([], BASE_RED),
    ],
)
def test_a_base_stays_red_until_it_passes_the_check_or_finishes_without_it(base, expected):
    assert told(ci(RED, base=base, pr={"base_head": NEW_BASE_HEAD}, events=[base_was_red("test")])) == expected


def test_a_base_that_passes_without_a_new_commit_earns_a_rerun():
    assert told(ci(RED, base=[check()], events=[base_was_red("test")])) == ("PENDING", "a re-run of test")


def test_one_breakage_of_the_base_is_announced_once_for_all_prs():
    result = ci(RED, base=[RED])
    own, shared = result.new_events
    assert (own.text, own.notice, own.shared) == (BASE_RED[1], False, False)
    assert (shared.text, shared.notice, shared.shared) == (f"acme/shop: {BASE_RED[1]}", True, True)
    assert ci(RED, base=[RED], events=noted(result)).new_events == ()
    assert told(ci(RED, base=[check()], pr={"base_head": NEW_BASE_HEAD}, events=noted(result))) == RECOVERED

    assert (
        ci(RED, base=[RED], pr={"head": OLD_HEAD, "base_head": NEW_BASE_HEAD}).new_events[1].payload == shared.payload
    )
    lint = check("lint", "failed")
    others = [ci(lint, base=[lint]), ci(RED, base=[RED], pr={"base": "next"}), ci(RED, base=[RED], repo={"id": "R2"})]
    assert shared.payload not in [other.new_events[1].payload for other in others]
