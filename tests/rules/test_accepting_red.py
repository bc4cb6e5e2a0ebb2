"""What a person is offered when a check that the repo does not require stays red."""

from foundry_gh.core.decide import decide
from tests.rules.builder import HEAD, approval_of, check, ready_case, run, status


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
