"""Which red checks an agent gets, and which a person may accept."""

import pytest

from foundry_gh.core.ci.state import GRACE, CiState
from foundry_gh.core.ci.triage import mendable_failures, triage
from foundry_gh.core.ci.triggers import Due, Expected
from foundry_gh.core.decide import decide
from foundry_gh.core.events import Approved, CiRestarted, Described
from tests.rules.builder import (
    HEAD,
    NOW,
    OLD_HEAD,
    approved,
    base_was_red,
    check,
    later,
    noted,
    pr_case,
    published,
    ready_case,
    recorded,
    rerun,
    run,
    seen,
    status,
    task_gates,
)

RED, COVERAGE, SLOW = check(status="failed"), status("coverage", "failed"), check("slow", "running", id=20, run_id=2)
ACCEPTED = approved("checks", items=(":coverage",))


def ci(*checks, waited=GRACE, **given):
    return triage(pr_case(checks=checks, waited=waited, **given))


def after_a_fix_of(failure):
    return {"runs": [run(1, "fix", failures=[failure])], "events": [published(1)]}


@pytest.mark.parametrize(
    ("name", "mendable"),
    [
        *((name, False) for name in ("Deploy", "deployment", "preview", "Vercel", "netlify")),
        *((name, True) for name in ("deploy test", "preview e2e", "vercel build", "lint")),
    ],
)
def test_a_check_that_only_deploys_is_worth_one_fix(name, mendable):
    failure = status(name, "failed")
    found = ci(check(), failure, **after_a_fix_of(failure))
    state = CiState.FAILED if mendable else CiState.UNMENDABLE
    approval = Approved("checks", HEAD, (f":{name}",), text=name)
    assert (found.state, found.text, found.checks, found.approval) == (state, f"{name} failed.", (failure,), approval)


def test_nobody_is_offered_to_accept_a_required_check():
    assert ci(check(), COVERAGE, rules={"required_checks": ["coverage"]}).approval is None


@pytest.mark.parametrize(
    ("others", "repo", "more"),
    [
        ([check()], {}, ""),
        ([], {"workflows": []}, ""),
        ([check(status="skipped")], {}, " Every check was skipped, so nothing was tested on GitHub."),
    ],
)
def test_an_accepted_failure_is_named_and_so_is_a_lack_of_tests(others, repo, more):
    found = ci(*others, COVERAGE, repo=repo, events=[ACCEPTED])
    assert (found.state, found.text) == (CiState.ACCEPTED, f"A person accepted that coverage failed.{more}")


@pytest.mark.parametrize(
    ("events", "mendable"),
    [
        ([], True),
        ([ACCEPTED], False),
        ([approved("checks", OLD_HEAD, (":coverage",))], True),
        ([approved("findings", items=(":coverage",))], True),
        ([base_was_red("coverage")], False),
        ([base_was_red("lint")], True),
        ([base_was_red("coverage", head=OLD_HEAD)], True),
        ([recorded(Described(1, checks=(COVERAGE.log_key,)), GRACE - 1)], False),
        ([recorded(Described(1, checks=(COVERAGE.log_key,)), GRACE)], True),
        ([recorded(Described(1, checks=("another",)))], True),
    ],
)
def test_an_agent_gets_no_failure_that_is_accepted_inherited_or_about_to_be_replaced(events, mendable):
    assert mendable_failures(pr_case(checks=[COVERAGE], events=events)) == ([COVERAGE] if mendable else [])


def test_a_failure_is_run_again_with_what_it_cancelled_while_other_workflows_run():
    found = ci(RED, check("lint", "cancelled", id=12), SLOW)
    assert (found.state, found.text) == (CiState.PENDING, "a re-run of test and lint")
    assert found.action.requested.checks == (11, 12)


def test_ci_is_pending_until_the_cause_of_a_cancellation_is_read():
    found = ci(check(status="cancelled"), events=[rerun(checks=(10,))])
    assert (found.state, found.text) == (CiState.PENDING, "word of why test was cancelled")


@pytest.mark.parametrize(("head", "state"), [(HEAD, CiState.PENDING), (OLD_HEAD, CiState.STUCK)])
def test_only_a_restart_on_this_head_renews_the_deadline(head, state):
    assert ci(SLOW, waited=100_000, events=[recorded(CiRestarted(head, NOW))]).state is state


def test_each_restart_is_an_event_of_its_own():
    [event] = ci(SLOW, task={"gates": task_gates("C....")}).new_events
    assert event.payload == CiRestarted(HEAD, NOW)


def test_a_red_base_is_told_once_a_day():
    case = pr_case(checks=[RED], pr={"base_checks": [RED]})
    left = 86400 - NOW % 86400
    first, that_day, next_day = (triage(later(case, s)).new_events[1].payload for s in (0, left - 1, left))
    assert first == that_day != next_day
    assert triage(pr_case(checks=[RED], pr={"base_checks": [RED]}, events=noted(triage(case)))).checks == (RED,)


NO_WORKFLOWS = {"workflows": []}
FILTERED = seen(ago=GRACE, workflows=(Expected("push.yml", "Push", Due.FILTERED),))


@pytest.mark.parametrize(
    ("checks", "given", "state", "text"),
    [
        ([], {}, CiState.PENDING, "CI to begin"),
        ([status()], {"repo": NO_WORKFLOWS, "waited": 0}, CiState.GREEN, "CI is green."),
        (
            [],
            {"repo": NO_WORKFLOWS, "assessed": False, "events": [FILTERED]},
            CiState.UNTESTED,
            "No workflow runs for this change, so nothing was tested on GitHub.",
        ),
    ],
)
def test_what_silence_means_depends_on_what_could_have_reported(checks, given, state, text):
    found = ci(*checks, **given)
    assert (found.state, found.text) == (state, text)


def test_a_person_may_go_on_without_a_service_that_never_reported():
    found = ci(repo=NO_WORKFLOWS, pr={"base_checks": [status()]}, waited=100_000)
    assert found.approval == Approved("untested", HEAD)


@pytest.mark.parametrize("name", ["deploy", "coverage"])
def test_a_person_is_offered_to_accept_a_failure_that_no_agent_will_mend(name):
    failure, spent = status(name, "failed"), {"max_review_fixes": 1, "max_retries": 1}
    decision = decide(ready_case(checks=[check(), failure], settings=spent, waited=GRACE, **after_a_fix_of(failure)))
    assert (decision.state, decision.approval) == ("attention", Approved("checks", HEAD, (f":{name}",), text=name))
