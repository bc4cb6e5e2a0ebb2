import re

import pytest

from foundry_gh.core.text import clip, counted, escape_for_github, listed, one_line, printable, redact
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
    assert escape_for_github(f"{word} #1") == f"{word} (see) #1"


@pytest.mark.parametrize("issue", [": **a/b#1", " \\#1", " &#35;1", " &num;1", " GH-1", " https://a.example/issues/1"])
def test_no_spelling_of_an_issue_closes_it(issue):
    assert escape_for_github(f"Fixes{issue}") == f"Fixes (see){issue}"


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
