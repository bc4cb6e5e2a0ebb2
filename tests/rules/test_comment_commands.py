import pytest

from foundry_gh.core.events import ApprovalAsked, CommandReceived
from foundry_gh.core.people.comment_commands import (
    approval_seen,
    commit_seen,
    receipt,
    stopped_since,
    unanswered,
    waiting,
    written_in,
)
from foundry_gh.core.task import Origin, State
from tests.rules.builder import HEAD, NOW, OLD_HEAD, comment, pr_case, recorded, review, thread

MERGE = comment("/foundry merge", id="c")


def test_a_command_knows_where_it_was_written():
    pr = {"comments": [MERGE], "threads": [thread(MERGE)]}
    case = pr_case(issue={"comments": [MERGE]}, pr=pr, reviews=[review("APPROVED", MERGE.body, commit=OLD_HEAD)])
    commands = list(written_in(case.snapshot))
    places = [(each.number, each.reviewed, bool(each.thread)) for each in commands]
    assert places == [(1, "", False), (7, "", False), (7, OLD_HEAD, False), (7, "", True)]
    assert [commit_seen(case, each) for each in commands] == [HEAD, HEAD, OLD_HEAD, HEAD]


def test_commands_are_taken_oldest_first():
    older = comment("/foundry stop", created_at=NOW - 1)
    assert [each.comment for each in waiting(pr_case(pr={"comments": [MERGE, older]}))] == [older, MERGE]


def test_a_command_that_was_taken_up_is_still_owed_an_answer():
    assert receipt(MERGE) == CommandReceived("comment:c")
    case = pr_case(pr={"comments": [MERGE]}, task={"listens_from": NOW + 1}, events=[recorded(receipt(MERGE))])
    assert ([each.comment for each in unanswered(case)], waiting(case)) == ([MERGE], [])


@pytest.mark.parametrize(
    ("origin", "labelled_at", "created_at", "due"),
    [
        (Origin.LABEL, NOW, NOW + 5, True),
        (Origin.LABEL, NOW + 5, NOW, True),
        (Origin.LABEL, NOW + 1, NOW + 1, False),
        (Origin.SPAWN, NOW, NOW + 1, False),
        (Origin.SPAWN, 0, NOW + 0.5, True),
    ],
)
def test_a_command_from_before_the_task_began_is_not_for_it(origin, labelled_at, created_at, due):
    task = {"origin": origin, "labelled_at": labelled_at, "created_at": created_at}
    assert bool(waiting(pr_case(pr={"comments": [MERGE]}, task=task))) is due


def test_an_instruction_in_a_thread_is_never_a_command():
    case = pr_case(
        pr={"threads": [thread(comment("/foundry use cents"), resolved=True)]}, task={"state": State.ATTENTION}
    )
    assert waiting(case) == []


@pytest.mark.parametrize(("words", "commit"), [("abc1234 findings-0a0a0a", "abc1234"), ("findings-0a0a0a", "")])
def test_a_question_that_is_named_is_the_one_answered(words, commit):
    case = pr_case(pr={"comments": [comment(f"/foundry approve {words}")]}, events=[recorded(ApprovalAsked("b", HEAD))])
    assert approval_seen(case, waiting(case)[0]) == ApprovalAsked("findings-0a0a0a", commit)


@pytest.mark.parametrize(("verb", "stops"), [("kill", True), ("halt", True), ("status", False)])
def test_a_later_order_to_stop_outweighs_a_merge(verb, stops):
    case = pr_case(pr={"comments": [MERGE, comment(f"/foundry {verb}", created_at=NOW + 1)]})
    assert stopped_since(case, waiting(case)[0]) is stops
