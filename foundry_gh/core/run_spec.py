"""What a run is told before it starts, and how it hears and reports while it works."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from foundry_gh.core.issue_context import IssueContext
from foundry_gh.core.plan import Acceptance
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import (
    LockedTests,
    Message,
    Outcome,
    Planning,
    Process,
    RunRequest,
    RunResult,
    Session,
    UnpushedSource,
    Usage,
)
from foundry_gh.core.snapshot import Check
from foundry_gh.core.stored import STORED_NAMES


class EarlierRun(Struct, frozen=True, rename=STORED_NAMES):
    """An earlier writing run, as later prompts tell of it."""

    request: RunRequest
    result: RunResult


class Exchange(Struct, frozen=True):
    """The message that a run ended with, and what people said to it."""

    outcome: Outcome
    message: str
    replies: tuple[str, ...]
    by_a_rival: bool = False
    """The run that is told is an entry in a race, and another agent wrote this."""


class Brief(Struct, frozen=True):
    """What a run is told beyond its spec. An ordinary issue has none of it."""

    goal: str = ""
    decisions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """The repo's notes that a person wrote or accepted."""
    design: str = ""
    acceptance: Acceptance = Acceptance()
    tests: LockedTests | None = None
    test_edits: str = ""
    unpushed_source: UnpushedSource | None = None
    since: str = ""
    """For the review of a whole plan, the commit that it began from."""
    planning: Planning | None = None
    exchanges: tuple[Exchange, ...] = ()
    withheld: int = 0
    """How many comments by outsiders the run is not shown."""


class RunSpec(Struct, frozen=True, kw_only=True, rename=STORED_NAMES):
    """All that a run needs to know. It holds no credential and no path."""

    id: int
    task_id: str
    request: RunRequest
    repo: str
    branch: str
    base: str
    policy: Policy
    title: str
    spec: str
    timeout: float
    default_branch: str = ""
    """Where the agents' instructions and the PR template are read. Empty means the base."""
    base_version: str = ""
    """Changes when the base or `.foundry.yml` does."""
    recheck_base: bool = False
    """An earlier run stopped at a check that fails on the base, so no agent starts until the base passes."""
    despite_base: bool = False
    """A person has sent the task on, perhaps because mending the base is its very job."""
    signed_commits: bool = False
    brief: Brief = Brief()
    issue: IssueContext | None = None
    pr_title: str = ""
    pr_description: str = ""
    """As they stand, less Foundry's own sections."""
    checks: tuple[Check, ...] = ()
    """For a review, what the repo's own CI has so far said of the commit."""
    instructions: tuple[str, ...] = ()
    """Every steer so far, and news not yet delivered."""
    logs: dict[str, str] = {}
    """The failing part of each failed check's log, by the check's name."""
    history: tuple[EarlierRun, ...] = ()
    carry: str = ""
    """The commit of an earlier run whose work has not been published."""
    session: Session | None = None
    reviewed: str = ""
    """The commit that this reviewer last judged."""
    activity: str = ""
    """The end of the task's transcript, for answering a question."""
    remote: bool = False
    """It is on a worker, where the task's worktree may be an old one."""

    @property
    def folder(self) -> str:
        return self.request.folder(self.task_id)


class TranscriptEntry(Struct, frozen=True):
    """A piece of the transcript."""

    kind: str
    """`prompt`, `agent`, `thought`, `tool`, `output`, `steer` or `foundry`."""
    text: str


class Working(Struct, frozen=True):
    """The model has answered, so its agent is signed in and within its limits."""


Progress = TranscriptEntry | Working | Usage | Session | Process
Emit = Callable[[Progress], None]


class Inbox(Protocol):
    """How a run hears from outside. Cheap enough to ask ten times a second, from any thread."""

    def pending(self) -> Sequence[Message]: ...

    def acknowledge(self, message: Message) -> None: ...

    def should_stop(self) -> bool: ...
