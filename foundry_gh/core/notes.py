"""A repo's notes: what its agents and reviewers should know without being told again."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

NOTE_CHARACTERS = 1500
PROMPT_CHARACTERS = 8000
PROPOSALS_OF_A_RUN = 3


class NoteKind(StrEnum):
    DECISION = "decision"
    LESSON = "lesson"
    DEBT = "debt"
    BUG = "bug"


class NoteState(StrEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    """A person wrote it, or accepted it."""
    DROPPED = "dropped"
    SUPERSEDED = "superseded"
    FILED = "filed"
    """It has become an issue, which tracks it from then on."""

    @property
    def open(self) -> bool:
        return self in (NoteState.PROPOSED, NoteState.ACCEPTED)


class ProposedNote(Struct, frozen=True):
    kind: NoteKind
    text: str


class RepoNote(Struct, frozen=True, kw_only=True):
    id: int = 0
    repo_id: str
    kind: NoteKind
    text: str
    state: NoteState
    author: str
    by_agent: bool = False
    created_at: float
    task: str = ""
    run: int | None = None
    """The task that it came up in, and the run that proposed it."""
    supersedes: int | None = None
    decided_by: str = ""
    """The person who last changed its state."""
    issue_url: str = ""

    @property
    def line(self) -> str:
        return f"{self.kind}: {self.text}"

    @property
    def byline(self) -> str:
        return f"{self.author} (agent)" if self.by_agent else self.author


def for_prompt(notes: Iterable[RepoNote]) -> list[RepoNote]:
    """The newest accepted notes that fit, oldest first."""
    chosen, room = [], PROMPT_CHARACTERS
    for note in sorted(notes, key=lambda note: note.id, reverse=True):
        if note.state is NoteState.ACCEPTED and len(note.line) <= room:
            chosen.append(note)
            room -= len(note.line)
    return chosen[::-1]


def split_kind(text: str) -> tuple[NoteKind, str]:
    """A note is a lesson unless it begins with its kind, as in `bug: the total is not rounded`."""
    word, colon, rest = text.strip().partition(":")
    if colon and word.lower() in list(NoteKind):
        return NoteKind(word.lower()), rest.strip()
    return NoteKind.LESSON, text.strip()


def read_proposals(given: object) -> tuple[ProposedNote, ...]:
    """Read the `notes` of an agent's report. Decisions have a key of their own, as they reach a plan's later tasks."""
    texts = [text for text in given if isinstance(text, str)] if isinstance(given, list) else []
    proposals = [
        ProposedNote(NoteKind.LESSON if kind is NoteKind.DECISION else kind, text)
        for kind, text in map(split_kind, texts)
        if text
    ]
    return tuple(proposals[:PROPOSALS_OF_A_RUN])


def twin_of(text: str, notes: Iterable[RepoNote]) -> RepoNote | None:
    """A note that says the same, but for case, spacing and a full stop."""
    return next((note for note in notes if _plain(note.text) == _plain(text)), None)


def _plain(text: str) -> list[str]:
    return text.casefold().rstrip(". ").split()
