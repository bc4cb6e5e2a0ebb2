import pytest

from foundry_gh.core.logs import failing_part

GAP = "\n[…]\n"
FAILURES = ["Traceback (", "FAIL a", "FAILED a", "FAILURES", "KeyError: a", "error[E1]", "error TS1", "error: a"]
FAILURES += ["panicked", "panic: a", "not ok 1", "✕ a", "● a"]
QUIET = [f"line {number}" for number in range(100)]
ENDING = "\n".join(QUIET[-60:])


def around(failure):
    return "\n".join([*QUIET[-12:], failure, *QUIET[:20]])


@pytest.mark.parametrize("line", FAILURES)
def test_a_failure_is_shown_with_its_surroundings_and_the_end_of_the_log(line):
    assert failing_part([*QUIET, line, *QUIET]) == around(line) + GAP + ENDING


@pytest.mark.parametrize("line", ["test_error passed", "0 failed", "FAILSAFE", "mirror: a"])
def test_a_passing_mention_is_no_failure(line):
    assert failing_part([line, *QUIET]) == ENDING


def test_of_many_failures_the_first_two_and_last_two_are_kept():
    log = [line for number in range(6) for line in (*QUIET, f"FAIL {number}")]
    assert failing_part([*log, *QUIET]).split(GAP) == [*(around(f"FAIL {n}") for n in (0, 1, 4, 5)), ENDING]


def test_a_failure_is_not_shown_twice():
    assert failing_part(["a", "FAIL", "b"]) == "a\nFAIL\nb"
    assert failing_part(["FAIL 1", "FAIL 2", *QUIET]) == "\n".join(["FAIL 1", "FAIL 2", *QUIET[:19]]) + GAP + ENDING


def test_what_follows_the_failed_step_is_left_out():
    assert failing_part([*QUIET, "##[error]Exit 1", "Cleaning up"]) == f"{ENDING}\n##[error]Exit 1"


def test_lines_lose_their_timestamps_and_colours():
    assert failing_part(["\ufeff2026-01-02T03:04:05.6Z   \x1b[31ma\x1b[0m \n"]) == "  a"


def test_long_lines_and_long_parts_are_cut():
    failure, ending = failing_part(["FAIL", *["a" * 201] * 90]).split(GAP)
    lines = "\n".join(["a" * 199 + "…"] * 60)
    assert (failure, ending) == (f"FAIL\n{lines}"[:2999] + "…", lines[-6000:])
