import dataclasses

import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import CheckRename, DropIssue, Reopen
from foundry_gh.core.dependencies import dependency_lines
from foundry_gh.core.events import IssueDropped, RenameChecked, Targeted
from foundry_gh.core.snapshot import Edit, PrState
from foundry_gh.core.task import State
from tests.rules.answers import READY, Answer, answer
from tests.rules.builder import HEAD, MARIA, STRANGER, approval_of, queued_case, ready_case, recorded, run

WATCHED = {"state": State.CLOSED, "may_reopen": True}
CHECK = CheckRename(RenameChecked("master", "main", 0))


@pytest.mark.parametrize(
    ("changes", "action"),
    [
        ({}, Reopen()),
        ({"pr": {"state": PrState.MERGED}, "issue": {"open": False}}, Reopen()),
        ({"pr": {"state": PrState.CLOSED}}, None),
        ({"issue": {"open": False}}, None),
        ({"issue": {"labels": []}}, None),
        ({"task": {"state": State.CLOSED}}, None),
        ({"task": {"may_reopen": True}}, None),
    ],
)
def test_a_reopened_pr_goes_on_unless_the_work_is_still_called_off(changes, action):
    assert decide(ready_case(**{"task": WATCHED} | changes)).action == action


def test_an_open_pr_outlives_its_issue_and_is_left_for_a_person_to_merge():
    assert decide(ready_case(gone="The issue")).action == DropIssue()
    assert decide(ready_case(gone="The issue", pr={"state": PrState.CLOSED})).state is State.CLOSED
    decision = decide(ready_case(auto_merge=True, issue=None, events=[recorded(IssueDropped())]))
    assert (decision.state, decision.action) == (State.READY, None) and "deleted or moved" in decision.reason


def test_a_task_that_ends_because_something_is_gone_is_told():
    (note,) = decide(queued_case(gone="The issue")).new_events
    assert note.notice and "deleted or moved" in note.text
    assert not decide(queued_case(issue={"open": False})).new_events


def after_a_switch(case):
    return decide(dataclasses.replace(case, former_default="master"))


def test_git_is_asked_once_for_each_nudge_whether_the_base_was_renamed():
    old, asked = {"base": "master"}, [recorded(CHECK.checked)]
    assert after_a_switch(queued_case(task=old)).action == CHECK
    assert not isinstance(after_a_switch(queued_case(task=old, events=asked)).action, CheckRename)
    assert not isinstance(after_a_switch(queued_case(task={"base": "develop"})).action, CheckRename)
    assert after_a_switch(queued_case(task=old | {"nudges": 1}, events=asked)).action.checked.nudges == 1
    assert after_a_switch(ready_case(events=[recorded(Targeted(HEAD, "master"))])).action == CHECK


@pytest.mark.parametrize(
    ("new", "renamed", "state"), [("main", True, "ready"), ("main", False, "attention"), ("trunk", True, "attention")]
)
def test_only_a_rename_keeps_the_verdicts_on_another_base(new, renamed, state):
    events = [recorded(Targeted(HEAD, "master")), recorded(RenameChecked("master", new, 0, renamed))]
    assert decide(ready_case(events=events)).state == state


def test_a_dependency_that_came_late_holds_the_merge():
    case = ready_case(auto_merge=True, runs=[run()], waits={"open": ["#2"]})
    assert answer(case) == Answer("reviewing", "Waiting for #2 to be merged.") and not decide(case).may_merge
    dropped = {"dropped": ["#2"]}
    assert answer(ready_case(waits=dropped, events=[approval_of(decide(ready_case(waits=dropped)))])) == READY


@pytest.mark.parametrize(
    ("edits", "late"),
    [([Edit(MARIA, 10)], True), ([Edit(MARIA, 9)], False), ([Edit(MARIA, 11), Edit(STRANGER, 12)], False), ([], False)],
)
def test_only_a_maintainer_can_write_a_dependency_in_later(edits, late):
    issue = queued_case(issue={"body": "Depends on #1\nDepends on #2", "edits": edits}).snapshot.issue
    assert dependency_lines("Tax.\nDepends on #1", issue, 10.5) == "Depends on #1" + "\nDepends on #2" * late
