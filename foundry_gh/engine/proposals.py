"""Putting what an agent proposes into its repo's notes, where it waits for a person."""

from foundry_gh.core.history import completed
from foundry_gh.core.notes import NOTE_CHARACTERS, NoteKind, NoteState, ProposedNote, RepoNote, twin_of
from foundry_gh.core.run import Run
from foundry_gh.core.text import clip
from foundry_gh.engine.context import Engine


def record(engine: Engine, run: Run) -> None:
    """What the repo has had before is not proposed again, so a note that was dropped stays dropped."""
    assert run.result
    task, author = engine.registry.task(run.task), str(run.request.agent_model)
    # An entry of a race has decided nothing until it is taken.
    decisions = run.result.decisions if task.plan and completed(run) and not run.request.entry else ()
    for proposal in (*(ProposedNote(NoteKind.DECISION, text) for text in decisions), *run.result.proposals):
        text, is_decision = clip(engine.redact(proposal.text), NOTE_CHARACTERS), proposal.kind is NoteKind.DECISION
        earlier = engine.registry.notes(task.repo_id)
        if is_decision:
            # It must reach the tasks that depend on this work, even if another task or entry has decided the same.
            earlier = [note for note in earlier if (note.task, note.author) == (task.id, author)]
        if twin_of(text, earlier):
            continue
        note = RepoNote(
            repo_id=task.repo_id,
            kind=proposal.kind,
            text=text,
            state=NoteState.PROPOSED,
            author=author,
            by_agent=True,
            created_at=engine.clock.now(),
            task=task.id,
            run=run.id,
        )
        number = engine.registry.put_note(note).id
        news = f"{note.author} proposes note {number}, a {note.line}\nTo keep it: foundry notes accept {number}"
        engine.log(task.id, "note proposed", news, notice=not is_decision)
