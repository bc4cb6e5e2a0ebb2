import pytest

from foundry_gh.core.ci.logs import cause, failing_part, without_numbers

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


@pytest.mark.parametrize(
    ("before", "why", "after"),
    [
        ("> lint", "sh: 1: eslint: not found", "npm error Lifecycle script failed"),
        ("throw err;\n^", "Error: Cannot find module './x'", "  at run (node:vm:209:10)\nnpm error code 1"),
        ("npm error code ETARGET", "npm error notarget No matching version", "npm error A complete log is in x"),
        ("error: subprocess-exited-with-error", "ModuleNotFoundError: No module named 'x'", "note: not pip"),
        ("Looking in indexes", "ERROR: Could not find a version", "ERROR: No matching distribution"),
        ("Using Python", "error: No solution found\n  cause: there is no six==99", "hint: try again"),
        ("[INFO] BUILD FAILURE", "[ERROR] Plugin x could not be resolved", "a.BException: x\n at a.B.c (B.java:1)"),
        ("20 tests passed", "types/a.d.ts:9:8\n  ✖ 9:8 Cannot find name a", "b\nc\nd"),
        ("/shop/a.js", "3:1 error a is not defined no-undef", "b\nc\n✖ 1 problem"),
        ("✔ adds", "✘ [fail]: rounds", "a\nb\n1 test failed"),
        ("Resolving", "\u2009ERROR\u2009 Refusing to run pnpm@10", "a\nb\nc"),
        ("FAILURE: Build failed", "* What went wrong:\nTask x failed.\n> No JDK", "* Try:"),
        ("E   KeyError: 1", "FAILED test_a.py::test_b", "1 failed"),
        ("one", "two\nthree\nfour", "  at a.B.c (B.java:1)"),
    ],
)
def test_the_cause_is_the_most_telling_line(before, why, after):
    assert cause(f"{before}\n{why}\n{after}") == " ".join(why.split())


def test_two_runs_of_one_failure_differ_only_in_words_with_digits():
    assert without_numbers("failed at a1b2 in 30s") == "failed at  in "


@pytest.mark.parametrize("prefix", ["packages/cart test: ", "@shop/cart:test: "])
def test_the_cause_in_a_monorepo_is_the_packages_own(prefix):
    assert cause(f"{prefix} FAIL tax.test.ts\nERR_PNPM_RECURSIVE_RUN_FIRST_FAIL cart") == "FAIL tax.test.ts"
