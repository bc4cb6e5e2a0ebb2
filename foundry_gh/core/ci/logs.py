"""Finding the part of a log that shows why it failed."""

import re
from collections import deque
from collections.abc import Iterable

from foundry_gh.core.text import clip, one_line, printable

BEFORE, AFTER, ENDING = 12, 20, 60
FIRST_AND_LAST = 2
MOST_CHARACTERS = 3000
MOST_LOGS = 10
"""How many failed checks' logs one run is shown."""

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ")
_STEP_FAILED = "##[error]"
# Case matters: passing tests are forever mentioning errors and failures in lower case.
_FAILURE = re.compile(
    r"Traceback \(|\bFAIL(?:ED|URES?)?\b|\wError:|\berror(?:\[| TS\d|:)|panic(?:ked|:)|\bnot ok |[✕✖✗●]"
)
_HINTS = re.compile(r"rror|FAIL|Traceback|panic|not ok|[✕✖✗●]")

# From the most telling kind of line to the least. A package manager wraps the real error in several of its own.
_CAUSES = tuple(
    map(
        re.compile,
        (
            r": (?:command )?not found$|^\S*(?:sh|env|make): .*(?:No such file or directory|Permission denied)$",
            r"^(?:FAILED |--- FAIL|FAIL |not ok |\[ERROR\] (?!COMPILATION|Failures|Errors|Tests run)\S)",
            r"^(?:E +|npm (?:error|ERR!) )?[\w.]*(?:Error|Exception)(?: \[\w+\])?: |fatal error: |ERR_PNPM_",
            r"^npm (?:error|ERR!) (?!code |path |errno |syscall |command |A complete log)\S",
            r"^\* What went wrong|^\xd7 |(?i:\b(?:error|fatal)(?:\[\w+\]| TS\d+)?:)|^(?:error|ERROR)\s|^\S+:\d+:\d+: ",
            r"^\S+\.\w+:\d+:\d+$|^\d+:\d+ +error |^[✕✖✗✘] ",
        ),
    )
)
_FRAME = re.compile(r'at \S.*(?:\)|:\d+)(?: \{)?$|File ".*", line \d|from \S+:\d+:in |[\^~]+$|\.\.\. \d+ more')
# In a monorepo, pnpm and Turborepo put the package and the script before each line of the script's output.
_PACKAGE_PREFIX = re.compile(r"^[\w@./-]+[ :](?:build|lint|test|typecheck): ")
_GOES_ON = ("cause:", "Caused by", "╰─▶", "├─▶", "> ", "✖ ")


def cause(output: str) -> str:
    """The line of a failed command's output that best says why, or else its last lines. Never a stack frame."""
    stripped = (_PACKAGE_PREFIX.sub("", line[:1000]).strip() for line in printable(output).splitlines())
    lines = [line for line in stripped if line and not _FRAME.match(line)]
    for pattern in _CAUSES:
        for number, line in enumerate(lines):
            if pattern.search(line):
                following = lines[number + 1 : number + 3]
                explained = following if line.endswith(":") else [f for f in following if f.startswith(_GOES_ON)]
                return one_line(" ".join([line, *explained]), 240)
    return one_line(" ".join(lines[-3:])[-240:], 240)


def without_numbers(log: str) -> str:
    """Timings, line numbers and hashes change from one run of the same failure to the next."""
    return re.sub(r"\w+", lambda word: "" if re.search(r"\d", word[0]) else word[0], log)


def failing_part(lines: Iterable[str]) -> str:
    """The first and last failures with their surroundings, and the end of the step that failed. Memory is bounded."""
    recent: deque[str] = deque(maxlen=ENDING)
    first: list[list[str]] = []
    last: deque[list[str]] = deque(maxlen=FIRST_AND_LAST)
    ending: list[str] = []
    window: list[str] = []
    wanted = 0
    for line in lines:
        if wanted:
            window.append(line)
            wanted -= 1
        if _HINTS.search(line):
            if _STEP_FAILED in line:
                # What follows the failed step is the runner tidying up.
                ending = [*recent, line]
            elif not wanted and _FAILURE.search(line):
                window, wanted = [*list(recent)[-BEFORE:], line], AFTER
                (first if len(first) < FIRST_AND_LAST else last).append(window)
        recent.append(line)
    ending = ending or list(recent)
    parts = [clip(_tidy(part), MOST_CHARACTERS) for part in (*first, *last) if not set(part) <= set(ending)]
    return "\n[…]\n".join([*parts, _tidy(ending)[-2 * MOST_CHARACTERS :]])


def _tidy(lines: list[str]) -> str:
    return "\n".join(clip(printable(_TIMESTAMP.sub("", line)).rstrip(), 200) for line in lines)
