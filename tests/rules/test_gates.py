import pytest

from foundry_gh.core.gates import ALL_GATES, NO_GATES, Gate, Gates


@pytest.mark.parametrize(
    ("text", "blocking_reviews", "ci_and_reviews"),
    [
        ("CRKGS", True, True),
        ("CRKG.", True, True),
        (".RKGS", True, False),
        ("CRK.S", True, False),
        ("C.KGS", False, False),
        ("CR.GS", False, False),
    ],
)
def test_gates_are_read_from_their_letters_and_print_the_same(text, blocking_reviews, ci_and_reviews):
    gates = Gates.parse(text)
    assert (str(gates), gates.blocking_reviews_passed, gates.ci_and_reviews_passed) == (
        text,
        blocking_reviews,
        ci_and_reviews,
    )


def test_gates_are_equal_when_the_same_ones_are_passed():
    assert len({NO_GATES, Gates.parse("....."), ALL_GATES, Gates.parse("CRKGS")}) == 2
    assert ALL_GATES != "CRKGS"
    assert [gate.label for gate in Gate] == ["CI", "Claude", "Codex", "Gemini", "In sync"]
