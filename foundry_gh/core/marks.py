"""The keys of the events by which rules know what has been done, and what came of it."""

import hashlib
from typing import Literal

OPENED, PUSHED, QUEUED = "opened:", "pushed:", "queued:"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def seen(head: str) -> str:
    """Its time starts every deadline for that head. Data: `risk`, `why`, `interface`, `base`."""
    return f"seen:{head}"


def reassessed(head: str, base_head: str) -> str:
    """Data: as for `seen`."""
    return f"reassessed:{head}:{base_head}"


def aimed(head: str) -> str:
    """Data: `base`, the branch that the PR targeted when that head was assessed."""
    return f"aimed:{head}"


def pushed(commit: str) -> str:
    """Data: `commit`, and `over`, the heads that it replaced."""
    return f"{PUSHED}{commit}"


def published(run_id: int) -> str:
    return f"published:{run_id}"


def opened(version: int) -> str:
    """By the task's version, since a PR that was closed and reopened can be taken up twice."""
    return f"{OPENED}{version}"


def held(run_id: int) -> str:
    return f"held:{run_id}"


def rewritten(run_id: int) -> str:
    return f"rewritten:{run_id}"


def collided(run_id: int) -> str:
    return f"collided:{run_id}"


def approved(what: Literal["push", "reset", "untested", "findings", "base", "without"], commit: str) -> str:
    """Each approval settles the one thing that the person was shown, for one commit."""
    return f"approved:{what}:{commit}"


def commit_in(approval: str) -> str:
    """What a key from `approved` is for. Empty if the key is."""
    return approval.rpartition(":")[2]


def base_merged(commit: str) -> str:
    """Data: `onto`, the head whose reviews it keeps."""
    return f"base-merged:{commit}"


def base_was_red(head: str) -> str:
    """Data: `checks`, their names, and `base`, its tip then."""
    return f"base-was-red:{head}"


def rerun(head: str, run_id: int, nudges: int) -> str:
    """Data: `checks`, the ids that it was to replace, which is empty if GitHub refused, and `errors`."""
    return f"{ci_restarted(head)}{run_id}:{nudges}"


def ci_restarted(head: str) -> str:
    """Begins the key of each re-run on that head, whoever asked for it."""
    return f"rerun:{head}:"


def failure_logs(run_id: int) -> str:
    """Data: `digest`, which is equal for two runs that were shown the same failure."""
    return f"logs:{run_id}"


def posted(run_id: int) -> str:
    """The run's review, or its answers and screenshots, are on the PR."""
    return f"posted:{run_id}"


def awaits_person(head: str, reason: str) -> str:
    return f"person:{digest(head, reason)}"


def awaits_github(head: str, what: str) -> str:
    """Its time starts the deadline of a wait that can begin days after the head was seen."""
    return f"github:{digest(head, what)}"


def queued(head: str) -> str:
    return f"{QUEUED}{head}"


def ejected(ejection_id: str) -> str:
    """Data: `head`, the commit that the merge queue dropped."""
    return f"ejected:{ejection_id}"


def merged() -> str:
    return "merged"


def issue_closed() -> str:
    return "issue-closed"


def screenshots_asked() -> str:
    return "screenshots-asked"


def sought(nudges: int) -> str:
    """GitHub was asked for a PR of the task's branch, and had none."""
    return f"sought:{nudges}"


def told_of_push(head: str) -> str:
    return f"told:{head}"


def acceptance_shown(section: str, head: str) -> str:
    return f"acceptance:{digest(section, head)}"
