"""Everything that a rule may know about one task at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from foundry_gh.core import marks
from foundry_gh.core.dependencies import Waits
from foundry_gh.core.history import History
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Message, MessageKind, Outcome, Run
from foundry_gh.core.settings import Settings
from foundry_gh.core.snapshot import PullRequest, Repo, Snapshot
from foundry_gh.core.task import Event, Task


class Cooldown(Struct, frozen=True):
    """An agent that no task uses until `until`, when one run may try it."""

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
    """Of the repo's other tasks, those that have an unmerged PR or are building one."""
    next_in_line: int | None = None
    """The oldest of the other PRs that are in line for the same base."""


@dataclass(frozen=True)
class Facts:
    task: Task
    runs: Sequence[Run]
    messages: Sequence[Message]
    marks: Mapping[str, Event]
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

    @cached_property
    def history(self) -> History:
        return History(self.runs, self.task.budget_from)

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
    def waited(self) -> float:
        """Since the head was first seen, or a person last nudged."""
        return self.since(marks.seen(self.pr.head))

    def since(self, key: str) -> float:
        """Since that mark was made, or a person last nudged."""
        mark = self.marks.get(key)
        return self.awake - max(mark.awake, self.task.nudged_awake) if mark else 0

    @property
    def nudged(self) -> bool:
        seen = self.marks.get(marks.seen(self.pr.head))
        return seen is not None and self.task.nudged_awake > seen.awake

    @property
    def waived(self) -> bool:
        """A person has accepted this head with the findings that are left on it."""
        return any(marks.approved("findings", head) in self.marks for head in self.reviewed_heads)

    @cached_property
    def reviewed_heads(self) -> tuple[str, ...]:
        """The head, then those whose reviews it keeps because Foundry only merged the base into them."""
        heads = [self.pr.head]
        while merge := self.marks.get(marks.base_merged(heads[-1])):
            heads.append(merge.data["onto"])
        return tuple(heads)

    @property
    def only_merged_the_base(self) -> bool:
        """The head is Foundry's update of a commit whose round was over."""
        return len(self.reviewed_heads) > 1

    @cached_property
    def pushes(self) -> list[Event]:
        return [event for key, event in self.marks.items() if key.startswith(marks.PUSHED)]

    @property
    def head_is_old(self) -> bool:
        """GitHub shows a commit that Foundry has since pushed over."""
        replaced = any(self.pr.head in push.data["over"] for push in self.pushes)
        accepted = marks.approved("reset", self.pr.head) in self.marks
        return replaced and not accepted and self.pr.head != self.pushes[-1].data["commit"]

    @property
    def unpublished(self) -> Run | None:
        """The run whose commit holds all the work that is not on the remote."""
        for run in reversed(self.history.writers):
            if run.result and (run.result.commit or run.result.outcome is Outcome.NO_CHANGE):
                return run if run.result.commit and marks.published(run.id) not in self.marks else None
        return None
