"""The messages between the controller and the workers. None of them holds a credential."""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import Purpose, RunResult, Session, Usage
from foundry_gh.core.run_spec import RunSpec, TranscriptEntry
from foundry_gh.workspace.bundles import Bundle

T = TypeVar("T")
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]{0,62}\Z")]
PROGRESS_SIGNAL = "letter"
MESSAGE_SIGNAL = "message"
encode = msgspec.msgpack.encode


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise FoundryError(f"A message could not be read ({error}). Run the same Foundry on every machine.") from None


def queue_for(agent: str, purpose: Purpose) -> str:
    """Name a run's task queue. Questions have their own, so that they get through while every slot is taken."""
    return f"foundry-{agent}{'-questions' if purpose is Purpose.ASK else ''}"


class Blob(Struct, frozen=True):
    """Bytes of any size: the bytes themselves if they are few, and otherwise where their pieces are."""

    data: bytes = b""
    name: str = ""
    pieces: int = 0


class Ticket(Struct, frozen=True):
    """A workflow's input."""

    job: Blob
    queue: str
    priority: int
    timeout: float
    lost_after: float


class Job(Struct, frozen=True):
    spec: RunSpec
    tips: dict[str, str]
    """Where the task's branch and its base were when the job was made."""
    bundle: Bundle
    identity: dict[str, str]
    """Who commits, as git's config says it. A sign-off and the repo's hooks need that."""
    session_host: str
    included_messages: tuple[int, ...] = field(name="told")
    """The messages that the spec already holds."""


class ProgressReport(Struct, frozen=True):
    """What a run has done since its previous report."""

    host: Name
    seconds: Annotated[float, Meta(ge=0)]
    transcript: tuple[TranscriptEntry, ...] = field(default=(), name="said")
    usage: Usage | None = None
    session: Session | None = None
    acknowledged: tuple[int, ...] = ()
    work: RunResult | None = None
    """The work so far, and in the last report the result."""
    bundle: Bundle | None = None
    images: dict[str, bytes] = {}


class Offer(Struct, frozen=True):
    """A worker, as it describes itself."""

    name: Name
    slots: int
    agents: tuple[str, ...]
    resting: tuple[str, ...] = ()
    """The agents that are in a cooldown there."""
