"""What a task waits for, and where it stands in the queue."""

import re
from collections.abc import Iterable

from msgspec import Struct

from foundry_gh.core.snapshot import Issue
from foundry_gh.core.trust import is_maintainer, visible

NORMAL = 2
_PRIORITY = re.compile(r"(?:priority\W*)?p(\d)|priority\W*([a-z]+)|(urgent|critical)")
_RANKS = {"critical": 0, "urgent": 0, "high": 1, "medium": NORMAL, "normal": NORMAL, "low": 3}
_DEPENDS = re.compile(r"^[ \t>*_-]*depends[ \t]+on\b(.*)$", re.IGNORECASE | re.MULTILINE)
_REFERENCE = re.compile(
    r"(?:(?<![\w./-])([\w-]+/[\w.-]+))?#(\d{1,9})\b|https?://[^/\s]+/([\w-]+/[\w.-]+)/(?:issues|pull)/(\d{1,9})\b"
)
MOST_DEPENDENCIES = 50


class Waits(Struct, frozen=True):
    """Dependencies that are not merged, by name."""

    open: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    cycle: tuple[str, ...] = ()


def priority(labels: Iterable[str]) -> int:
    """Lower goes first: `P0` to `P9`, or `priority:` with critical, urgent, high, medium or low."""
    found = filter(None, map(_PRIORITY.fullmatch, labels))
    return min((int(m[1]) if m[1] else _RANKS.get(m[2] or m[3], NORMAL) for m in found), default=NORMAL)


def dependency_lines(spec: str, issue: Issue | None, pinned_at: float) -> str:
    """The `Depends on` lines of the spec, and any that a maintainer has since written into the issue."""
    edits = [edit for edit in issue.edits if edit.at >= int(pinned_at)] if issue else []
    later = visible(issue.body) if issue and edits and all(is_maintainer(edit.actor) for edit in edits) else ""
    return "\n".join(dict.fromkeys(found[0] for found in _DEPENDS.finditer(f"{spec}\n{later}")))


def named_dependencies(spec: str, repo: str) -> list[tuple[str, int]]:
    """The repo and number of each reference on a `Depends on` line."""
    references = (found for line in _DEPENDS.findall(spec) for found in _REFERENCE.finditer(line))
    return list(dict.fromkeys((m[1] or m[3] or repo, int(m[2] or m[4])) for m in references))[:MOST_DEPENDENCIES]
