"""A task's diffs, read from Foundry's own clone as it stands."""

from urllib.parse import quote

from msgspec import Struct

from foundry_gh.core.case import Case
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.events import HeadSeen, Held
from foundry_gh.core.files.shown_diff import ShownFile, as_text, show
from foundry_gh.core.task import State
from foundry_gh.engine.context import Engine
from foundry_gh.workspace import diffs
from foundry_gh.workspace.clone import Clone


class Diff(Struct, frozen=True):
    commit: str = ""
    files: list[ShownFile] = []
    problem: str = ""


def held_diff(engine: Engine, case: Case) -> str | None:
    """Write out what approving the held commit would push."""
    run = case.unpublished
    if not (run and run.result and case.events.find(Held, run=run.id)):
        return None
    try:
        return as_text(_shown(engine, case, run.result.start, run.result.commit))
    except FoundryError as error:
        return f"{error} The files are in {engine.settings.worktree_dir(case.task.id)}."


def whole_diff(engine: Engine, case: Case) -> Diff:
    """Read the task's whole change, with any work that is not yet pushed."""
    unpushed = case.unpublished if case.task.state is not State.MERGED else None
    commit = unpushed.result.commit if unpushed and unpushed.result else case.task.head
    if not commit:
        return Diff()
    clone = engine.offline_clone(case.repo)
    try:
        return Diff(commit, _shown(engine, case, clone.merge_base(_base_without(clone, case, commit), commit), commit))
    except FoundryError as error:
        return Diff(commit, problem=engine.redact(str(error)))


def _base_without(clone: Clone, case: Case, commit: str) -> str:
    """Find the base as it last was without the commit. Once it holds the change, it shows no difference."""
    base = f"refs/remotes/origin/{quote(case.task.base, safe='')}"
    if not clone.is_ancestor(commit, base):
        return base
    with_commit = set(clone.git("rev-list", "--ancestry-path", f"{commit}..{base}", "--").split())
    mainline = clone.git("rev-list", "--first-parent", f"{commit}..{base}", "--").split()
    merges = [each for each in mainline if each in with_commit]
    if merges and (before := clone.parents(merges[-1])[0]) != commit:
        return before
    # A fast-forward leaves no trace of where the base was.
    seen = case.events.find(HeadSeen, head=commit)
    return seen.base if seen and seen.base else base


def _shown(engine: Engine, case: Case, old: str, new: str) -> list[ShownFile]:
    held = case.unpublished and case.events.find(Held, run=case.unpublished.id)
    git = engine.offline_clone(case.repo).git
    return show(diffs.files_to_show(git, old, new, held=held.paths if held else ()), engine.redact)
