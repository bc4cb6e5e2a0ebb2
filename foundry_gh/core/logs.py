"""Finding the part of a CI log that shows why it failed."""

import re
from collections import deque
from collections.abc import Iterable

from foundry_gh.core.text import clip, printable

BEFORE, AFTER, ENDING = 12, 20, 60
FIRST_AND_LAST = 2
MOST_CHARACTERS = 3000

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ")
_STEP_FAILED = "##[error]"
# Case matters: passing tests are forever mentioning errors and failures in lower case.
_FAILURE = re.compile(
    r"Traceback \(|\bFAIL(?:ED|URES?)?\b|\wError:|\berror(?:\[| TS\d|:)|panic(?:ked|:)|\bnot ok |[✕✖✗●]"
)
_HINTS = re.compile(r"rror|FAIL|Traceback|panic|not ok|[✕✖✗●]")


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
