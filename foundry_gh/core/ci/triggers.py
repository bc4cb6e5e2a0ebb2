"""Which workflows GitHub starts for a PR's head, worked out from their triggers and filters."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from foundry_gh.core.snapshot import Trigger, Workflow

_SKIP = re.compile(r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true\s*\Z", re.MULTILINE)
_TOKEN = re.compile(r"(\*\*/|\*\*|\*)|(\[[A-Za-z0-9-]+\]|\\?.)([?+]?)", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


class Due(StrEnum):
    """Whether a workflow reports on a head, for one event."""

    MUST = "must"
    EARLIER = "earlier"
    """The PR changes its paths and the last commit does not, so it may have run only on an earlier push."""
    MAY = "may"
    """It depends on what git does not show, such as where a push began."""
    SKIPPED = "skipped"
    """It would, but for the commit's message."""
    FILTERED = "filtered"


class Expected(Struct, frozen=True):
    file: str
    name: str
    due: Due
    event: str = ""
    """If it is empty, a run for any event will do."""


class Head(Struct, frozen=True, kw_only=True):
    """What filters look at."""

    branch: str
    base: str
    message: str
    paths: Sequence[str]
    """What the whole PR changes."""
    renamed_from: Sequence[str] = ()
    last_paths: Sequence[str]
    """What its last commit changes."""
    pushed_to_open_pr: bool
    """If not, the PR may have been opened with this head."""


def expected(head: Head, workflows: dict[str, Sequence[Workflow]]) -> tuple[Expected, ...]:
    """Say what is due of each trigger. `workflows` holds, for each event, the versions that GitHub reads for it."""
    return tuple(
        Expected(workflow.file, workflow.name, _due(trigger, head), event)
        for event, versions in workflows.items()
        for workflow in versions
        for trigger in workflow.triggers
        if trigger.event == event
    )


def _due(trigger: Trigger, head: Head) -> Due:
    due = _due_on_push(trigger, head) if trigger.event == "push" else _due_on_pull_request(trigger, head)
    if due is not Due.FILTERED and trigger.event != "pull_request_target" and _SKIP.search(head.message):
        return Due.SKIPPED
    return due


def _due_on_push(trigger: Trigger, head: Head) -> Due:
    if trigger.only_tags or not _passes([head.branch], trigger.branches, trigger.branches_ignore):
        return Due.FILTERED
    # GitHub filters on what the push changed, which is anything from the last commit to the whole PR.
    last_passes = _paths_pass(trigger, head.last_paths)
    if _paths_pass(trigger, head.paths):
        return Due.MUST if last_passes else Due.EARLIER
    return Due.MAY if last_passes else Due.FILTERED


def _due_on_pull_request(trigger: Trigger, head: Head) -> Due:
    events = {"synchronize"} if head.pushed_to_open_pr else {"opened", "synchronize"}
    heard = events.intersection(trigger.types or events)
    if not heard or not _passes([head.base], trigger.branches, trigger.branches_ignore):
        return Due.FILTERED
    if heard == events and _paths_pass(trigger, head.paths):
        return Due.MUST
    return Due.MAY if _paths_pass(trigger, [*head.paths, *head.renamed_from]) else Due.FILTERED


def _paths_pass(trigger: Trigger, paths: Sequence[str]) -> bool:
    return _passes(paths, trigger.paths, trigger.paths_ignore)


def _passes(names: Sequence[str], wanted: Sequence[str], ignored: Sequence[str]) -> bool:
    if wanted:
        return any(matches(wanted, name) for name in names)
    return not ignored or not all(matches(ignored, name) for name in names)


def matches(patterns: Sequence[str], name: str) -> bool:
    """Whether a filter takes a branch or a path. The last pattern that fits decides, and one with `!` says no."""
    for pattern in reversed(patterns):
        if _compiled(pattern.removeprefix("!")).fullmatch(name):
            return not pattern.startswith("!")
    return False


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile("".join(_regex_parts(pattern)), re.DOTALL)
    except re.error:  # A range such as [z-a].
        return re.compile(re.escape(pattern))


def _regex_parts(pattern: str) -> Iterator[str]:
    """Unlike a shell's, GitHub's `?` and `+` repeat the character before them."""
    for wildcard, atom, repeat in _TOKEN.findall(pattern):
        if wildcard:
            yield _WILDCARDS[wildcard]
        else:
            is_class = len(atom) > 2
            yield (atom if is_class else re.escape(atom[-1])) + repeat
