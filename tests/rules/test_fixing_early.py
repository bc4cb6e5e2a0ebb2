"""A fix does not wait for CI on a commit that must change anyway."""

import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Rerun, Start, SteerFailure
from foundry_gh.core.events import FailureSteered
from tests.rules.builder import (
    HEAD,
    OLD_HEAD,
    blocking,
    check,
    live_run,
    message,
    posted,
    pr_case,
    recorded,
    rerun,
    review,
    run,
    status,
    verdicts,
)

SLOW = check("e2e", "running", id=21, run_id=2, workflow="E2E")
RED = check("test", "failed", id=12)
GATED = check("deploy", "running", id=13, waiting=True)
DESIGN = status("design approval", "running")
OBJECTION = verdicts(claude=blocking())
CONFIRMED = [rerun(checks=(11,))]


@pytest.mark.parametrize(
    ("facts", "failures"),
    [
        ({"checks": [SLOW], "reviews": OBJECTION}, ()),
        ({"checks": [], "reviews": OBJECTION}, ()),
        ({"checks": [SLOW], "reviews": [*verdicts(), review(body="Rename it.")]}, ()),
        ({"checks": [SLOW, RED], "events": CONFIRMED}, (RED,)),
        ({"checks": [check("slow", "running"), RED], "events": [rerun(checks=(10,))]}, (RED,)),
        ({"checks": [GATED, RED]}, (RED,)),
        ({"checks": [GATED, RED, SLOW]}, (RED,)),
        ({"checks": [GATED, status("ci", "failed")]}, (status("ci", "failed"),)),
        ({"checks": [DESIGN, status("ci", "failed")]}, (status("ci", "failed"),)),
        ({"checks": [DESIGN, check()], "reviews": OBJECTION, "waited": 10**6}, ()),
        ({"checks": [DESIGN, check()], "reviews": verdicts(gemini=blocking()), "waited": 10**6}, ()),
        ({"checks": [DESIGN, RED], "events": CONFIRMED, "waited": 10**6}, (RED,)),
        ({"checks": [check("deploy", "needs approval", run_id=2)], "reviews": OBJECTION}, ()),
    ],
)
def test_a_fix_starts_whatever_else_is_running(facts, failures):
    action = decide(pr_case(**{"reviews": verdicts(), **facts})).action
    assert isinstance(action, Start) and action.request.failures == failures


@pytest.mark.parametrize(
    "facts",
    [
        {"checks": [SLOW, check()]},
        {"checks": [SLOW], "reviews": verdicts(claude=blocking(), gemini=None)},
        {"checks": [SLOW], "reviews": [*verdicts(codex=None), review(body="Rename it.")]},
        {"checks": [SLOW, RED], "events": CONFIRMED, "reviews": verdicts(codex=None)},
        {"checks": [SLOW], "reviews": verdicts(gemini=blocking())},
        {"checks": [check("slow", "running"), RED]},
        {"checks": [check("slow", "running"), GATED, RED]},
        {"checks": [GATED, check()]},
        {"checks": [SLOW, RED], "events": [rerun(checks=(12,))]},
        {"checks": [SLOW, status("coverage", "failed")]},
        {"checks": [SLOW, RED], "events": CONFIRMED, "pr": {"base_checks": (RED,)}},
    ],
)
def test_what_must_still_wait(facts):
    decision = decide(pr_case(**{"reviews": verdicts(), **facts}))
    assert (decision.state, decision.action) == ("reviewing", None)


def test_a_failure_is_run_again_while_another_workflow_runs():
    action = decide(pr_case(checks=[SLOW, RED])).action
    assert isinstance(action, Rerun) and action.requested.checks == (RED.id,)


STEERED = recorded(FailureSteered(1, 1, RED))


@pytest.mark.parametrize(
    ("fix", "facts", "steers"),
    [
        ({}, {}, True),
        ({"failures": [RED]}, {}, False),
        ({"failures": [check(f"job {n}", "failed") for n in range(10)]}, {}, False),
        ({"head": OLD_HEAD}, {"events": []}, False),
        ({"stopping": True}, {}, False),
        ({}, {"events": [STEERED]}, False),
        ({}, {"pr": {"base_checks": (RED,)}}, False),
    ],
)
def test_a_failure_is_steered_into_the_fix_once(fix, facts, steers):
    case = pr_case(checks=[SLOW, RED], runs=[live_run(1, "fix", **{"head": HEAD, **fix})], **facts)
    assert (decide(case).action == SteerFailure(1, RED)) is steers


@pytest.mark.parametrize(("heard_by", "tried"), [(1, True), (None, False), (2, False)])
def test_a_steered_failure_counts_as_tried_if_the_agent_heard_it(heard_by, tried):
    fix = run(1, "fix", "changed nothing", head=HEAD, key="findings", result={"on_remote": True})
    events, messages = [STEERED, posted(1), *CONFIRMED], [message("failure", run=heard_by)]
    action = decide(pr_case(checks=[RED], reviews=verdicts(), runs=[fix], events=events, messages=messages)).action
    assert (isinstance(action, Start) and action.request.escalation_level == 0) is not tried


def test_a_fix_that_crashed_is_given_its_steered_failure_again():
    fix = run(1, "fix", "crashed", head=HEAD)
    case = pr_case(checks=[RED], runs=[fix], events=[STEERED], messages=[message("failure", run=1)])
    assert decide(case).action.request.failures == (RED,)


def test_a_person_is_asked_only_once_ci_has_ended():
    fixes = [run(1, "fix", head=OLD_HEAD, outcome="changed nothing", result={"on_remote": True})]
    spent = {"reviews": OBJECTION, "runs": fixes, "settings": {"max_review_fixes": 1, "max_retries": 1}}
    assert decide(pr_case(checks=[SLOW, check()], **spent)).state == "reviewing"
    assert decide(pr_case(checks=[check()], **spent)).state == "attention"
