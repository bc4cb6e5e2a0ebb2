"""Commands for a repo's notes."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from foundry_gh.cli.common import AsJson, RepoRef, open_engine, say, say_json, who

if TYPE_CHECKING:
    from foundry_gh.core.notes import RepoNote

NoteId = Annotated[int, typer.Argument(help="Its number, as `foundry notes` shows it.", show_default=False)]


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["list", *args])


notes = typer.Typer(
    cls=_ListsByDefault, help="Keep what a repo's agents and reviewers should know. Example: foundry notes acme/shop"
)


@notes.command("list")
def list_notes(
    repo: Annotated[str | None, typer.Argument(help="A checkout's path, or owner/repo. All if left out.")] = None,
    ended_too: Annotated[
        bool, typer.Option("--all", help="Also those that were dropped, superseded or filed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the notes, and those that agents propose. Example: foundry notes acme/shop"""
    from msgspec.structs import asdict

    from foundry_gh.reports.notes import listing

    views = listing(open_engine(), _repo_id(repo) if repo else None, ended_too=ended_too)
    if as_json:
        say_json([asdict(view.note) | {"repo": view.repo, "in_prompts": view.in_prompts} for view in views])
        return
    for view in views:
        say(f"{view.note.id:>4}  {view.repo}: {view.standing}")
        say("\n".join(f"      {line}" for line in view.note.text.splitlines()))
    if not views:
        say('No notes. To write one: foundry notes add REPO "TEXT"')


@notes.command()
def add(
    repo: RepoRef,
    text: Annotated[str, typer.Argument(help="A lesson, unless it begins with decision:, debt: or bug:.")],
    supersedes: Annotated[int | None, typer.Option(help="The note that it replaces.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a note. Example: foundry notes add acme/shop "Money is Decimal, never float." """
    from foundry_gh.operations import notes

    _say(notes.add(open_engine(), _repo_id(repo), text, who(), supersedes=supersedes), as_json)


@notes.command()
def accept(note: NoteId, as_json: AsJson = False) -> None:
    """Accept a proposed note, so that agents are given it. Example: foundry notes accept 7"""
    from foundry_gh.operations import notes

    _say(notes.accept(open_engine(), note, who()), as_json)


@notes.command()
def drop(note: NoteId, as_json: AsJson = False) -> None:
    """Stop giving a note to agents. Example: foundry notes drop 7"""
    from foundry_gh.operations import notes

    _say(notes.drop(open_engine(), note, who()), as_json)


@notes.command()
def issue(note: NoteId, as_json: AsJson = False) -> None:
    """Open an issue, with no label, for an accepted bug. Example: foundry notes issue 7"""
    from foundry_gh.operations import notes

    _say(notes.file_issue(open_engine(), note, who()), as_json)


def _repo_id(name: str) -> str:
    from foundry_gh.operations.notes import find_repo_id

    return find_repo_id(open_engine(), name)


def _say(note: "RepoNote", as_json: bool) -> None:
    from foundry_gh.operations.notes import outcome

    if as_json:
        say_json(note)
    else:
        say(outcome(open_engine(), note))
