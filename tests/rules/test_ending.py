import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import CloseIssue, FindPr, PinAgain, Stop
from foundry_gh.core.events import IssueClosed, NoPrFound, StateChanged
from foundry_gh.core.snapshot import Edit, PrState
from foundry_gh.core.task import Origin, State
from tests.rules.answers import BUILDING, READY, Answer, answer, gates
from tests.rules.builder import (
    HEAD,
    MARIA,
    NEW_HEAD,
    OLD_HEAD,
    STRANGER,
    TASK,
    live_run,
    merged,
    pushed,
    queued,
    queued_case,
    ready_case,
    recorded,
    run,
    task_gates,
)

MERGED = {"state": PrState.MERGED}
WAS_MERGED = Answer("merged", "PR #7 was merged into main.")
KEPT = "; the branch is kept. To go on: foundry respawn shop-1"


@pytest.mark.parametrize("state", [State.MERGED, State.CLOSED])
def test_an_ended_task_stays_as_it_ended(state):
    assert answer(ready_case(auto_merge=True, task={"state": state, "reason": "Over."})) == Answer(state, "Over.")


@pytest.mark.parametrize(
    "ending",
    [
        {"task": {"state": State.CLOSED}},
        {"pr": MERGED},
        {"pr": {"state": PrState.CLOSED}},
        {"task": {"halted": "Halted."}},
        {"capacity": {"halted": "Halted."}},
        {"task": {"killed": "Killed."}},
    ],
)
def test_an_ending_stops_every_run_but_a_question(ending):
    runs = [run(1), live_run(2, "fix"), live_run(3, "ask"), live_run(4, "review")]
    assert decide(ready_case(runs=runs, **ending)).action == Stop((2, 4))


@pytest.mark.parametrize(
    "held",
    [{"pr": MERGED}, {"pr": MERGED | {"body": ""}}, {"capacity": {"halted": "Halted."}}, {"policy_error": "Bad."}],
)
def test_a_task_that_is_ended_or_held_keeps_the_gates_that_it_had(held):
    assert gates(ready_case(task={"gates": task_gates("C.K..")}, **held)) == "C.K.."


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"pr": MERGED}, WAS_MERGED),
        ({"events": [merged()]}, WAS_MERGED),
        ({"pr": MERGED | {"body": ""}, "issue": {"open": False}}, WAS_MERGED),
        ({"pr": MERGED | {"body": ""}, "issue": None}, WAS_MERGED),
        ({"pr": MERGED | {"body": "Fixes #2"}}, Answer("reviewing", "Merged; closing the issue.", CloseIssue())),
        ({"pr": MERGED | {"base": "release"}}, Answer("reviewing", "Merged; closing the issue.", CloseIssue())),
    ],
)
def test_a_merge_ends_the_task_and_closes_an_issue_that_github_will_not(changes, expected):
    assert answer(ready_case(**changes)) == expected


def test_the_issue_is_closed_only_once():
    pr = MERGED | {"body": ""}
    assert answer(ready_case(pr=pr, events=[recorded(IssueClosed())])) == WAS_MERGED


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pr": {"state": PrState.CLOSED}}, "PR #7 was closed"),
        ({"issue": {"open": False}}, "The issue was closed"),
        ({"issue": {"labels": ["bug"]}}, "The `foundry` label was removed"),
    ],
)
def test_work_that_is_called_off_ends_and_says_why(changes, cause):
    assert answer(ready_case(runs=[run()], **changes)) == Answer("closed", cause + KEPT)


def test_a_labelled_issue_that_is_gone_ends_its_task():
    decision = decide(queued_case(issue=None, gone="The issue"))
    assert (decision.state, decision.reason) == ("closed", "The issue was deleted or moved" + KEPT)


@pytest.mark.parametrize("issue", [{"labels": []}, None])
def test_a_spawned_task_needs_no_label_and_no_issue(issue):
    assert answer(queued_case(task={"origin": Origin.SPAWN}, issue=issue)) == BUILDING


def test_a_pr_whose_opening_was_never_confirmed_is_sought_once_for_each_nudge():
    def closed(**changes):
        return queued_case(issue={"open": False}, runs=[run()], **changes)

    seeking = Answer("queued", TASK.reason, FindPr())
    sought = [recorded(NoPrFound(0))]
    assert answer(closed()) == seeking
    assert answer(closed(events=sought)) == Answer("closed", "The issue was closed" + KEPT)
    assert answer(closed(events=sought, task={"nudges": 1})) == seeking
    assert gates(closed(task={"gates": task_gates("C....")})) == "C...."


def test_no_pr_is_sought_if_no_run_finished():
    case = queued_case(issue={"open": False}, runs=[run(outcome="crashed")])
    assert answer(case) == Answer("closed", "The issue was closed" + KEPT)


@pytest.mark.parametrize(
    ("case", "state", "reason"),
    [
        (
            ready_case(auto_merge=True, task={"halted": "Halted."}),
            "attention",
            "Halted. To go on: foundry resume shop-1",
        ),
        (ready_case(auto_merge=True, capacity={"halted": "Halted."}), "reviewing", "Halted. To go on: foundry resume"),
        (queued_case(capacity={"halted": "Halted."}), "queued", "Halted. To go on: foundry resume"),
        (
            ready_case(auto_merge=True, task={"killed": "Killed."}),
            "attention",
            "Killed. To go on: foundry respawn shop-1",
        ),
        (ready_case(auto_merge=True, policy_error="Line 3 is wrong."), "attention", "Line 3 is wrong."),
    ],
)
def test_a_halt_a_kill_or_a_broken_policy_holds_all_work(case, state, reason):
    assert answer(case) == Answer(state, reason)


@pytest.mark.parametrize(
    ("labelled", "expected"),
    [
        (Edit(MARIA, TASK.labelled_at + 1), Answer("reviewing", TASK.reason, PinAgain())),
        (Edit(MARIA, TASK.labelled_at), READY),
        (Edit(STRANGER, TASK.labelled_at + 1), READY),
        (None, READY),
    ],
)
def test_only_a_maintainers_newer_label_pins_the_spec_again(labelled, expected):
    assert answer(ready_case(issue={"labelled": labelled})) == expected


@pytest.mark.parametrize(("hold", "action"), [("killed", PinAgain()), ("halted", None)])
def test_a_fresh_label_revives_a_killed_task_but_not_a_halted_one(hold, action):
    case = queued_case(task={hold: "Stopped."}, issue={"labelled": Edit(MARIA, TASK.labelled_at + 1)})
    assert decide(case).action == action


@pytest.mark.parametrize(("took", "action"), [(700, None), (701, Stop((1,)))])
def test_a_run_is_stopped_ten_minutes_after_its_own_timeout(took, action):
    case = queued_case(
        task={"state": State.RUNNING, "reason": "At work."},
        settings={"agent_timeout": 100},
        runs=[live_run(1, took=took), live_run(2, "ask")],
    )
    assert answer(case) == Answer("running", "At work.", action)


def test_a_hung_run_is_stopped_even_while_the_policy_is_broken():
    assert decide(queued_case(policy_error="Bad.", runs=[live_run(took=9000)])).action == Stop((1,))


@pytest.mark.parametrize("task", [{"killed": "Killed."}, {"halted": "Halted."}, {"state": State.MERGED}])
def test_a_hung_question_is_stopped_on_a_task_that_is_held_or_ended(task):
    runs = [live_run(1, "ask", took=9000), live_run(2, "ask")]
    assert decide(ready_case(task=task, runs=runs)).action == Stop((1,))


def called_ready(head):
    return recorded(StateChanged("ready", head=head, cause=head))


@pytest.mark.parametrize(
    ("events", "different"),
    [
        ([pushed(OLD_HEAD)], True),
        ([pushed(NEW_HEAD), called_ready(OLD_HEAD)], True),
        ([pushed(OLD_HEAD), called_ready(HEAD)], False),
        ([called_ready(OLD_HEAD), pushed(HEAD)], False),
        ([pushed(OLD_HEAD), queued(HEAD)], False),
        ([pushed(OLD_HEAD), merged()], False),
    ],
)
def test_the_last_word_says_if_someone_merged_another_commit(events, different):
    remark = " A different commit was merged: aaaaaaa, not bbbbbbb." if different else ""
    assert decide(ready_case(pr=MERGED, events=events)).reason == WAS_MERGED.reason + remark
