"""A task: one pinned spec, one branch, one PR."""

from enum import StrEnum

from msgspec import Struct

from foundry_gh.core.dependencies import NORMAL
from foundry_gh.core.gates import NO_GATES, Gates
from foundry_gh.core.plan import Acceptance
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.stored import STORED_NAMES


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    REVIEWING = "reviewing"
    READY = "ready"
    ATTENTION = "attention"
    MERGED = "merged"
    CLOSED = "closed"

    @property
    def open(self) -> bool:
        return self not in (State.MERGED, State.CLOSED)

    @property
    def label(self) -> str:
        return "needs you" if self is State.ATTENTION else self.value

    @property
    def phrase(self) -> str:
        """The words that follow a task's name in a sentence."""
        return {State.ATTENTION: self.label, State.REVIEWING: "is in review"}.get(self, f"is {self}")


BY_URGENCY = (State.ATTENTION, State.READY, State.RUNNING, State.REVIEWING, State.QUEUED, State.MERGED, State.CLOSED)


class Origin(StrEnum):
    LABEL = "label"
    SPAWN = "spawn"
    PR = "pr"


class ReadOnlyTask(StrEnum):
    """A task that reads and reports, and has no branch or PR."""

    DRAFT = "draft"
    GOAL = "goal"


class Refusal(Struct, frozen=True):
    """An action that failed, kept so that it is not tried again on every pass."""

    action: str
    """The action's digest."""
    text: str
    awake: float
    tries: int = 1
    passing: bool = False
    """It may yet pass by itself, as an outage does, so nobody is told."""


class Task(Struct, frozen=True, kw_only=True, rename=STORED_NAMES):
    id: str
    repo: str
    repo_id: str
    origin: Origin
    title: str
    spec: str
    branch: str
    base: str
    agent_model: AgentModel
    created_at: float
    pinned_at: float
    pinned_agent: bool = False
    given_base: str = ""
    """The base that the operator chose for this task."""
    issue_base: str = ""
    """The base that a label or the spec named when the spec was pinned."""
    own_words: str = ""
    """What the operator gave as a sentence or a file. The spec is this, then the issue."""
    spec_file: str = ""
    checkout: str = ""
    """The user's own checkout, if there is one. It is only ever read."""
    ref: str = ""
    """An id from outside, such as another tracker's, which its events carry."""
    topic: int | None = None
    """A Telegram topic that the operator chose. 0 asks for a new one, even with automatic topics off."""
    priority: int = NORMAL
    acceptance: Acceptance = Acceptance()
    max_retries: int | None = None
    tests_first: bool = False
    design_first: bool = False
    race: tuple[AgentModel, ...] = ()
    """The agents that the operator named to build it side by side."""
    read_only: ReadOnlyTask | None = None
    plan: str = ""
    plan_step: str = ""
    plan_digest: str = ""
    depends_on: tuple[str, ...] = ()
    """The ids of the tasks that must be merged first."""
    issue: int | None = None
    issue_id: str = ""
    labelled_at: float = 0
    """The labelling that has been acted on. A later one pins the spec again."""
    listens_from: float = 0
    """Comments from before this time were written to an earlier release or task, and are left alone."""
    pr: int | None = None
    pr_id: str = ""
    pr_url: str = ""
    head: str = ""
    state: State = State.QUEUED
    reason: str = "Waiting to start."
    gates: Gates = NO_GATES
    reviewers: Panel = Panel()
    waits_for_person: bool = False
    waits_its_turn: bool = False
    awaits_reply: bool = False
    """The agent has spoken last, so whatever a maintainer says next is a reply to it."""
    may_reopen: bool = False
    """It is closed and so is its PR, which is still watched in case someone reopens it."""
    ended_at: float | None = None
    merged_at: float | None = None
    """By GitHub's clock. `ended_at` is when a pass saw it."""
    budget_from: int = 0
    """Runs up to this id no longer count against the budgets."""
    in_line: bool = False
    """The task is next to merge or waiting to be, so younger PRs are not brought up to date before it."""
    refusal: Refusal | None = None
    nudges: int = 0
    nudged_awake: float = 0
    halted: str = ""
    killed: str = ""
    archived: bool = False
    comment_id: int | None = None
    reported: bool = False
    """Whether the status comment shows the present state, gates and reason."""
    status_refusal: Refusal | None = None
    """Apart from `refusal`, since a comment that cannot be written holds up no work."""
    version: int = 0

    @property
    def needs_you(self) -> bool:
        """Whether it waits for a person to do more than merge it. Every report asks this, and not the state."""
        return self.state is State.ATTENTION or (self.waits_for_person and not self.archived)

    @property
    def shown_state(self) -> State:
        return State.ATTENTION if self.needs_you else self.state

    @property
    def answered(self) -> bool:
        """It has ended with an answer, and a reply takes it up again."""
        return self.state is State.CLOSED and self.awaits_reply

    @property
    def listening(self) -> bool:
        """Whether what people say can still move it."""
        return self.state.open or self.answered
