import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Dequeue
from foundry_gh.core.events import AwaitsGitHub, Dequeued, NotPassedOn, RemarkHeard
from foundry_gh.core.snapshot import Ejection, PrState
from tests.rules.builder import HEAD, OLD_HEAD, comment, message, noted, ready_case, recorded, review, verdicts

FIRST_STAY = recorded(AwaitsGitHub(HEAD, "queue:"), ago=60)
TAKEN_OUT = recorded(Dequeued(HEAD, "queue:"))


def remark(ago):
    events = [FIRST_STAY, recorded(RemarkHeard("c", "maria", 7, 1), ago), recorded(NotPassedOn("1"))]
    return {"messages": [message("remark")], "events": events}


@pytest.mark.parametrize(
    ("pr", "changes", "cause"),
    [
        ({}, {}, ""),
        ({"labels": ["hold"]}, {}, 'the label "hold" on the PR'),
        ({}, {"issue": {"open": False}}, "the task being called off"),
        ({}, {"issue": {"labels": ()}}, "the task being called off"),
        ({}, {"task": {"halted": "Halted."}}, "a command to stop"),
        ({}, {"task": {"killed": "Killed."}}, "a command to stop"),
        ({}, {"capacity": {"halted": "Halted."}}, "a command to stop"),
        ({}, {"messages": [message()]}, "a maintainer's request"),
        ({"comments": [comment("/foundry use cents")]}, {}, "a maintainer's request"),
        ({}, {"reviews": [*verdicts(), review()]}, "a maintainer's request"),
        ({}, {"waits": {"open": ["shop-7"]}}, "a dependency that is not merged"),
        ({}, {"waits": {"cycle": ["shop-1", "shop-1"]}}, "a dependency that is not merged"),
        ({}, remark(ago=59), "a maintainer's comment"),
        ({}, remark(ago=60), ""),
        ({}, remark(ago=59) | {"messages": []}, ""),
    ],
)
def test_a_maintainers_word_takes_a_pr_out_of_the_queue(pr, changes, cause):
    decision = decide(ready_case(pr={"in_queue": True, **pr}, **changes))
    if cause:
        assert decision.reason == f"Taking aaaaaaa out of the merge queue, because of {cause}."
        assert decision.action == Dequeue()
        assert [event.key for event in noted(decision)] == [FIRST_STAY.key, TAKEN_OUT.key]
    else:
        assert (decision.state, decision.action) == ("ready", None)


@pytest.mark.parametrize(
    ("failed", "events", "state"),
    [
        ((), [FIRST_STAY, TAKEN_OUT], "ready"),
        (("e2e",), [FIRST_STAY, TAKEN_OUT], "attention"),
        ((), [FIRST_STAY], "attention"),
        ((), [FIRST_STAY, TAKEN_OUT, recorded(AwaitsGitHub(HEAD, "queue:E1"))], "attention"),
    ],
)
def test_only_foundrys_own_removal_is_no_failure(failed, events, state):
    assert decide(ready_case(pr={"ejection": Ejection("E2", "manual", failed)}, events=events)).state == state


@pytest.mark.parametrize("other", [AwaitsGitHub(OLD_HEAD, "queue:E1"), AwaitsGitHub(HEAD, "blocked")])
def test_only_this_heads_stays_in_the_queue_say_who_took_it_out(other):
    events = [FIRST_STAY, TAKEN_OUT, recorded(other)]
    assert decide(ready_case(pr={"ejection": Ejection("E2", "manual", ())}, events=events)).state == "ready"


def test_a_closed_pr_needs_no_taking_out():
    decision = decide(ready_case(pr={"in_queue": True, "state": PrState.CLOSED}))
    assert (decision.state, decision.action) == ("closed", None)


def test_a_person_is_told_of_the_removal_and_not_of_the_stay():
    decision = decide(ready_case(pr={"in_queue": True, "labels": ["hold"]}))
    told = [(event.text, event.notice) for event in decision.new_events]
    assert told == [("aaaaaaa is in the merge queue.", False), (decision.reason, True)]
