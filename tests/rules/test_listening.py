import pytest
from msgspec.structs import astuple, replace

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import ClosePr, Merge, PassOn, SayNotPassedOn
from foundry_gh.core.events import ApprovalAsked, CommentAnswered, NotPassedOn, PrClosed, RemarkHeard, TaskClosed
from foundry_gh.core.people import comment_commands, remarks
from foundry_gh.core.people.phrases import Phrase, addressed, asks_nothing
from foundry_gh.core.review import threads
from foundry_gh.core.rules import listening
from foundry_gh.core.run import MessageKind
from foundry_gh.core.snapshot import Edit
from foundry_gh.core.task import Origin, State
from tests.rules.builder import (
    ACTIONS,
    HEAD,
    MARIA,
    NOW,
    OLD_HEAD,
    STRANGER,
    TASK,
    comment,
    finding,
    live_run,
    message,
    pr_case,
    queued_case,
    ready_case,
    recorded,
    review,
    run,
    seen,
    thread,
)

EDIT = Edit(MARIA, NOW)
WAITS = {"messages": [message("remark")], "events": [recorded(RemarkHeard("c", "maria", 7, 1))]}


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("/foundry merge", Phrase("merge")),
        (" /Foundry: Please MERGE it now, thanks! 🚀\r\n", Phrase("merge")),
        ("/foundry merge `abc1234`", Phrase("merge", commit="abc1234")),
        ("/foundry approve --question push-1a2b3c", Phrase("approve", question="push-1a2b3c")),
        ("/foundry stop\r\n\r\nWrong table.", Phrase("stop", "Wrong table.")),
        ("/foundry ask why?", Phrase("ask", "why?")),
        ("/foundry merge the two functions", Phrase("steer", "merge the two functions")),
        ("/foundry merge\nthe two functions", Phrase("steer", "merge\nthe two functions")),
        ("/foundry merge\r\nLooks good, thanks!", Phrase("merge", "Looks good, thanks!")),
        ("/foundry stop. \nWe are rethinking this.\n\nSorry.", Phrase("stop", "We are rethinking this.\n\nSorry.")),
        ("/foundry merge:\nFoo and Bar", Phrase("steer", "merge:\nFoo and Bar")),
        ("/foundry merge: \r\nFoo and Bar", Phrase("steer", "merge: \r\nFoo and Bar")),
        ("/foundry close\n- the files", Phrase("steer", "close\n- the files")),
        ("/foundry merge\n`a` and `b`", Phrase("steer", "merge\n`a` and `b`")),
        ("LGTM, thanks!\r\n\r\n/foundry merge\r\n", Phrase("merge", "LGTM, thanks!")),
        ("Tried it.\nIt works.\n/foundry merge abc1234", Phrase("merge", "Tried it.\nIt works.", "abc1234")),
        ("Thanks.\n\nFrom: sam\n/foundry merge\nReply to this e-mail.", None),
        ("To merge it, write:\n\n/foundry merge", None),
        ("Like this\n\n    /foundry merge", None),
        ("Like this\n```\n/foundry merge\n```", None),
        ("Sam wrote\n> /foundry merge", None),
        ("Thanks.\n/foundry merge the two functions", None),
        ("Thanks.\n/hold", None),
        ("/foundry merge?", Phrase("steer", "merge?")),
        ("/foundry close the file", Phrase("steer", "close the file")),
        ("/foundry asking is slow", Phrase("steer", "asking is slow")),
        ("> /foundry merge", None),
        ("/foundry", None),
    ],
)
def test_a_verb_is_a_command_only_when_it_stands_alone(body, phrase):
    assert addressed(body) == phrase


@pytest.mark.parametrize(
    "text", ["LGTM", "Thanks for the fix!", "👍", ":shipit: +1", "Nice work @sam", "/hold", "@codex review", ""]
)
def test_praise_and_other_bots_commands_ask_nothing(text):
    assert asks_nothing(text)


@pytest.mark.parametrize(
    "text", ["Thanks, fix it", "LGTM?", "👎", "Not good", "Yes", "Look", "/hold\nIt leaks.", "改一下", "/foundry"]
)
def test_anything_else_may_ask_something(text):
    assert not asks_nothing(text)


@pytest.mark.parametrize(
    ("said", "task", "texts"),
    [
        (comment("a<!-- b -->"), {}, ["a"]),
        (comment("/foundry stop\n\na"), {}, ["a"]),
        (comment("/foundry a", editor=MARIA), {}, ["a"]),
        (comment("/foundry a"), {}, []),
        (comment("/foundry ask a"), {}, []),
        (comment("a", STRANGER), {}, []),
        (comment("a", editor=STRANGER), {}, []),
        (comment("<!-- foundry:status -->\na"), {}, []),
        (comment("a"), {"spec": "# T\n\n## Comment by maria\n\na"}, []),
        (comment("a<!-- b -->"), {"spec": "# T\n\n## Comment by maria\n\na\n\n## Comment by sam\n\nb"}, []),
        (comment("a"), {"spec": "# T\n\n## Comment by maria\n\nab"}, ["a"]),
        (comment("a"), {"listens_from": NOW + 1}, []),
        (comment("a", edited_at=NOW + 1), {"listens_from": NOW + 1}, ["a"]),
        (comment("a"), {"origin": Origin.PR, "created_at": NOW + 1}, []),
    ],
)
def test_a_maintainers_new_comment_is_a_remark(said, task, texts):
    found = remarks.unheard(queued_case(issue={"comments": [said]}, task=task))
    assert [remark.text for remark in found] == [f"maria commented on #1:\n\n{text}" for text in texts]


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"reviews": [review("APPROVED", "a")]}, 1),
        ({"reviews": [review("COMMENTED", "a")], "pr": {"threads": [thread(comment())]}}, 0),
        ({"reviews": [review("COMMENTED", "a")], "pr": {"threads": [thread(comment())]}, "task": {"killed": "K."}}, 2),
        ({"reviews": [review("COMMENTED", "a")], "task": {"state": State.ATTENTION}}, 1),
        ({"pr": {"threads": [thread(comment(), resolved=True)]}, "task": {"killed": "K."}}, 0),
    ],
)
def test_a_review_is_a_remark_where_no_fix_would_come_for_it(given, count):
    assert len(remarks.unheard(pr_case(**given))) == count


@pytest.mark.parametrize(
    ("body", "edits", "passed", "withheld"),
    [
        ("- [ ] a, b", [EDIT], True, False),
        ("", [EDIT], True, False),
        ("- [x] a", [EDIT], False, False),
        ("b", [Edit(MARIA, TASK.labelled_at - 1)], False, False),
        ("b", [Edit(STRANGER, NOW)], False, False),
        ("b", [Edit(STRANGER, NOW - 1), EDIT], False, True),
    ],
)
def test_an_edit_is_passed_on_unless_an_outsider_had_a_hand_in_it(body, edits, passed, withheld):
    given = {"issue": {"body": body, "edits": edits}, "task": {"spec": f"{TASK.spec}\n\n- [ ] a"}}
    action = decide(ready_case(auto_merge=True, **given)).action
    assert type(action) is (PassOn if passed else SayNotPassedOn if withheld else Merge)


def test_each_wording_is_heard_once_and_so_is_an_edit_that_is_taken_back():
    issue = {"body": "b", "edits": [EDIT], "comments": [said := comment("a")]}
    heard = [recorded(RemarkHeard(remark.id)) for remark in remarks.unheard(queued_case(issue=issue))]
    assert len(heard) == 2 and not remarks.unheard(queued_case(issue=issue, events=heard))
    again = {"edits": [EDIT, Edit(MARIA, NOW + 1)], "comments": [replace(said, body="c")]}
    assert len(remarks.unheard(queued_case(issue=again, events=heard))) == 2


@pytest.mark.parametrize(("body", "action"), [("LGTM", Merge), ("Rename it.", PassOn), ("/foundry stop", type(None))])
def test_only_a_courtesy_leaves_an_auto_merge_alone(body, action):
    assert type(decide(ready_case(auto_merge=True, pr={"comments": [comment(body)]})).action) is action


@pytest.mark.parametrize(
    ("case", "says"),
    [
        (ready_case(auto_merge=True, **WAITS), True),
        (ready_case(pr={"draft": True}, **WAITS), True),
        (queued_case(task={"killed": "Killed."}, **WAITS), True),
        (ready_case(waits={"open": ["shop-7"]}, **WAITS), True),
        (pr_case(waits={"open": ["shop-7"]}, **WAITS), False),
        (pr_case(**WAITS), False),
        (queued_case(runs=[live_run()], **WAITS), False),
        (ready_case(**WAITS | {"messages": [message("remark", run=1)]}), False),
        (ready_case(auto_merge=True, **WAITS | {"events": [*WAITS["events"], recorded(NotPassedOn("1"))]}), False),
    ],
)
def test_foundry_says_once_that_words_wait_when_the_next_move_is_a_persons(case, says):
    action = decide(case).action
    assert (action.number == 7 and "What maria wrote was not passed on" in action.text) if says else action is None


@pytest.mark.parametrize(
    ("said", "given", "due"),
    [
        (comment("/foundry merge"), {}, True),
        (comment("/foundry merge", STRANGER), {}, False),
        (comment("/foundry merge", created_at=TASK.labelled_at - 1), {}, False),
        (comment("/foundry merge"), {"task": {"listens_from": NOW + 1}}, False),
        (comment("/foundry merge", id="c"), {"events": [recorded(CommentAnswered("c"))]}, False),
        (said := comment("/foundry merge"), {"events": [recorded(comment_commands.receipt(said))]}, False),
        (comment("/foundry a"), {}, False),
        (comment("/foundry a"), {"task": {"pr": None}}, True),
        (comment("/foundry a"), {"task": {"state": State.ATTENTION}}, True),
        (
            said := comment("/foundry a"),
            {"task": {"state": State.ATTENTION}, "runs": [run(findings=[finding(id=remarks.finding_id(said))])]},
            False,
        ),
    ],
)
def test_a_command_is_due_once_and_an_instruction_only_where_no_fix_takes_it(said, given, due):
    assert bool(comment_commands.waiting(pr_case(issue={"comments": [said]}, **given))) is due


@pytest.mark.parametrize(
    ("words", "ago", "commit", "question"),
    [
        ("", 0, HEAD, "b"),
        ("", 10, HEAD, "b"),
        ("", 11, OLD_HEAD, "a"),
        ("", 21, "", ""),
        ("abc1234", 0, "abc1234", "b"),
    ],
)
def test_a_command_is_for_what_was_shown_when_it_was_written(words, ago, commit, question):
    events = [seen(OLD_HEAD, ago=20), recorded(ApprovalAsked("a", OLD_HEAD), 20)]
    events += [seen(HEAD, ago=10), recorded(ApprovalAsked("b", HEAD), 10)]
    said = comment(f"/foundry approve {words}", created_at=NOW - ago, edited_at=NOW)
    case = pr_case(assessed=False, events=events, pr={"comments": [said]})
    [command] = comment_commands.waiting(case)
    assert comment_commands.commit_seen(case, command) == commit
    assert comment_commands.approval_seen(case, command).as_data() == {"question": question, "commit": commit}


def test_only_peoples_comments_count_as_withheld():
    comments = [comment(), comment("a", ACTIONS), comment("a", STRANGER), comment("a", editor=STRANGER)]
    assert threads.withheld(pr_case(pr={"comments": comments}, reviews=[review(author=STRANGER)])) == 2


@pytest.mark.parametrize(
    ("task", "events", "closes"),
    [
        ({}, [TaskClosed(0)], True),
        ({}, [], False),
        ({}, [TaskClosed(0), PrClosed(0)], False),
        ({"nudges": 1}, [TaskClosed(0)], False),
        ({"pr": None}, [TaskClosed(0)], False),
    ],
)
def test_the_pr_of_a_task_that_a_person_closed_is_closed_once(task, events, closes):
    case = pr_case(task={"state": State.CLOSED, **task}, events=list(map(recorded, events)))
    assert decide(case).action == (ClosePr() if closes else None)


@pytest.mark.parametrize("text", [":thumbsdown:", ":x:", "🛑", "⚠️ @sam", "Thanks :confused:"])
def test_an_emoji_that_objects_is_no_courtesy(text):
    assert not asks_nothing(text)


@pytest.mark.parametrize(("edited_ago", "heard"), [(None, False), (5061, False), (5060, True)])
def test_a_note_that_is_edited_after_its_fix_began_is_passed_on(edited_ago, heard):
    # GitHub gives a comment that was never edited its own time of writing, which may be the fix's first second.
    edit = {"editor": MARIA, "edited_at": NOW - edited_ago} if edited_ago else {"edited_at": NOW - 5060}
    note = comment("Use cents.", created_at=NOW - 9000, **edit)
    fix = run(1, "fix", findings=[finding(id=remarks.finding_id(note))])
    assert bool(remarks.unheard(pr_case(pr={"threads": [thread(note)]}, runs=[fix]))) == heard


FOUND = comment("It rounds down.", ACTIONS)
ANSWER = comment("<!-- foundry:answer -->Declined.", by_viewer=True)
OBJECTION = comment("No, do mend it.")


@pytest.mark.parametrize(
    ("comments", "listens_from", "counts"),
    [
        ([FOUND, ANSWER, OBJECTION], 0, True),
        ([FOUND, ANSWER, OBJECTION], NOW + 1, False),
        ([FOUND, ANSWER, comment("No, do mend it.", STRANGER)], 0, False),
        ([FOUND, ANSWER, comment("Thanks")], 0, False),
        ([FOUND, OBJECTION], 0, False),
        ([comment(), ANSWER, OBJECTION], 0, False),
    ],
)
def test_a_reply_in_a_thread_that_foundry_resolved_is_a_request(comments, listens_from, counts):
    threads = [thread(*comments, resolved=True)]
    case = ready_case(auto_merge=True, pr={"threads": threads}, task={"listens_from": listens_from})
    assert (bool(case.feedback.people), decide(case).action == Merge(HEAD)) == (counts, not counts)


@pytest.mark.parametrize(
    ("body", "after", "author", "stopped"),
    [
        ("/foundry stop", 0, MARIA, True),
        ("/foundry close", 1, MARIA, True),
        ("/foundry stop", -1, MARIA, False),
        ("/foundry stop", 1, STRANGER, False),
        ("/foundry status", 1, MARIA, False),
    ],
)
def test_a_later_stop_takes_back_a_merge(body, after, author, stopped):
    case = ready_case(pr={"comments": [comment("/foundry merge"), comment(body, author, created_at=NOW + after)]})
    merge = next(comment_commands.written_in(case.snapshot))
    assert comment_commands.stopped_since(case, merge) == stopped


@pytest.mark.parametrize("flag", ["in_line", "waits_for_person"])
def test_passing_a_remark_on_leaves_the_task_as_it_is(flag):
    gates = decide(ready_case()).gates
    task = {"state": State.READY, "reason": "As it was.", "gates": gates, flag: True}
    case = ready_case(task=task, pr={"comments": [comment("Rename it.")]})
    decision = listening.pass_on_remarks(case)
    assert {name: getattr(decision, name) for name in task} == task
    assert decision.action == PassOn(tuple(remarks.unheard(case)), MessageKind.REMARK)


def test_word_of_waiting_remarks_says_how_to_send_them_and_that_nothing_merges():
    text = (
        "What maria wrote was not passed on to the agent, since no run is coming. "
        "To send it, comment `/foundry see above`. Until then Foundry merges nothing here by itself."
    )
    assert decide(ready_case(auto_merge=True, **WAITS)).action == SayNotPassedOn(NotPassedOn("1"), 7, text)
    assert decide(ready_case(auto_merge=True, messages=WAITS["messages"])).action is None


def test_word_of_a_withheld_edit_is_given_once_for_each_outsider_and_pinning():
    def word(outsider=STRANGER, **given):
        return decide(ready_case(issue={"body": "b", "edits": [Edit(outsider, NOW - 1), EDIT]}, **given)).action

    said, number, text = astuple(word())
    assert number == 1 and text.startswith("An edit of issue #1 was not passed on: ")
    events = [recorded(said)]
    assert word(events=events) is None
    assert word(events=events, task={"pinned_at": TASK.pinned_at + 1})
    assert word(replace(STRANGER, login="eve"), events=events)


@pytest.mark.parametrize(
    ("edits", "action"),
    [
        ([Edit(MARIA, TASK.labelled_at)], PassOn),
        ([Edit(MARIA, TASK.labelled_at), Edit(STRANGER, NOW)], SayNotPassedOn),
    ],
)
def test_an_edit_in_the_second_of_the_label_is_not_lost(edits, action):
    assert type(decide(ready_case(auto_merge=True, issue={"body": "b", "edits": edits})).action) is action


def test_a_comment_that_was_heard_is_not_taken_for_an_edit():
    case = ready_case(auto_merge=True, issue={"edits": [EDIT]}, events=[recorded(RemarkHeard("c"))])
    assert decide(case).action == Merge(HEAD)


def test_the_words_left_on_a_closed_pr_are_its_requests_and_its_own_remarks():
    pr = {"comments": [comment("Keep the rate."), comment("Thanks!")], "threads": [thread(comment("Use a table."))]}
    case = pr_case(pr=pr, issue={"comments": [comment("On the issue.")]}, reviews=[review(body="Wrong.")])
    number = case.pr.number
    assert listening.words_left_on_the_pr(case) == [
        f"maria commented on #{number}:\n\nKeep the rate.",
        f"maria (maintainer) wrote on PR #{number}, which was then closed:\n\nWrong.",
        f"maria (maintainer) wrote on app.py in PR #{number}, which was then closed:\n\nUse a table.",
    ]
