"""The event log's records, and a typed payload for each thing that the rules or the channels must know of.

A payload's `KEY` is an idempotency key: a task has at most one event with it. That is how a rule knows what has been
done already. Keys and field names are stored, so they never change.
"""

from typing import Literal

from foundry_gh.core.ci.triggers import Expected
from foundry_gh.core.digest import digest
from foundry_gh.core.event_log import Payload
from foundry_gh.core.files.risk import Risk
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.run import Outcome
from foundry_gh.core.snapshot import Check


class Once(Payload, frozen=True):
    """A note that is written once under its name, and that nothing reads back."""

    KEY = "{name}"
    name: str


class CommandReceived(Once, frozen=True):
    """Named after the message that carried it, so that a command that is delivered twice is carried out once."""

    KIND = "command"


class CommandRefused(Once, frozen=True):
    KIND = "refused command"


class StateChanged(Payload, frozen=True):
    """The event's kind is the new state."""

    state: str = ""
    gates: str = ""
    head: str = ""
    cause: str = ""
    """Set when a person is told: a digest of why, so that they hear of each cause once."""
    reviewers: Panel = Panel()

    @property
    def kind(self) -> str:
        return self.state

    @property
    def key(self) -> str:
        return f"told:{self.cause}" if self.cause else ""


# Runs and agents


class RunStarted(Payload, frozen=True):
    KIND = "run started"
    run: int


class RunEnded(Payload, frozen=True):
    KIND = "run ended"
    run: int
    outcome: Outcome


class MessagePosted(Payload, frozen=True):
    """The event's text is the whole message that the run ended with."""

    KIND, KEY = "agent message", "message:{run}"
    run: int


class CooldownStarted(Payload, frozen=True):
    KIND = "agent resting"
    agent: str


class WorkerCooldownStarted(CooldownStarted, frozen=True):
    KEY = "resting:{host}:{agent}:{outcome}:{day}"
    host: str
    outcome: Outcome
    day: float


class CooldownEnded(Payload, frozen=True):
    KIND = "agent back"
    agent: str


class FailureLogsRead(Payload, frozen=True):
    KEY = "logs:{run}"
    run: int
    digest: str
    """Equal for two runs that were shown the same failure."""


class FailureSteered(Payload, frozen=True):
    """A check that failed during a fix has become this message to its agent."""

    KEY = "steered:{run}:{message}"
    run: int
    message: int
    check: Check


class ToldOfPush(Payload, frozen=True):
    """The live agent has been told that someone pushed this head."""

    KEY = "told:{head}"
    head: str


# What maintainers write on GitHub


class RemarkHeard(Payload, frozen=True):
    """A maintainer's comment, or edit of the issue, has become this message."""

    KIND, KEY = "comment", "remark:{remark}"
    remark: str
    author: str = ""
    number: int = 0
    """The issue or the PR where it stands."""
    message: int = 0


class NotPassedOn(Payload, frozen=True):
    KIND, KEY = "posted", "not-passed-on:{what}"
    what: str


class CommentObeyed(Payload, frozen=True):
    """The command in a comment has been carried out or refused. The text is the reply, if it gets one."""

    KEY = "obeyed:{comment}"
    comment: str
    refused: bool = False


class CommentAnswered(Payload, frozen=True):
    KIND, KEY = "posted", "answered:{comment}"
    comment: str


# Getting work onto the PR


class Pushed(Payload, frozen=True):
    KIND, KEY = "pushed", "pushed:{commit}"
    commit: str
    over: tuple[str, ...] = ()
    """The heads that it replaced."""


class Published(Payload, frozen=True):
    """The run's work is on the branch."""

    KIND, KEY = "published", "published:{run}"
    run: int


class Held(Payload, frozen=True):
    """The run's work is pushed only if a person approves it."""

    KIND, KEY = "held", "held:{run}"
    run: int
    paths: tuple[str, ...] = ()
    """The files that caused the hold."""


class BranchRewritten(Payload, frozen=True):
    KIND, KEY = "rewritten", "rewritten:{run}"
    run: int


class Collided(Payload, frozen=True):
    """The run's work conflicts with commits that were pushed while it ran."""

    KIND, KEY = "collided", "collided:{run}"
    run: int


class PrOpened(Payload, frozen=True):
    """Keyed by the task's version, since a task can have one PR after another."""

    KIND, KEY = "pr opened", "opened:{version}"
    version: int


class OpenedAsDraft(Payload, frozen=True):
    KEY = "draft:{pr}"
    pr: int


class MarkedReady(Payload, frozen=True):
    KEY = "undrafted:{pr}"
    pr: int


class NoPrFound(Payload, frozen=True):
    """GitHub was asked for a PR of the task's branch, and had none."""

    KEY = "sought:{nudges}"
    nudges: int


# Judging a head


class RiskAssessed(Payload, frozen=True):
    KIND = "head"
    head: str
    risk: Risk
    why: str
    interface: bool
    """The change touches a user interface."""
    base: str = ""
    """The tip of the base at the time."""


class HeadSeen(RiskAssessed, frozen=True):
    """The first assessment of a head. Its time starts every deadline for that head."""

    KEY = "seen:{head}"
    workflows: tuple[Expected, ...] | None = None
    """What is due of the repo's workflows, if their filters were read."""


class Reassessed(RiskAssessed, frozen=True):
    KEY = "reassessed:{head}:{base}"


class Targeted(Payload, frozen=True):
    KEY = "aimed:{head}"
    head: str
    base: str
    """The branch that the PR targeted when this head was assessed."""


class BaseMerged(Payload, frozen=True):
    KIND, KEY = "base merged", "base-merged:{commit}"
    commit: str
    onto: str
    """The head whose reviews the commit keeps."""


class BaseWasRed(Payload, frozen=True):
    KEY = "base-was-red:{head}"
    head: str
    checks: tuple[str, ...]
    base: str
    """The tip of the base at the time."""


class RerunRequested(Payload, frozen=True):
    KIND, KEY = "rerun", "rerun:{head}:{workflow_run}:{nudges}"
    head: str
    workflow_run: int
    nudges: int
    checks: tuple[int, ...] = ()
    """The ids of the checks that it replaces. Empty if GitHub refused."""
    errors: int = 0
    """For a reviewer, how many `error` verdicts it had posted, so that one more is seen as the answer."""


class CiRestarted(Payload, frozen=True):
    """Someone else started CI again. The key begins as a re-run's does, since both renew CI's deadline."""

    KEY = "rerun:{head}:{moment}"
    head: str
    moment: float


class WorkflowsDisabled(Payload, frozen=True):
    KEY = "disabled:{head}:{nudges}"
    head: str
    nudges: int
    files: tuple[str, ...]


class CancellationRead(Payload, frozen=True):
    KEY = "cancellation:{job}"
    job: int
    timeout: str
    """GitHub's words, if the job ran into its timeout."""


class Posted(Payload, frozen=True):
    """The run's review, or its answers and screenshots, are on the PR."""

    KIND, KEY = "posted", "posted:{run}"
    run: int


class Described(Payload, frozen=True):
    """The title and description that a fix asked for are on the PR."""

    KIND, KEY = "posted", "described:{run}"
    run: int
    pr: int = 0
    title: str = ""
    summary: str = ""
    """With `title`, what is now the agent's own, and so may be replaced by a later fix."""
    checks: tuple[str, ...] = ()
    """The `log_key` of each failed check that the edit alone is meant to mend."""


class AcceptanceShown(Payload, frozen=True):
    KIND, KEY = "posted", "acceptance:{digest}"
    digest: str
    """Of the section's text and the head."""


class ScreenshotsAsked(Payload, frozen=True):
    KIND, KEY = "posted", "screenshots-asked"


# Waiting and merging


class Approved(Payload, frozen=True):
    """An approval settles the one thing that the person was shown, for one commit."""

    KIND, KEY = "approve", "approved:{what}:{commit}"
    what: Literal["push", "reset", "untested", "checks", "findings", "base", "without", "plan"]
    commit: str
    """Two come before any commit: for "without" it is a digest of the dependencies, and for "plan" a run's id."""
    items: tuple[str, ...] = ()
    """Which ones it covers, where a commit can have several: the ids of findings, for example."""

    @property
    def key(self) -> str:
        return super().key + (f":{digest(sorted(self.items))}" if self.items else "")

    @property
    def sha(self) -> str:
        return "" if self.what in ("without", "plan") else self.commit

    @property
    def question(self) -> str:
        """The id by which a message, a page or a command names just this approval."""
        return self.question_of(self.key)

    @staticmethod
    def question_of(key: str) -> str:
        return f"{key.split(':')[1]}-{digest(key)[:6]}"


class ApprovalAsked(Payload, frozen=True):
    KEY = "asked:{question}"
    question: str
    commit: str


class AwaitsPerson(Payload, frozen=True):
    KEY = "person:{head}:{what}"
    head: str
    what: str


class ConflictChecked(Payload, frozen=True):
    """What git says of a conflict that GitHub reports between a head and a tip of its base."""

    KEY = "conflict:{head}:{base}"
    head: str
    base: str
    real: bool


class AwaitsGitHub(Payload, frozen=True):
    """Its time starts the deadline of a wait that can begin days after the head was seen."""

    KEY = "github:{head}:{what}"
    head: str
    what: str


class InMergeQueue(Payload, frozen=True):
    KIND, KEY = "enqueued", "queued:{head}"
    head: str


class Dequeued(Payload, frozen=True):
    KEY = "dequeued:{head}:{stay}"
    head: str
    stay: str


class Ejected(Payload, frozen=True):
    KEY = "ejected:{ejection}"
    ejection: str
    head: str
    """The commit that the merge queue dropped."""


class Merged(Payload, frozen=True):
    KIND, KEY = "merge", "merged"


class Killed(Payload, frozen=True):
    KIND = "kill"


class Respawned(Payload, frozen=True):
    KIND = "respawned"


class TaskClosed(Payload, frozen=True):
    """A person ended the task. Starting it again counts as a nudge, so each ending has a key of its own."""

    KIND, KEY = "close", "closed:{nudges}"
    nudges: int


class PrClosed(Payload, frozen=True):
    KEY = "pr-closed:{nudges}"
    nudges: int


class IssueDropped(Payload, frozen=True):
    KEY = "issue-dropped"


class RenameChecked(Payload, frozen=True):
    """The default branch has changed, and git was asked whether the old one was renamed. A nudge asks again."""

    KEY = "rename:{old}:{new}:{nudges}"
    old: str
    new: str
    nudges: int
    renamed: bool = False


class IssueClosed(Payload, frozen=True):
    KIND, KEY = "issue closed", "issue-closed"
