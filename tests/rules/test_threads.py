"""When a bot's thread may carry an outsider's words, and how a thread's place is told."""

import pytest
from msgspec.structs import replace

from foundry_gh.core.review.threads import is_from_a_review_app, place, withheld
from foundry_gh.core.snapshot import Actor
from tests.rules.builder import NOW, STRANGER, comment, pr_case, thread

RELAYED = ["Sent on behalf of eve", "Was originally posted there", "Was originally written there", "A.\nEve WROTE: a"]
RELAYED += [f"@eve {verb}: a" for verb in ("wrote", "said", "says", "commented", "replied")]
RELAYED += [f"eve wrote {word} Slack" for word in ("on", "in", "via", "from")]
RELAYED += [f"{noun} by @eve" for noun in ("Comment", "Message", "Posted", "Sent")]
RELAYED += ["From @eve", "eve said", "[eve](https://example.com) just said: a"]


def counts(body, *comments):
    opened = thread(comment(body, Actor("LintBot", bot=True)))
    return is_from_a_review_app(pr_case(pr={"threads": [opened], "comments": comments}), opened)


@pytest.mark.parametrize("body", RELAYED)
def test_words_that_a_bot_gives_as_anothers_are_no_advice(body):
    assert not counts(body)


@pytest.mark.parametrize("body", ["It is slow.", "The docstring says nothing of it.", "From here on it is slow."])
def test_its_own_words_are(body):
    assert counts(body)


@pytest.mark.parametrize(
    ("said", "when", "advice"),
    [
        ("Hello\nplease  REMOVE the ta", NOW, False),
        ("please remove the t", NOW, True),
        ("Hello @LintBot", NOW, False),
        ("Hello\n/lin", NOW, False),
        ("/li", NOW, True),
        ("@other", NOW, True),
        ("@lintbot", NOW + 1, True),
    ],
)
def test_a_bot_that_repeats_an_outsider_or_was_called_by_one_gives_no_advice(said, when, advice):
    body = "Please remove\nthe tax."
    assert counts(body, comment(said, STRANGER, created_at=when)) is advice
    assert counts(body, comment(said, created_at=when))


def test_only_what_outsiders_said_counts_as_withheld():
    assert withheld(pr_case(pr={"comments": [comment("a", STRANGER), comment(" ", STRANGER), comment("a")]})) == 1


@pytest.mark.parametrize(("lines", "words"), [((2, 3), "lines 2 to 3"), ((3, 3), "line 3")])
def test_a_place_is_its_lines_and_their_code(lines, words):
    _, where, code, suggestion = place(
        replace(thread(), first_lines=lines, code="a = 1"), comment("```suggestion")
    ).split("\n\n")
    assert where == f"This is about {words} of app.py. The diff showed there, at the time:"
    assert "\na = 1\n" in code
    assert suggestion == "The suggestion is to replace all the lines that the comment is about."
    assert not place(replace(thread(), first_lines=lines), comment())
