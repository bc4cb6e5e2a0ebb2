"""One example of each kind of line that a failed command prints."""

import pytest

from foundry_gh.core.ci.logs import cause

TELLING = [
    *("zsh: x: command not found", "sh: 1: x: not found", "env: node: No such file or directory"),
    *("/bin/bash: ./x: Permission denied", "make: cc: No such file or directory"),
    *("FAILED a", "--- FAIL: TestA", "FAIL a", "not ok 1", "[ERROR] A.java is missing"),
    *("E   KeyError: 1", "npm error TypeError: a", "npm ERR! TypeError: a", "a.BException: a", "Error [E_X]: a"),
    *("a.c fatal error: a", "ERR_PNPM_FETCH", "npm error a", "npm ERR! a", "* What went wrong", "\xd7 No solution"),
    *("a Fatal: b", "a error[E1]: b", "a error TS1: b", "a ERROR: b", "error a", "ERROR a", "a.go:1:2: b"),
    *("a.ts:1:2", "1:2 error a", "✕ a", "✖ a", "✗ a", "✘ a"),
]
NOISE = [f"[ERROR] {words}" for words in ("COMPILATION failed", "Failures", "Errors", "Tests run 3")]
NOISE += [f"npm ERR! {words} a" for words in ("code", "path", "errno", "syscall", "command", "A complete log")]
FRAMES = ["at a (b.js)", "at b.js:1", "at a (b.js) {", 'File "a.py", line 1', "from a.rb:1:in b", "~~^^", "... 3 more"]


@pytest.mark.parametrize("line", TELLING)
def test_a_telling_line_is_the_cause(line):
    assert cause(f"a\n{line}\nb\nc\nd") == " ".join(line.split())


@pytest.mark.parametrize("line", NOISE)
def test_a_tools_own_summary_is_not(line):
    assert cause(f"{line}\nb\nc\nd") == "b c d"


@pytest.mark.parametrize("line", FRAMES)
def test_a_stack_frame_is_left_out(line):
    assert cause(f"a\n  {line}\nb") == "a b"


@pytest.mark.parametrize(
    ("lesser", "greater"),
    [
        ("npm error a", "npm error TypeError: a"),
        ("npm ERR! a", "npm ERR! TypeError: a"),
        ("error: a", "fatal error: b"),
    ],
)
def test_the_real_error_beats_its_wrapper(lesser, greater):
    assert cause(f"{lesser}\n{greater}") == greater


@pytest.mark.parametrize("script", ["build", "lint", "test", "typecheck"])
def test_a_package_and_its_script_are_left_out(script):
    assert cause(f"web:{script}: a") == "a"


@pytest.mark.parametrize("more", ["cause: b", "Caused by b", "╰─▶ b", "├─▶ b", "> b", "✖ b"])
def test_up_to_two_lines_that_explain_the_cause_come_with_it(more):
    assert cause("\n".join(["FAIL a", more, more, more])) == f"FAIL a {more} {more}"


def test_a_long_cause_keeps_its_beginning_and_a_long_ending_its_end():
    assert cause("FAIL " + "a" * 300) == "FAIL " + "a" * 234 + "…"
    assert cause("b" + "a" * 240) == "a" * 240
