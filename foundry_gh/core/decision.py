"""What a rule answers: a state, the reason for it, and at most one thing to do."""

from typing import Any

from msgspec import Struct

from foundry_gh.core.run import RunRequest
from foundry_gh.core.task import State


class Action(Struct, frozen=True):
    def __str__(self) -> str:
        return "".join(f" {c.lower()}" if c.isupper() else c for c in type(self).__name__).strip()


class Start(Action, frozen=True):
    request: RunRequest

    def __str__(self) -> str:
        return f"start a {self.request.purpose} run with {self.request.agent_model}"


class Stop(Action, frozen=True):
    run_ids: tuple[int, ...]


class PinAgain(Action, frozen=True):
    pass


class TellOfPush(Action, frozen=True):
    key: str


class Publish(Action, frozen=True):
    run_id: int


class OpenPr(Action, frozen=True):
    pass


class FindPr(Action, frozen=True):
    key: str


class AssessRisk(Action, frozen=True):
    head: str
    key: str


class PostReview(Action, frozen=True):
    run_id: int


class PostAnswers(Action, frozen=True):
    run_id: int


class ShowAcceptance(Action, frozen=True):
    key: str


class AskForScreenshots(Action, frozen=True):
    key: str


class ResolveThreads(Action, frozen=True):
    thread_ids: tuple[str, ...]


class Rerun(Action, frozen=True):
    key: str
    run_id: int
    check_ids: tuple[int, ...]
    failed_only: bool = True
    errors: int = 0
    """For a reviewer, how many `error` verdicts it had posted, so that one more is seen as the answer."""


class MergeBase(Action, frozen=True):
    head: str


class Merge(Action, frozen=True):
    head: str


class CloseIssue(Action, frozen=True):
    key: str


class Note(Struct, frozen=True):
    """Recorded once for its key, however many passes decide it."""

    key: str
    text: str
    notice: bool = True
    shared: bool = False
    """Once for all tasks, rather than once for each."""
    data: dict[str, Any] = {}


class Decision(Struct, frozen=True):
    state: State
    reason: str
    action: Action | None = None
    notes: tuple[Note, ...] = ()
    gates: str = ""
    """Filled in by `decide`, unless the rule gave them."""
    in_line: bool = False
    may_merge: bool = False
    """Everything is known, and nothing is in the way."""
    approval: str = ""
    """The mark that `foundry approve` writes, where what is left is a matter of judgement."""
    quiet: bool = False
    """A shared note has told the person, so the change of state is no notice."""
