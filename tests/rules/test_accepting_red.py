"""What a person is offered when a check that the repo does not require stays red, or gives no result."""

import pytest

from foundry_gh.core.decide import decide
from tests.rules.builder import HEAD, OLD_HEAD, URL, approval_of, approved, base_was_red, check, ready_case, run, status

LATE = {"waited": 10**6, "auto_merge": True, "rules": {"required_checks": ["test"]}}


def after_a_fix(failure, **given):
    return ready_case(checks=[check(), failure], runs=[run(1, "fix", failures=[failure], head=HEAD)], **given)


def test_a_check_that_no_fix_can_mend_is_the_persons_to_accept():
    failure = status("vercel", "failed")
    decision = decide(after_a_fix(failure))
    assert (decision.state, decision.may_merge) == ("attention", False)
    assert decision.reason.startswith("vercel failed. The repo does not require it, and the agent could not fix it.")
    assert decision.reason.endswith(" To accept it as it is: foundry approve shop-1")
    assert decide(after_a_fix(failure, events=[approval_of(decision)])).state == "ready"


def test_so_is_one_on_which_the_fixes_are_spent():
    decision = decide(after_a_fix(status("circleci", "failed"), settings={"max_review_fixes": 1, "max_retries": 1}))
    assert (decision.state, decision.may_merge, decision.approval.text) == ("attention", False, "circleci")
    assert "Accept the red circleci with `foundry approve shop-1`." in decision.reason


@pytest.mark.parametrize(
    ("state", "text"),
    [
        ("needs approval", "CI needs a maintainer's approval to run preview:"),
        ("running", "CI did not finish preview within CI_TIMEOUT:"),
        ("cancelled", "CI cancelled preview. To re-run:"),
    ],
)
def test_an_optional_check_with_no_result_can_be_done_without_but_never_by_auto_merge(state, text):
    checks = [check(), status("preview", state)]
    asked = decide(ready_case(checks=checks, **LATE))
    offer = "The repo does not require preview. To go on without it: foundry approve shop-1"
    assert (asked.state, asked.reason, asked.may_merge) == ("attention", f"{text} {URL}/checks {offer}", False)
    after = decide(ready_case(checks=checks, events=[approval_of(asked)], **LATE))
    assert (after.state, after.action) == ("ready", None)
    assert after.reason.endswith("leaves it to you. A person let it go on without preview.")


@pytest.mark.parametrize(
    ("checks", "commit", "state"),
    [
        ([status("preview", "failed")], HEAD, "FAILED"),
        ([status("preview")], HEAD, "GREEN"),
        ([status("preview", "skipped")], HEAD, "GREEN"),
        ([status("preview", "running")], OLD_HEAD, "STUCK"),
        ([status("preview", "running"), status("scan", "running")], HEAD, "STUCK"),
    ],
)
def test_going_on_without_a_check_covers_no_later_failure_and_nothing_else(checks, commit, state):
    case = ready_case(checks=[check(), *checks], events=[approved("untested", commit, [":preview"])], **LATE)
    assert case.ci.state.name == state


def test_each_thing_that_was_accepted_is_told():
    checks = [check(status="skipped"), status("preview", "running"), status("scan", "failed")]
    events = [approved("untested", items=[":preview"]), approved("checks", items=[":scan"])]
    assert ready_case(checks=checks, events=events, **LATE).ci.text == (
        "A person accepted that scan failed. A person let it go on without preview. "
        "Every check was skipped, so nothing was tested on GitHub."
    )


def test_an_optional_check_that_stays_red_on_the_base_too_can_be_accepted():
    red = status("preview", "failed")
    given = {"checks": [check(), red], "pr": {"base_checks": [red]}, **LATE}
    assert decide(ready_case(events=[base_was_red("preview")], **given)).approval is None
    long_ago = base_was_red("preview", ago=7201)
    asked = decide(ready_case(events=[long_ago], **given))
    assert (asked.state, asked.quiet) == ("attention", True)
    assert asked.reason.endswith(" The repo does not require it. To accept it as it is: foundry approve shop-1")
    after = decide(ready_case(events=[long_ago, approval_of(asked)], **given))
    assert (after.state, after.action) == ("ready", None)


def test_a_failure_is_named_beside_the_job_that_keeps_it_from_a_rerun():
    case = ready_case(checks=[check(status="failed"), check("slow", "running", id=12)], **LATE)
    assert decide(case).reason.startswith("test failed. CI did not finish slow")
