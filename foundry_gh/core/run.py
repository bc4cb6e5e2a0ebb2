"""A run: one agent process for a task, from the request that starts it to its result."""

from enum import StrEnum

from msgspec import Struct

from foundry_gh.core.network import BlockedHost
from foundry_gh.core.notes import ProposedNote
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.snapshot import Check
from foundry_gh.core.stored import STORED_NAMES
from foundry_gh.core.verdict import ERROR, Point, Verdict


class Purpose(StrEnum):
    """In the order in which free slots are given out."""

    ASK = "ask"
    REVIEW = "review"
    JUDGE = "judge"
    FIX = "fix"
    DESIGN = "design"
    BUILD = "build"

    @property
    def writes(self) -> bool:
        return self in (Purpose.BUILD, Purpose.FIX)

    @property
    def reviews(self) -> bool:
        return self in (Purpose.REVIEW, Purpose.JUDGE)


class Stage(StrEnum):
    """A run that prepares for the build, rather than being it."""

    PLAN = "plan"
    DESIGN = "design"
    TESTS = "tests"


class Planning(StrEnum):
    """How far the plan of a `plan-first` task has come."""

    WANTED = "wanted"
    POSTED = "posted"
    """The agent judges whether a reply is a go-ahead."""
    APPROVED = "approved"


class Outcome(StrEnum):
    DONE = "done"
    NO_CHANGE = "changed nothing"
    ASKED = "asked a question"
    ANSWERED = "answered"
    ADVISED = "advised closing"
    PLANNED = "wrote a plan"
    CRASHED = "crashed"
    TIMED_OUT = "timed out"
    STALLED = "stalled"
    CONTEXT_FULL = "context full"
    CHECKS_FAILED = "checks failed"
    """The repo's own checks or hooks still fail, or conflict markers remain, after the agent's tries."""
    OVER_CAP = "over its cap"
    """It took more memory, processes or disk than the settings allow."""
    USAGE_LIMIT = "usage limit"
    SIGNED_OUT = "signed out"
    OUTAGE = "provider outage"
    STOPPED = "stopped"
    UNREACHABLE = "remote unreachable"
    BLOCKED = "blocked"
    """Something that only a person can mend, such as a missing sandbox or an unusable signing key."""

    @property
    def needs_cooldown(self) -> bool:
        return self in (Outcome.USAGE_LIMIT, Outcome.SIGNED_OUT, Outcome.OUTAGE)

    @property
    def blameless(self) -> bool:
        """Not the task's fault, so it spends no attempt."""
        return self.needs_cooldown or self in (Outcome.STOPPED, Outcome.UNREACHABLE, Outcome.BLOCKED)


class Finding(Struct, frozen=True):
    """A point to be answered, with who made it."""

    id: str
    source: str
    """A reviewer's name, or the login of a person or of a vendor's app."""
    point: Point
    by_person: bool = False
    thread_id: str = ""


class Answer(Struct, frozen=True):
    id: str
    reply: str
    declined: bool = False


class RunRequest(Struct, frozen=True, rename=STORED_NAMES):
    """What a rule asked for. A failed run's request is given again."""

    purpose: Purpose
    agent_model: AgentModel
    head: str = ""
    """The commit to review, or the one whose feedback is being fixed."""
    key: str = ""
    attempt: int = 0
    escalation_level: int = 0
    """How far up the escalation ladder the task is."""
    reviewer: str = ""
    findings: tuple[Finding, ...] = ()
    failures: tuple[Check, ...] = ()
    merge_base: bool = False
    question: str = ""
    stage: Stage | None = None
    entry: str = ""
    """In a race, the entry that the run builds or is asked about."""
    entries: tuple[str, ...] = ()
    """The commits that a judge compares, in the order in which it sees them."""

    def folder(self, task_id: str) -> str:
        """Name the worktree, the home and the agent's state. Each entry of a race has its own."""
        return f"{task_id}.{self.entry}" if self.entry else task_id


class Usage(Struct, frozen=True):
    """This run's alone, also in a resumed session. A cost that nobody reported is None."""

    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None
    notional: bool = False
    """The agent ran on a subscription, so `usd` is what a key would have paid, and is on no bill."""


class Session(Struct, frozen=True):
    """An agent's own conversation, which a later run may take up."""

    id: str
    usd: float = 0
    """Claude reports a total for the session, which goes on growing after a load."""
    told: tuple[str, ...] = ()
    """Digests of the parts of its last prompt. Empty unless that turn ended well, as an agent may forget another."""


class Screenshots(Struct, frozen=True):
    commit: str
    """A commit of the images alone, so that they never enter the diff."""
    names: tuple[str, ...]


class LockedTests(Struct, frozen=True):
    """Tests that were seen to fail before the code was written."""

    commit: str
    paths: tuple[str, ...]
    command: str


class UnpushedSource(Struct, frozen=True):
    """Source that the agent wrote and that git ignores, or that lies inside a submodule."""

    commit: str
    """A commit of those files alone."""
    paths: tuple[str, ...]
    """The first few."""
    count: int


class BaseFailure(Struct, frozen=True):
    """The repo's setup, a check or a hook fails on the base too, so no agent is to blame."""

    version: str
    """The spec's `base_version`."""
    recheck: bool = False
    """Whether only an agent's turn brought it to light. The next run then tries the base before it pays for one."""


class DiffSize(Struct, frozen=True):
    files: int = 0
    added: int = 0
    removed: int = 0


class RunResult(Struct, frozen=True):
    outcome: Outcome
    error: str = ""
    resets_at: float | None = None
    start: str = ""
    """The commit that the run began from: the remote branch, or the base if there was none."""
    on_remote: bool = False
    """Whether `start` was the remote branch."""
    commit: str = ""
    """All unpublished work as one commit on `start`. Unless the run is done, it is only ever carried on from."""
    title: str = ""
    summary: str = ""
    """The PR's description for a build, what changed for a fix, and the reply to a question."""
    answers: tuple[Answer, ...] = ()
    pr_title: str = ""
    pr_description: str = ""
    """What a fix wants the PR to say from now on. Either is empty if it is to stay."""
    verdict: Verdict | None = None
    screenshots: Screenshots | None = None
    decisions: tuple[str, ...] = ()
    proposals: tuple[ProposedNote, ...] = ()
    """Both go into the repo's notes when the run ends."""
    tests: LockedTests | None = None
    test_edits: str = ""
    """How the locked tests differ in `commit`, as a diff."""
    base_failure: BaseFailure | None = None
    unpushed_source: UnpushedSource | None = None
    blocked_hosts: tuple[BlockedHost, ...] = ()
    message: str = ""
    """The agent's question, answer, advice or plan, or why it changed nothing. People get all of it."""
    size: DiffSize = DiffSize()
    """Measured only for an entry of a race."""

    @property
    def awaits_reply(self) -> bool:
        """The run neither did the work nor failed, and the next move is a person's."""
        return bool(self.message) and not self.completed

    @property
    def describes(self) -> bool:
        return bool(self.pr_title or self.pr_description)

    @property
    def completed(self) -> bool:
        """A run may rightly change nothing, but only if the branch already holds work."""
        return self.outcome is Outcome.DONE or (self.outcome is Outcome.NO_CHANGE and self.on_remote)


class Process(Struct, frozen=True):
    """Ids are reused, so one is only ever believed together with its start time."""

    pid: int
    started: float


class RemoteState(Struct, frozen=True):
    """What the controller knows of a run that is on another machine, or waiting for one."""

    host: str = ""
    waiting: str = ""
    """Why nothing is heard from it now."""
    seconds: float = 0
    """By the worker's clock, which leaves out the wait for a worker and goes on while the controller sleeps."""
    heard: int = 0
    """How much of its workflow's history has been dealt with."""
    work: RunResult = RunResult(Outcome.STOPPED)
    """The last that came home."""


class Taken(Struct, frozen=True):
    """Why an entry of a race became the task's work."""

    entry: int
    """The entry's run."""
    reason: str
    won: bool = True
    """False if no entry passed the checks."""


class Run(Struct, frozen=True, kw_only=True, rename=STORED_NAMES):
    id: int
    task: str
    request: RunRequest
    started_at: float
    started_awake: float
    ended_at: float | None = None
    ended_awake: float | None = None
    result: RunResult | None = None
    usage: Usage = Usage()
    session: Session | None = None
    runner: Process | None = None
    groups: tuple[Process, ...] = ()
    """The leaders of the process groups that it started."""
    stopping: bool = False
    remote: RemoteState | None = None
    heard: int = 0
    """The last message that an entry of a race was given. Messages stay pending until one entry is taken."""
    taken: Taken | None = None
    """Set if no agent ran, and the result is an entry's."""

    @property
    def host(self) -> str:
        return self.remote.host if self.remote else ""

    @property
    def live(self) -> bool:
        return self.result is None

    @property
    def outcome(self) -> Outcome | None:
        return self.result.outcome if self.result else None

    @property
    def message(self) -> str:
        return self.result.message if self.result else ""

    @property
    def verdict(self) -> Verdict | None:
        """A review's, if it gave a valid one."""
        verdict = self.result.verdict if self.result else None
        return verdict if verdict and verdict.verdict != ERROR else None

    @property
    def declined(self) -> list[Finding]:
        """The findings that a fix was given and turned down."""
        ids = {answer.id for answer in self.result.answers if answer.declined} if self.result else set()
        return [finding for finding in self.request.findings if finding.id in ids]

    def seconds(self, awake: float) -> float:
        if self.remote:
            return self.remote.seconds
        return (awake if self.ended_awake is None else self.ended_awake) - self.started_awake


class MessageKind(StrEnum):
    STEER = "steer"
    NEWS = "note"
    """News for the agent, which starts no run."""
    NUDGE = "nudge"
    """Breaks off whatever a live agent is waiting for."""
    REMARK = "remark"
    """What a maintainer said in passing. It holds as a steer does, but starts no run."""
    FAILURE = "failure"
    """The log of a check that failed during a fix. It interrupts that run, and is of no use to a later one."""

    @property
    def lasts(self) -> bool:
        """Whether every later run is told it too."""
        return self in (MessageKind.STEER, MessageKind.REMARK)


class Message(Struct, frozen=True):
    id: int
    task: str
    kind: MessageKind
    text: str
    run: int | None = None
    """The run that acknowledged it."""
