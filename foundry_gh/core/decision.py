"""What a rule answers: a state, the reason for it, and at most one action."""

from msgspec import Struct

from foundry_gh.core.event_log import Payload
from foundry_gh.core.events import AcceptanceShown, Approved, NotPassedOn, RenameChecked, RerunRequested
from foundry_gh.core.gates import Gates
from foundry_gh.core.people.remarks import Remark
from foundry_gh.core.run import MessageKind, RunRequest, Taken
from foundry_gh.core.snapshot import Check
from foundry_gh.core.task import State


class Action(Struct, frozen=True):
    """Each action has a tag, which is stored when it is refused. `narration` has the words for a person."""

    def __str__(self) -> str:
        return str(self.__struct_config__.tag)


class Start(Action, frozen=True, tag="start"):
    request: RunRequest

    def __str__(self) -> str:
        return f"start a {self.request.purpose} run with {self.request.agent_model}"


class Stop(Action, frozen=True, tag="stop"):
    run_ids: tuple[int, ...]


class PinAgain(Action, frozen=True, tag="pin again"):
    pass


class Reopen(Action, frozen=True, tag="go on with the reopened PR"):
    pass


class DropIssue(Action, frozen=True, tag="go on without the issue"):
    pass


class CheckRename(Action, frozen=True, tag="follow the default branch"):
    checked: RenameChecked


class TellOfPush(Action, frozen=True, tag="tell of push"):
    head: str


class SteerFailure(Action, frozen=True, tag="tell the agent of a failed check"):
    run_id: int
    check: Check


class PassOn(Action, frozen=True, tag="pass on remarks"):
    remarks: tuple[Remark, ...]
    kind: MessageKind


class SayNotPassedOn(Action, frozen=True, tag="say what was not passed on"):
    said: NotPassedOn
    number: int
    text: str


class TakeEntry(Action, frozen=True, tag="take the race's entry"):
    taken: Taken


class Publish(Action, frozen=True, tag="publish"):
    run_id: int


class OpenPr(Action, frozen=True, tag="open pr"):
    pass


class MarkReady(Action, frozen=True, tag="mark ready"):
    pass


class FindPr(Action, frozen=True, tag="find pr"):
    pass


class AssessRisk(Action, frozen=True, tag="assess risk"):
    head: str
    moved_base: str = ""
    """For a head that was assessed before, the new tip of its base."""


class PostReview(Action, frozen=True, tag="post review"):
    run_ids: tuple[int, ...]


class Describe(Action, frozen=True, tag="edit the PR's title and description"):
    run_id: int


class PostAnswers(Action, frozen=True, tag="post answers"):
    run_id: int


class PostMessage(Action, frozen=True, tag="post message"):
    run_id: int


class ShowAcceptance(Action, frozen=True, tag="show acceptance"):
    shown: AcceptanceShown


class AskForScreenshots(Action, frozen=True, tag="ask for screenshots"):
    pass


class ResolveThreads(Action, frozen=True, tag="resolve threads"):
    thread_ids: tuple[str, ...]


class Rerun(Action, frozen=True, tag="rerun"):
    requested: RerunRequested
    failed_only: bool = True


class CheckConflict(Action, frozen=True, tag="check conflict"):
    head: str
    base: str


class FindDisabledWorkflows(Action, frozen=True, tag="find disabled workflows"):
    head: str


class ReadCancellation(Action, frozen=True, tag="read cancellation"):
    job: int


class MergeBase(Action, frozen=True, tag="merge base"):
    head: str


class Merge(Action, frozen=True, tag="merge"):
    head: str


class Dequeue(Action, frozen=True, tag="take the PR out of the merge queue"):
    pass


class ClosePr(Action, frozen=True, tag="close pr"):
    pass


class CloseIssue(Action, frozen=True, tag="close issue"):
    pass


class NewEvent(Struct, frozen=True):
    """An event that is recorded once for its key, however many passes decide it."""

    payload: Payload
    text: str
    notice: bool = True
    shared: bool = False
    """Recorded once for all tasks, rather than once for each."""


class Decision(Struct, frozen=True):
    state: State
    reason: str
    action: Action | None = None
    new_events: tuple[NewEvent, ...] = ()
    gates: Gates | None = None
    """Filled in by `decide`, unless the rule gave them."""
    command: str = ""
    """What a person would type next. Filled in by `decide`, unless the rule gave it."""
    in_line: bool = False
    may_merge: bool = False
    """Everything is known, and nothing is in the way."""
    approval: Approved | None = None
    """What `foundry approve` records, where what is left is a matter of judgement."""
    waits_for_person: bool = False
    """Nothing is wrong, but the next move is a person's, on GitHub."""
    waits_its_turn: bool = False
    """What it waits for, such as a slot or a budget, holds up the whole queue alike."""
    answered: bool = False
    quiet: bool = False
    """A shared event has told the person, so the change of state is no notice."""

    @property
    def approvable_commit(self) -> str:
        return self.approval.commit if self.approval else ""


def suggest(state: State, reason: str, command: str, approval: Approved | None = None) -> Decision:
    """A decision whose reason ends with the command to type."""
    return Decision(state, f"{reason} {command}", command=command, approval=approval)
