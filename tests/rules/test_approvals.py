import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.events import ApprovalAsked, Approved
from foundry_gh.core.people.approvals import in_words, is_meant
from tests.rules.builder import HEAD, OLD_HEAD, approval_of, blocking, queued_case, ready_case, recorded, verdicts

NOW_ASKED = Approved("findings", HEAD, ("f1", "f2"))
FEWER, UNTESTED = Approved("findings", HEAD, ("f1",)), Approved("untested", HEAD)


def asked(approval):
    return recorded(ApprovalAsked(approval.question, approval.sha))


def objected(events=(), **points):
    spent = {"max_review_fixes": 0, "max_retries": 1}
    return ready_case(reviews=verdicts(**points), settings=spent, events=events)


@pytest.mark.parametrize(
    ("question", "events", "meant"),
    [
        (NOW_ASKED.question, [asked(FEWER)], True),
        (NOW_ASKED.question.upper(), [], True),
        (FEWER.question, [], False),
        (UNTESTED.question, [], False),
        ("", [], False),
        (None, [asked(NOW_ASKED)], True),
        (None, [asked(FEWER), asked(NOW_ASKED)], False),
        (None, [asked(UNTESTED)], False),
        (None, [asked(UNTESTED), recorded(UNTESTED)], True),
        (None, [asked(Approved("untested", OLD_HEAD))], True),
    ],
)
def test_an_approval_counts_only_for_the_question_that_it_can_have_meant(question, events, meant):
    assert is_meant(ready_case(events=events), NOW_ASKED, question) is meant


@pytest.mark.parametrize(
    ("points", "state"),
    [
        ({"claude": blocking("Slow.")}, "ready"),
        ({"claude": blocking("It leaks the key.")}, "attention"),
        ({"claude": blocking("Slow."), "codex": blocking("Slow.")}, "attention"),
    ],
)
def test_an_approval_waives_only_the_findings_that_were_shown(points, state):
    approval = approval_of(decide(objected(claude=blocking("Slow."))))
    assert decide(objected([approval], **points)).state == state


def test_an_approval_is_put_in_words_and_a_digest_is_never_shown():
    assert in_words(decide(queued_case(waits={"dropped": ["#2"]})).approval) == "going on without #2"
    assert in_words(Approved("untested", HEAD)) == "going on with aaaaaaa untested"
    left = decide(objected(claude=blocking("Slow."))).approval
    assert in_words(left) == 'aaaaaaa with what is left on it: claude: "Slow."'


@pytest.mark.parametrize(
    ("what", "words"),
    [
        ("push", "pushing the held commit aaaaaaa"),
        ("reset", "going on from aaaaaaa, which the branch was set back to"),
        ("untested", "going on with aaaaaaa without a result from lint"),
        ("checks", "aaaaaaa although lint failed"),
        ("base", "aaaaaaa for the PR's new base"),
        ("plan", "the agent's plan"),
    ],
)
def test_each_kind_of_approval_says_what_it_allows(what, words):
    assert in_words(Approved(what, HEAD, text="lint")) == words
