"""A task that was stopped by a failure of the base waits for the base, `.foundry.yml` or a person."""

from dataclasses import replace

import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Start
from foundry_gh.core.run import BaseFailure
from tests.rules.builder import AWAKE, NEW_BASE_HEAD, message, pr_case, queued_case, run


def stopped(make_case=queued_case, purpose="build", later=(), **changes):
    result = {"error": "main fails.", "base_failure": BaseFailure(make_case().base_version)}
    return make_case(runs=[run(1, purpose, "blocked", ago=10, result=result), *later], **changes)


def test_it_waits_and_says_how_to_go_on():
    decision = decide(stopped())
    advice = "The task goes on once that is fixed. If fixing it is the task: foundry nudge shop-1"
    assert (decision.state, decision.action, decision.reason) == ("attention", None, f"main fails. {advice}")


@pytest.mark.parametrize(
    ("case", "despite_base", "merge_base"),
    [
        (stopped(repo={"policy_text": "verify: make"}), False, False),
        (replace(stopped(), repo_fingerprint="moved"), False, False),
        (stopped(pr_case, "fix", pr={"base_head": NEW_BASE_HEAD}), False, True),
        (stopped(task={"nudged_awake": AWAKE}), True, False),
        (stopped(task={"budget_from": 1}), True, False),
        (stopped(messages=[message()]), True, False),
    ],
)
def test_it_goes_on_at_once_when_there_is_news(case, despite_base, merge_base):
    action = decide(case).action
    assert isinstance(action, Start)
    assert (case.despite_base, action.request.merge_base) == (despite_base, merge_base)


def test_a_nudge_from_before_the_stop_does_not_count():
    assert not stopped(task={"nudged_awake": AWAKE - 10}).despite_base
    assert not queued_case(messages=[message()]).despite_base


@pytest.mark.parametrize(("outcome", "remembered"), [(None, True), ("remote unreachable", True), ("crashed", False)])
def test_the_stop_is_remembered_until_an_agent_has_worked(outcome, remembered):
    assert bool(stopped(later=[run(2, outcome=outcome)]).history.stopped_by_base) == remembered
