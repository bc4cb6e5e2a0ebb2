import re

import pytest
from markdown_it import MarkdownIt

from foundry_gh.core.text import (
    clip,
    counted,
    escape_for_commit,
    escape_for_github,
    listed,
    one_line,
    printable,
    redact,
)
from tests.rules.mixtures import mixtures

HIDDEN = "\x00\x08\x0b\r\x7f\x9f\xad\u034f\u200b\u202e\u2060\ud800\ufe0f\ufeff\U0001d173\U000e0fff"
TOKENS = [
    "ghs_" + "a_" * 15,
    "github_pat_" + "a" * 30,
    "sk-" + "a-" * 15,
    "AIza" + "a" * 35,
    "123456:AA" + "a" * 30,
]


@pytest.mark.parametrize("hidden", [*HIDDEN, "\x1b[1;31m", "\x1b]0;title\x07", "\x1b]8;;link\x1b\\"], ids=ascii)
def test_what_takes_no_room_on_a_screen_is_removed(hidden):
    assert printable(f"a{hidden}é\tX\r\n") == "aé\tX\n"


@pytest.mark.parametrize("word", ["close", "Closes", "closed", "fix", "FIXES", "fixed", "resolve", "resolved"])
def test_a_closing_keyword_closes_nothing(word):
    assert escape_for_github(f"{word} #1") == f"{word} issue #1"


@pytest.mark.parametrize("issue", [": **a/b#1", " \\#1", " &#35;1", " &num;1", " GH-1", " https://a.example/issues/1"])
def test_no_spelling_of_an_issue_closes_it(issue):
    assert escape_for_github(f"Fixes{issue}") == "Fixes" + issue.replace(" ", " issue ")


@pytest.mark.parametrize("at", ["@", "&#064;", "&#X40;", "&commat;"])
def test_no_spelling_of_a_mention_reaches_anyone(at):
    assert escape_for_github(f"{at}bob <!-- a") == "@\u2060bob <\u2060!-- a"


@pytest.mark.parametrize("text", ["prefix #1", "Fixes the cart, see #1", "a@b.example", "2 @ 3"])
def test_ordinary_text_is_not_escaped(text):
    assert escape_for_github(text) == text


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:3])
def test_a_token_is_masked_and_a_shorter_word_is_not(token):
    assert redact(f"a {token} b") == escape_for_github(f"a {token} b") == "a *** b"
    assert redact(token[:-1]) == token[:-1]


def test_given_secrets_are_masked():
    assert redact("one two one three", ["one", "two"]) == "*** *** *** three"


def test_text_is_cut_only_past_the_limit():
    assert (clip("abc", 3), clip("abcd", 3)) == ("abc", "ab…")
    assert (one_line(" a\u200b\n b "), one_line("a" * 201), one_line("abcd", 3)) == ("a b", "a" * 199 + "…", "ab…")


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("", ""),
        ("aa", "a"),
        ("ba", "b and a"),
        ("abcde", "a, b, c, d and e"),
        ("abcdef", "a, b, c, d and 2 more"),
    ],
)
def test_names_are_listed_once_each_and_at_most_five(names, text):
    assert listed(names) == text


def test_only_one_of_a_thing_is_singular():
    assert [counted(number, "run") for number in range(3)] == ["0 runs", "1 run", "2 runs"]


def test_no_mixture_of_text_mentions_closes_forges_or_steers_a_terminal():
    pieces = ["@", "&#64;", "bob", "Fixes", "closed", ":", " ", " " * 30, "_", "#1", "a/b", "<", "!--", "<!--"]
    for text in mixtures([*pieces, "\u200b", "\x1b", "[2J", "]0;", "\x07", "\x9b", "\r", "\n"], 5000):
        safe = escape_for_github(text)
        assert not re.search(r"(?<![A-Za-z0-9])(@|&#64;)\w|<!--|[\x1b\x07\x9b\r]", safe), text
        assert not re.search(r"(?<![A-Za-z0-9])(Fixes|closed)[_:\s]+(a/b)?#1", safe), text
        assert printable(printable(text)) == printable(text)


def test_a_token_is_masked_even_when_it_touches_other_text():
    token = "ghp_" + "a1" * 18
    assert token not in redact(f"x%3A{token} \\n{token} key_{token}")


@pytest.mark.parametrize(
    "word",
    [
        "\u0645\u06cc\u200c\u0631\u0648\u0645",
        "\u0915\u094d\u200d\u0937",
        "\u0d28\u0d4d\u200d",
        "👩🏽\u200d💻",
        "🏳\ufe0f\u200d🌈",
        "⚠\ufe0f",
        "1\ufe0f\u20e3",
        "葛\U000e0100",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
    ids=ascii,
)
def test_a_word_keeps_the_joiners_that_spell_it_and_no_more(word):
    assert printable(word) == escape_for_github(word) == escape_for_commit(word) == word
    assert len(printable(re.sub("([\u200c\u200d\ufe0f])", r"\1\1\1", word) + "\U000e0041")) <= len(word)


@pytest.mark.parametrize(
    "code",
    [
        "Run `npm i @types/node` or ``a ` @b``.",
        "```sh\nnpm i @types/node\n\n<!-- a -->\n```",
        "1. Run:\n   ~~~\n   @a\n   ~~~",
        "- Run:\n    ```\n    @a\n    ```",
        "See [a](b), <b>c</b> and `a | @b`",
        "a ` b\n\n`@a`",
        "| a |\n|---|\n| `@a` |",
    ],
)
def test_code_is_left_as_it_is(code):
    assert escape_for_github(f"{code}\n\n@bob") == f"{code}\n\n@\u2060bob"


def test_code_forges_no_marker_and_leaves_no_fence_open():
    assert escape_for_github("```\n<!-- foundry:spec -->") == "```\n<!--  foundry:spec -->\n```"


def test_whatever_is_left_as_code_is_code_to_a_markdown_parser():
    parser = MarkdownIt("commonmark").enable("table")
    pieces = ["`", "``", "```", "~~~", "\n", "\n", "\n\n", " ", "  ", "    ", "- ", "> ", "\\", "a", " @bob ", " @bob "]
    for text in mixtures([*pieces, "\n```\n", "<div>", "<a b='", "'>", "[a](", ")", "|", "\n-|-\n", "\t"], 5000):
        drawn = re.sub(r"<code.*?</code>", "", parser.render(escape_for_github(text)), flags=re.DOTALL)
        assert "@bob" not in drawn, text


@pytest.mark.parametrize(
    ("title", "escaped"),
    [
        ("Bump @types/node, for @bob.", "Bump `@types/node`, for `@bob`."),
        ("Bump `@types/node`", "Bump `@types/node`"),
        ("A ` for @bob", "A ` for `@ bob`"),
        ("fix: #2 [skip ci]", "fix: issue #2 (skip ci)"),
    ],
)
def test_a_title_gains_nothing_invisible(title, escaped):
    assert escape_for_commit(title) == escape_for_commit(escaped) == escaped
