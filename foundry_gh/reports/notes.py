"""The notes as the command and the dashboard list them."""

from msgspec import Struct

from foundry_gh.core.notes import PROMPT_CHARACTERS, NoteState, RepoNote, for_prompt
from foundry_gh.engine.context import Engine


class NoteView(Struct, frozen=True):
    note: RepoNote
    repo: str
    in_prompts: bool

    @property
    def standing(self) -> str:
        note = self.note
        parts = [f"{note.state} {note.kind}", f"by {note.byline}"]
        if note.task:
            parts.append(f"in {note.task}")
        if note.supersedes:
            parts.append(f"supersedes {note.supersedes}")
        if note.issue_url:
            parts.append(note.issue_url)
        if note.state is NoteState.ACCEPTED and not self.in_prompts:
            parts.append(f"left out of prompts, which hold {PROMPT_CHARACTERS:,} characters of notes")
        return ", ".join(parts)


def listing(engine: Engine, repo_id: str | None = None, *, ended_too: bool = False) -> list[NoteView]:
    views = []
    for each in [repo_id] if repo_id else engine.registry.repos_with_notes():
        notes, name = engine.registry.notes(each), engine.known_repo(each).repo.name
        shown = {note.id for note in for_prompt(notes)}
        views += [NoteView(note, name, note.id in shown) for note in notes if ended_too or note.state.open]
    return views
