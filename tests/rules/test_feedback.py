import pytest
from msgspec.structs import asdict, replace

from foundry_gh.core.feedback import ADVICE, Feedback, gather, objectors, same_point, unmet_requests
from foundry_gh.core.reviews import Reviewer
from foundry_gh.core.run import Answer, Finding, Screenshots
from foundry_gh.core.snapshot import Actor
from tests.rules.builder import (
    ACTIONS,
    MARIA,
    STRANGER,
    TASK,
    approved,
    blocking,
    comment,
    finding,
    minor,
    pr_case,
    review,
    run,
    thread,
)

APP = Actor("claude", bot=True)
MAJOR, SMALL, ADVISED = finding(), Finding("f2", "claude", minor()), finding(source="gemini")


def fix(*findings, declined=False, result=(), **fields):
    answers = [Answer(found.id, "", declined) for found in findings]
    return run(1, "fix", findings=findings, result={"answers": answers, **dict(result)}, **fields)


def sorted_into(feedback):
    return {name: list(findings) for name, findings in asdict(feedback).items() if findings}


def asked(**changes):
    return [found.point.text for found in gather(pr_case(**changes), []).people]


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (finding("G, f e d c b a!"), True),
        (finding("a b c d e f"), False),
        (finding("a b c d e f g h i j k l m n o"), False),
        (finding("a b c d e f g h i j", "codex"), False),
        (Finding("f1", "claude", blocking("a b c d e f g h i j", "b.py")), False),
    ],
)
def test_a_point_is_the_same_if_reviewer_file_and_seven_tenths_of_the_words_are(other, same):
    assert same_point(finding("a b c d e f g h i j"), other) is same


@pytest.mark.parametrize(
    ("word", "findings", "given", "expected"),
    [
        ("changes", [MAJOR, SMALL], {}, {"blocking": [MAJOR], "minor": [SMALL]}),
        ("changes", [MAJOR], {"runs": [fix(MAJOR)]}, {"blocking": [MAJOR]}),
        ("changes", [MAJOR], {"runs": [fix(MAJOR, declined=True)]}, {"disputed": [MAJOR]}),
        ("changes", [MAJOR], {"runs": [fix(MAJOR, declined=True)], "task": {"budget_from": 1}}, {"blocking": [MAJOR]}),
        ("changes", [MAJOR], {"events": [approved("findings")]}, {"minor": [MAJOR]}),
        ("changes", [SMALL], {}, {"blocking": [SMALL]}),
        ("changes", [SMALL], {"runs": [fix(MAJOR)]}, {"disputed": [SMALL]}),
        ("approve", [SMALL], {}, {"minor": [SMALL]}),
        ("approve", [SMALL], {"runs": [fix(SMALL, declined=True)]}, {}),
        ("changes", [ADVISED], {}, {"advice": [ADVISED]}),
        ("approve", [ADVISED], {}, {"minor": [ADVISED]}),
        ("changes", [ADVISED], {"runs": [fix(ADVISED)]}, {"minor": [ADVISED]}),
        ("changes", [ADVISED], {"runs": [fix(key=ADVICE)]}, {"minor": [ADVISED]}),
        ("changes", [ADVISED], {"runs": [fix()], "settings": {"max_review_fixes": 2}}, {"advice": [ADVISED]}),
        ("changes", [ADVISED], {"runs": [fix()], "settings": {"max_review_fixes": 1}}, {"minor": [ADVISED]}),
        ("changes", [ADVISED], {"runs": [fix(usd=1)], "settings": {"max_task_usd": 1}}, {"minor": [ADVISED]}),
    ],
)
def test_a_finding_is_worth_a_round_only_while_a_round_could_settle_it(word, findings, given, expected):
    reviewer = Reviewer(findings[0].source, word, tuple(findings))
    assert sorted_into(gather(pr_case(**given), [reviewer])) == expected


def test_a_fix_is_given_all_but_what_is_disputed():
    assert Feedback(("p",), ("b",), ("a",), ("d",), ("m",)).for_a_fix == ("p", "b", "a", "m")


@pytest.mark.parametrize(
    ("later", "standing"),
    [
        (review("COMMENTED"), 1),
        (review("CHANGES_REQUESTED"), 2),
        (review("APPROVED"), 0),
        (review("DISMISSED"), 0),
        (review("APPROVED", author=Actor("omar", can_write=True)), 1),
        (review("APPROVED", author=Actor("maria", bot=True)), 1),
        (review("CHANGES_REQUESTED", author=STRANGER), 1),
    ],
)
def test_a_request_for_changes_stands_until_its_author_withdraws_it(later, standing):
    reviews = [review(), later]
    comments = [each.comment for each in reviews[:standing]]
    assert objectors(pr_case(reviews=reviews)) == ({"maria": comments} if standing else {})


@pytest.mark.parametrize(
    ("said", "texts"),
    [
        (comment(" /Foundry  Do\nit.<!-- x -->"), ["Do\nit."]),
        (comment("/foundry " + "a" * 20_001), ["a" * 19_999 + "…"]),
        (comment("Try /foundry a"), []),
        (comment("/foundry "), []),
        (comment("/foundry a", STRANGER), []),
        (comment("/foundry a", editor=STRANGER), []),
    ],
)
def test_a_maintainers_command_is_heard_on_the_pr_or_the_issue(said, texts):
    assert asked(pr={"comments": [said]}, issue=None) == asked(issue={"comments": [said]}) == texts


@pytest.mark.parametrize(("after", "spec", "texts"), [(0, "/foundry a", []), (1, "/foundry a", ["a"]), (0, "", ["a"])])
def test_a_command_that_is_part_of_the_spec_is_not_given_again(after, spec, texts):
    said = comment("/foundry a", created_at=TASK.pinned_at + after)
    assert asked(issue={"comments": [said]}, task={"spec": spec}) == texts


@pytest.mark.parametrize(
    ("given", "texts"),
    [
        (review(body="a"), ["a"]),
        (review(body=" "), []),
        (review(body="a", editor=STRANGER), []),
        (review("APPROVED", "a"), []),
        (review("APPROVED", "/foundry a"), ["a"]),
    ],
)
def test_a_review_is_feedback_if_it_asks_for_something(given, texts):
    assert asked(reviews=[given]) == texts


@pytest.mark.parametrize(
    ("opener", "texts"),
    [
        (comment("a", MARIA), ["a", "Yes.\n\nIn reply to: a"]),
        (comment("a", APP), ["Yes.\n\nIn reply to: a"]),
        (comment("a", ACTIONS), ["Yes.\n\nIn reply to: a"]),
        (comment("a", STRANGER), ["Yes."]),
        (comment("a", APP, editor=STRANGER), ["Yes."]),
    ],
)
def test_a_reply_quotes_what_it_answers_only_if_that_is_trusted(opener, texts):
    assert asked(pr={"threads": [thread(opener, comment("Yes."))]}) == texts


@pytest.mark.parametrize(
    ("author", "kind", "expected"),
    [
        (MARIA, "people", Finding("", "maria (maintainer)", blocking("a", "app.py", 3), True, "T1")),
        (APP, "advice", Finding("", "claude (app)", minor("a", "app.py", 3), False, "T1")),
    ],
)
def test_an_open_thread_is_feedback_until_a_fix_has_been_given_it(author, kind, expected):
    ignored = [thread(comment(author=author), resolved=True), thread(comment(author=Actor("claude"))), thread()]
    pr = {"threads": [thread(comment("a", author)), *ignored]}
    feedback = gather(pr_case(pr=pr), [])
    [found] = feedback.for_a_fix
    assert (sorted_into(feedback), replace(found, id="")) == ({kind: [found]}, expected)
    assert gather(pr_case(pr=pr, runs=[fix(found)]), []).for_a_fix == ()
    assert gather(pr_case(pr={"threads": [thread(comment("a", author))]}, runs=[fix(found)]), []).for_a_fix


def test_a_comment_outside_a_thread_has_no_place():
    [found] = gather(pr_case(reviews=[review(body="a")]), []).people
    assert replace(found, id="") == Finding("", "maria (maintainer)", blocking("a"), by_person=True)


@pytest.mark.parametrize(
    ("result", "declined", "unmet"),
    [
        ({"commit": "c"}, False, False),
        ({"screenshots": Screenshots("c", ("a.png",))}, False, False),
        ({"commit": "c"}, True, True),
        ({}, False, True),
    ],
)
def test_a_persons_request_is_unmet_if_it_was_declined_or_nothing_changed(result, declined, unmet):
    request = finding(id="p", by_person=True)
    runs = [fix(request, MAJOR, declined=declined, result=result), fix()]
    assert unmet_requests(pr_case(runs=runs)) == ([request] if unmet else [])
