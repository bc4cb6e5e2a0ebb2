"""Which words make two findings one problem."""

import pytest

from foundry_gh.core.review.problems import merged
from foundry_gh.core.run import Finding
from foundry_gh.core.verdict import Point

FILLERS = "the and are but for has its not was any can this that with when from does into than then there which will"


def are_one(ours, theirs):
    findings = [Finding(name, name, Point(text, True)) for name, text in (("claude", ours), ("codex", theirs))]
    return len(merged(findings)) == 1


@pytest.mark.parametrize("word", [*FILLERS.split(), "should", "would", "instead", "use", "add", "The", "is"])
def test_a_filler_does_not_make_findings_alike(word):
    assert not are_one(f"cart total {word} wrong", f"cart total {word} slow")


@pytest.mark.parametrize("ours", ["round", "rounding", "rounded", "roundes", "rounde", "rounds", "ROUND"])
def test_a_third_word_in_common_does_in_any_form(ours):
    assert are_one(f"cart total {ours} wrong", "cart total round slow")


@pytest.mark.parametrize("word", ["7", "tax", "theme"])
def test_numbers_and_short_words_count(word):
    assert are_one(f"cart total {word} wrong", f"cart total {word} slow")


@pytest.mark.parametrize(("common", "length", "one"), [(4, 10, True), (4, 11, False), (2, 3, False)])
def test_two_fifths_of_the_shorter_finding_must_be_in_the_other(common, length, one):
    ours, theirs = range(length), range(length - common, 40)
    assert are_one(" ".join(map(str, ours)), " ".join(map(str, theirs))) is one
