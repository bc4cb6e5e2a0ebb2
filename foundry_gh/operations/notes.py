"""What people do with a repo's notes."""

from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.notes import (
    NOTE_CHARACTERS,
    PROMPT_CHARACTERS,
    NoteKind,
    NoteState,
    RepoNote,
    for_prompt,
    split_kind,
    twin_of,
)
from foundry_gh.core.text import counted, escape_for_github, one_line
from foundry_gh.core.trust import own_marker
from foundry_gh.engine.actions.github import without_home
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_project
from foundry_gh.github import filing
from foundry_gh.operations.specs import resolve_repo


def find_repo_id(engine: Engine, name: str) -> str:
    """GitHub is asked only about a repo that Foundry has not met."""
    project = find_project(engine, name)
    repo = engine.repo_named(project.name)
    if not repo or repo.name.lower() != project.name.lower():
        engine.save_repo(repo := resolve_repo(engine, project).repo)
    return repo.id


def add(
    engine: Engine, repo_id: str, words: str, by: str, *, task: str = "", supersedes: int | None = None
) -> RepoNote:
    kind, text = split_kind(engine.redact(words))
    if not text:
        raise FoundryError("The note is empty. Say what the agents should know.")
    if len(text) > NOTE_CHARACTERS:
        raise FoundryError(f"A note holds {NOTE_CHARACTERS:,} characters. Shorten it, or put it in AGENTS.md.")
    with engine.registry.transaction():
        if supersedes is not None:
            if (old := _find(engine, supersedes)).repo_id != repo_id:
                raise Refused(f"Note {old.id} is another repo's. `foundry notes` lists them.")
            _move(engine, old, NoteState.SUPERSEDED, by)
        accepted = (note for note in engine.registry.notes(repo_id) if note.state is NoteState.ACCEPTED)
        if twin := twin_of(text, accepted):
            raise Refused(f"Note {twin.id} says that already.")
        note = RepoNote(
            repo_id=repo_id,
            kind=kind,
            text=text,
            state=NoteState.ACCEPTED,
            author=by,
            created_at=engine.clock.now(),
            task=task,
            supersedes=supersedes,
        )
        return _move(engine, note, NoteState.ACCEPTED, by)


def accept(engine: Engine, number: int, by: str) -> RepoNote:
    with engine.registry.transaction():
        if (note := _find(engine, number)).state is NoteState.FILED:
            raise Refused(f"Note {number} has become {note.issue_url}.")
        return _move(engine, note, NoteState.ACCEPTED, by)


def drop(engine: Engine, number: int, by: str) -> RepoNote:
    with engine.registry.transaction():
        return _move(engine, _find(engine, number), NoteState.DROPPED, by)


def file_issue(engine: Engine, number: int, by: str) -> RepoNote:
    """Open an issue for an accepted bug. It gets no label, since only a person may start work."""
    with engine.lock(f"note.{number}"):
        if (note := _find(engine, number)).issue_url:
            return note
        if note.kind is not NoteKind.BUG:
            raise Refused(f"Note {number} is a {note.kind}, and only a bug becomes an issue.")
        if note.state is not NoteState.ACCEPTED:
            raise Refused(f"Note {number} is {note.state}. Read it, then: foundry notes accept {number}")
        text = without_home(note.text)
        url = filing.open_issue(
            engine.github,
            engine.known_repo(note.repo_id).repo.name,
            title=one_line(text.partition("\n")[0], 100),
            body=escape_for_github(f"{text}\n\nFrom Foundry's note {number}, by {note.byline}."),
            marker=own_marker(f"note {number} {note.created_at:.0f}"),
        )
        return _move(engine, replace(note, issue_url=url), NoteState.FILED, by)


def outcome(engine: Engine, note: RepoNote) -> str:
    """Say where a note now stands, and whether the repo's notes have outgrown a prompt."""
    if note.state is NoteState.FILED:
        return f"Note {note.id} is {note.issue_url}. To have it fixed, label it `foundry`."
    if note.state is not NoteState.ACCEPTED:
        return f"Note {note.id} is {note.state}."
    accepted = [each for each in engine.registry.notes(note.repo_id) if each.state is NoteState.ACCEPTED]
    text = f"Note {note.id} is kept for later runs. It starts none."
    if left_out := len(accepted) - len(for_prompt(accepted)):
        text += (
            f" Prompts hold {PROMPT_CHARACTERS:,} characters of notes, which leaves out {counted(left_out, 'note')}."
            " `foundry notes` shows which."
        )
    return text


def _find(engine: Engine, number: int) -> RepoNote:
    if not (note := engine.registry.find_note(number)):
        raise FoundryError(f"There is no note {number}. `foundry notes` lists them.")
    return note


def _move(engine: Engine, note: RepoNote, state: NoteState, by: str) -> RepoNote:
    note = engine.registry.put_note(replace(note, state=state, decided_by=by))
    engine.log("", f"note {state}", f"Note {note.id} is {state}: {one_line(note.text)}", by=by)
    return note
