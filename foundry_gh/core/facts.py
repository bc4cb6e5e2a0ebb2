"""Everything that a rule may know about one task at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.dependencies import Waits
from foundry_gh.core.digest import digest
from foundry_gh.core.event_log import Event, EventLog, Payload
from foundry_gh.core.events import Approved, BaseMerged, FailureSteered, HeadSeen, Published, Pushed
from foundry_gh.core.history import History
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Finding, Message, MessageKind, Outcome, Purpose, Run
from foundry_gh.core.settings import Settings
from foundry_gh.core.snapshot import PullRequest, Repo, Snapshot
from foundry_gh.core.task import Origin, State, Task


class Cooldown(Struct, frozen=True):
    """A time in which no task uses an agent. At `until`, one run may try it."""

    cause: Outcome
    text: str
    until: float
    began: float
    times: int = 1


class Capacity(Struct, frozen=True):
    """What the other tasks, and the machine, leave for this one."""

    usable: tuple[str, ...]
    live: tuple[Run, ...] = ()
    cooldowns: dict[str, Cooldown] = {}
    usd_today: float = 0
    low_disk: bool = False
    halted: str = ""
    plan_spent: str = ""
    """The budget of the task's plan, if that is used up."""
    open_prs: int = 0
    """Of the repo's other tasks, those that have an unmerged PR, are building one, or have built work for one."""
    paused: str = ""
    """Why the repo is paused, unless this task may try it."""
    next_in_line: int | None = None
    """The oldest of the other PRs that are in line for the same base."""


@dataclass(frozen=True)
class Facts:
    task: Task
    runs: Sequence[Run]
    messages: Sequence[Message]
    events: EventLog
    snapshot: Snapshot
    repo: Repo
    policy: Policy
    policy_error: str
    settings: Settings
    capacity: Capacity
    waits: Waits
    now: float
    awake: float
    """Seconds that the machine has been awake. Deadlines use this, since laptops sleep."""
    repo_fingerprint: str = ""
    """Changes with the tip of the default branch, and so with `.foundry.yml`."""
    former_default: str = ""
    """The repo's default branch before the present one."""

    @cached_property
    def history(self) -> History:
        return History([self.with_steered_failures(run, heard=True) for run in self.runs], self.task.budget_from)

    def with_steered_failures(self, run: Run, *, heard: bool = False) -> Run:
        """The run, as if it had begun with the failures that were sent to it, or with those that it heard."""
        if run.request.purpose is not Purpose.FIX:
            return run
        steered = [event.payload(FailureSteered) for event in self.events.matching(FailureSteered, run=run.id)]
        taken = {message.id for message in self.messages if message.run == run.id}
        checks = [each.check for each in steered if not heard or each.message in taken]
        failures = tuple(dict.fromkeys([*run.request.failures, *checks]))
        return replace(run, request=replace(run.request, failures=failures)) if checks else run

    @property
    def pr(self) -> PullRequest:
        assert self.snapshot.pr, "only rules that follow `open_the_pr` may ask"
        return self.snapshot.pr

    @property
    def max_retries(self) -> int:
        return self.task.max_retries or self.settings.max_retries

    @property
    def steered(self) -> bool:
        return any(message.kind is MessageKind.STEER and message.run is None for message in self.messages)

    @property
    def base_version(self) -> str:
        """Changes with `.foundry.yml`, and with the base as far as GitHub has been asked about it."""
        return digest(self.repo_fingerprint, self.repo.policy_text, self.snapshot.pr and self.snapshot.pr.base_head)

    @property
    def despite_base(self) -> bool:
        """Whether a person has sent the task on since a failing base stopped it."""
        run = self.history.stopped_by_base
        if not run:
            return False
        return self.steered or run.id <= self.task.budget_from or (run.ended_awake or 0) < self.task.nudged_awake

    @property
    def waiting_state(self) -> State:
        """The task's state while it waits for something other than a person."""
        return State.REVIEWING if self.task.pr else State.QUEUED

    def command(self, verb: str) -> str:
        return f"foundry {verb} {self.task.id}"

    @cached_property
    def head_seen(self) -> HeadSeen | None:
        return self.events.find(HeadSeen, head=self.pr.head)

    @property
    def waited(self) -> float:
        """Seconds since the head was first seen, or a person last nudged."""
        return self.since(self.head_seen)

    def since(self, event: Event | Payload | None) -> float:
        """Seconds since that event, or since a person last nudged. Zero if it has not happened."""
        return self.awake - max(event.awake, self.task.nudged_awake) if event else 0

    @property
    def nudged(self) -> bool:
        return self.head_seen is not None and self.task.nudged_awake > self.head_seen.awake

    @property
    def waived(self) -> bool:
        """Whether a person has accepted this head with the findings that are left on it."""
        return bool(self._waivers)

    def waives(self, findings: Sequence[Finding]) -> bool:
        """Whether a person has accepted all of these. An approval that lists none covers its whole commit."""
        ids = {finding.id for finding in findings}
        return any(not waiver.items or ids <= set(waiver.items) for waiver in self._waivers)

    @cached_property
    def _waivers(self) -> list[Approved]:
        return [
            event.payload(Approved, what="findings", commit=head)
            for head in self.reviewed_heads
            for event in self.events.matching(Approved, what="findings", commit=head)
        ]

    @cached_property
    def reviewed_heads(self) -> tuple[str, ...]:
        """The head, then those whose reviews it keeps because Foundry only merged the base into them."""
        heads = [self.pr.head]
        while merge := self.events.find(BaseMerged, commit=heads[-1]):
            heads.append(merge.onto)
        return tuple(heads)

    @property
    def only_merged_the_base(self) -> bool:
        """Whether the head is Foundry's update of a commit whose round was over."""
        return len(self.reviewed_heads) > 1

    @cached_property
    def pushes(self) -> list[Pushed]:
        return [event.payload(Pushed) for event in self.events.matching(Pushed)]

    @property
    def branch_is_new(self) -> bool:
        """Whether the branch is Foundry's and has not been pushed, so that its name and its base may still change."""
        return not (self.task.pr or self.pushes or self.task.origin is Origin.PR)

    @property
    def head_is_old(self) -> bool:
        """Whether GitHub shows a commit that Foundry has since pushed over."""
        head = self.pr.head
        replaced = any(head in push.over for push in self.pushes)
        return replaced and head != self.pushes[-1].commit and Approved("reset", head) not in self.events

    @property
    def unpublished(self) -> Run | None:
        """The run whose commit holds all the work that is not on the remote."""
        for run in reversed(self.history.writers):
            if run.result and run.result.commit:
                return None if Published(run.id) in self.events else run
            if run.outcome is Outcome.NO_CHANGE or run.message:
                return None
        return None
