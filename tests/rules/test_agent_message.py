import pytest

from foundry_gh.core.limits import GITHUB_BODY_CHARACTERS
from foundry_gh.core.posts.agent_message import as_comments, split, what_it_did
from tests.rules.builder import HEAD, run


@pytest.mark.parametrize(
    ("outcome", "head", "words"),
    [
        ("asked a question", "", "asks"),
        ("answered", "", "answers"),
        ("advised closing", "", "advises closing the issue"),
        ("advised closing", HEAD, "advises closing the PR"),
        ("wrote a plan", "", "proposes a plan"),
        ("changed nothing", "", "changed nothing, and says"),
    ],
)
def test_a_message_is_introduced_by_what_the_agent_did(outcome, head, words):
    assert what_it_did(run(outcome=outcome, head=head)) == f"codex {words}"


@pytest.mark.parametrize(
    ("outcome", "wanted"),
    [("wrote a plan", "with a go-ahead or with changes"), ("asked a question", "and the agent goes on from there")],
)
def test_a_comment_says_how_to_reply(outcome, wanted):
    ended = run(outcome=outcome, result={"message": "Blue?"})
    assert as_comments(ended) == [
        f"**{what_it_did(ended)}:** <sub>A maintainer can reply here, {wanted}.</sub>\n\nBlue?"
    ]


def test_a_long_message_is_posted_in_numbered_parts():
    ended = run(outcome="asked a question", result={"message": "x" * (GITHUB_BODY_CHARACTERS - 999)})
    first, second = as_comments(ended)
    assert "(part 1 of 2)" in first and "(part 2 of 2)" in second and second.endswith("\n\nx")


@pytest.mark.parametrize(
    "parts",
    [
        ["abcdefgh"],
        ["abcd\n", "e fgh\nij"],
        ["a\nbcd ", "efg hi"],
        ["a b\ncdef", "g"],
        ["abcd e\n", "fg"],
        ["abcd e ", "fg"],
    ],
)
def test_a_part_ends_after_the_last_line_or_word_in_its_second_half(parts):
    assert split("".join(parts), 8) == parts
