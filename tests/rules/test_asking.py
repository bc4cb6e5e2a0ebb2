import pytest
from msgspec.structs import replace

from foundry_gh.core import limits
from foundry_gh.core.decide import decide
from foundry_gh.core.decision import PassOn, PostMessage
from foundry_gh.core.events import ApprovalAsked, Approved, MessagePosted
from foundry_gh.core.history import failed
from foundry_gh.core.people.approvals import is_meant
from foundry_gh.core.planning import planning
from foundry_gh.core.posts.agent_message import as_comments, split
from foundry_gh.core.task import State
from tests.rules.answers import READY, answer, request
from tests.rules.builder import (
    HEAD,
    NOW,
    OLD_HEAD,
    STRANGER,
    approved,
    check,
    comment,
    finding,
    live_run,
    message,
    posted,
    queued_case,
    ready_case,
    recorded,
    run,
    status,
    thread,
)

ASKED, ANSWERED, ADVISED, PLANNED = "asked a question", "answered", "advised closing", "wrote a plan"
UNCHANGED = "changed nothing"
STEER = "or: foundry steer shop-1 MESSAGE"
PLAN_FIRST = {"labels": ["foundry", "plan-first"]}
ENDED = {"state": State.CLOSED, "awaits_reply": True}


def spoke(outcome, id=1, purpose="build", *, text="Which?", result=(), **fields):
    return run(id, purpose, outcome, result={"message": text, "on_remote": purpose == "fix", **dict(result)}, **fields)


def after(*runs, case=queued_case, events=(), **changes):
    shown = [event for each in runs for event in (recorded(MessagePosted(each.id)), posted(each.id))]
    return case(runs=runs, events=[*shown, *events], **changes)


@pytest.mark.parametrize(
    ("last", "state", "reason"),
    [
        (spoke(ASKED), "attention", f'codex asks: "Which?" Reply, {STEER}'),
        (spoke(ASKED, text="x" * 301), "attention", "codex asks. Read it with `foundry diagnose shop-1`. Reply,"),
        (spoke(ASKED, text="x" * 300), "attention", f'codex asks: "{"x" * 300}"'),
        (spoke(ADVISED), "attention", 'codex advises closing the issue: "Which?" Close it if you agree.'),
        (spoke(UNCHANGED), "attention", 'codex changed nothing, and says: "Which?" Reply,'),
        (spoke(ANSWERED), "closed", f'Answered by codex: "Which?" To take it up again, reply, {STEER}'),
        (spoke(ANSWERED, result={"commit": HEAD}), "attention", 'codex answers: "Which?"'),
        (spoke(PLANNED), "attention", 'codex proposes a plan: "Which?" Reply with a go-ahead or with changes'),
    ],
)
def test_a_message_is_posted_and_then_nothing_runs(last, state, reason):
    assert decide(queued_case(runs=[last])).action == PostMessage(1)
    decision = decide(after(last))
    assert (decision.state, decision.action, decision.answered) == (state, None, state == "closed")
    assert decision.reason.startswith(reason) and not failed(last)


@pytest.mark.parametrize("outcome", [ASKED, ANSWERED, ADVISED, PLANNED, UNCHANGED])
@pytest.mark.parametrize("kind", ["steer", "remark"])
def test_a_reply_gives_the_same_agent_the_same_request_at_once(outcome, kind):
    last = spoke(outcome, agent="claude:opus", attempt=3, escalation_level=1, ago=0)
    assert request(after(last, messages=[message(kind)])) == last.request


def test_after_a_respawn_the_tasks_own_agent_goes_on():
    case = after(spoke(ASKED, agent="claude"), task={"budget_from": 1}, messages=[message()])
    assert request(case).agent_model.agent == "codex"


@pytest.mark.parametrize(
    ("outcome", "said", "changes", "is_reply"),
    [
        (ASKED, comment("Use cents."), {}, True),
        (ASKED, comment("Use cents.", STRANGER), {}, False),
        (ASKED, comment("Use cents."), {"task": {"killed": "Killed."}}, False),
        (ASKED, comment("LGTM"), {}, True),
        (PLANNED, comment("LGTM"), {}, True),
        (PLANNED, comment("LGTM", created_at=NOW - 5001), {}, False),
        (ANSWERED, comment("Thanks!"), {"task": ENDED}, False),
        (ANSWERED, comment("Then add it."), {"task": ENDED}, True),
        (ANSWERED, comment("Then add it."), {"task": ENDED, "issue": {"open": False}}, False),
        (ASKED, comment("Use cents."), {"task": {"state": State.CLOSED}}, False),
    ],
)
def test_which_comments_are_replies(outcome, said, changes, is_reply):
    issue = {"comments": [said], **changes.get("issue", {})}
    action = decide(after(spoke(outcome), task=changes.get("task"), issue=issue)).action
    assert (isinstance(action, PassOn) and action.kind == "steer") == is_reply


@pytest.mark.parametrize(
    ("task", "messages", "state"),
    [(ENDED, [], "closed"), (ENDED, [message()], "running"), ({"state": State.CLOSED}, [message()], "closed")],
)
def test_only_an_answered_task_is_taken_up_again(task, messages, state):
    assert decide(after(spoke(ANSWERED), task=task, messages=messages)).state == state


@pytest.mark.parametrize("outcome", [ASKED, ADVISED, ANSWERED])
def test_a_fix_that_waits_for_a_reply_keeps_a_green_pr_from_merging_and_keeps_its_findings(outcome):
    last = spoke(outcome, purpose="fix", head=HEAD, findings=[finding()])
    decision = decide(after(last, case=ready_case, auto_merge=True))
    assert (decision.state, decision.action) == ("attention", None)
    assert request(after(last, case=ready_case, messages=[message()])).findings == (finding(),)


def test_a_comment_on_a_line_is_a_reply_once():
    changes = {"case": ready_case, "pr": {"threads": [thread(comment("Use cents."))]}}
    asked = request(after(spoke(ASKED, purpose="fix", head=HEAD, findings=[finding()]), **changes))
    assert [each.point.text for each in asked.findings] == [finding().point.text, "Use cents."]
    assert decide(after(spoke(ASKED, purpose="fix", head=HEAD, findings=asked.findings), **changes)).action is None


def test_an_explanation_leaves_a_green_pr_ready():
    assert answer(after(spoke(UNCHANGED, purpose="fix", head=HEAD), case=ready_case)) == READY


@pytest.mark.parametrize(
    ("head", "given", "state"), [(HEAD, "test", "attention"), (HEAD, "lint", "running"), (OLD_HEAD, "test", "running")]
)
def test_a_failure_that_the_agent_has_explained_gets_no_second_run(head, given, state):
    last = spoke(UNCHANGED, purpose="fix", head=head, failures=[check(given, "failed")])
    red = replace(status("test", "failed"), summary="It failed.")
    case = after(last, case=ready_case, checks=[red], rules={"required_checks": ["test"]})
    assert decide(case).state == state


@pytest.mark.parametrize(
    ("runs", "changes", "expected"),
    [
        ([], {}, None),
        ([], {"issue": PLAN_FIRST}, "wanted"),
        ([spoke(ASKED), live_run(2)], {"issue": PLAN_FIRST}, "wanted"),
        ([], {"issue": PLAN_FIRST, "task": {"pr": 7}}, None),
        ([spoke(PLANNED)], {}, "posted"),
        ([spoke(PLANNED)], {"issue": PLAN_FIRST, "task": {"pinned_at": NOW}}, "wanted"),
        ([spoke(PLANNED)], {"events": [approved("plan", "1")]}, "approved"),
        ([spoke(PLANNED), spoke(ANSWERED, 2)], {"events": [approved("plan", "2")]}, "approved"),
        ([spoke(PLANNED), spoke(PLANNED, 2)], {"events": [approved("plan", "1")]}, "posted"),
        ([spoke(PLANNED), run(2)], {"issue": PLAN_FIRST}, None),
    ],
)
def test_how_far_the_plan_has_come(runs, changes, expected):
    assert planning(queued_case(runs=runs, **changes)) == expected


def test_an_approval_is_for_the_newest_plan_and_starts_the_build():
    runs, first = (spoke(PLANNED), spoke(PLANNED, 2)), Approved("plan", "1")
    case = after(*runs, events=[recorded(ApprovalAsked(first.question, ""))])
    approval = decide(case).approval
    assert is_meant(case, approval, None) and not is_meant(case, approval, first.question) and not approval.sha
    assert decide(after(*runs, events=[recorded(approval)])).state == "running"


def test_a_question_about_the_plan_does_not_end_the_task():
    decision = decide(after(spoke(PLANNED), spoke(ANSWERED, 2)))
    assert (decision.state, decision.approval) == ("attention", Approved("plan", "2"))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("abcdefgh", ["abcdefgh"]),
        ("abcdefghi", ["abcdefgh", "i"]),
        ("abcd\ne fghi", ["abcd\n", "e fghi"]),
        ("a\nbcd efghi", ["a\nbcd ", "efghi"]),
    ],
)
def test_a_text_is_split_at_a_line_or_a_word(text, parts):
    assert split(text, 8) == parts


def test_a_message_too_long_for_one_comment_is_all_there():
    comments = as_comments(spoke(ASKED, text="§" * 150_000))
    assert "".join(comments).count("§") == 150_000 and "(part 3 of 3)" in comments[-1]
    assert max(map(len, comments)) < limits.GITHUB_BODY_CHARACTERS - 200
