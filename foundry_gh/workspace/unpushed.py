"""Source that lies in a worktree and can be in no commit: files that git ignores, and edits inside submodules."""

import json
import os
import stat
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.core.files import source
from foundry_gh.core.files.shown_diff import visible_name
from foundry_gh.core.files.source import Folder
from foundry_gh.core.run import UnpushedSource
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.files import delete, is_direct, put
from foundry_gh.workspace.worktree import Worktree

_MOST_NAMES = 50


def find(tree: Worktree, commit: str) -> list[str]:
    """List the source that `commit` lacks, other than what the repo's own commands and `copy` made."""
    return sorted(_not_in(tree, commit).difference(_made_by_tools(tree), tree.copied()))


@contextmanager
def running_tools(tree: Worktree) -> Iterator[None]:
    """Remember the files that the block makes, for as long as the worktree lasts. They are not the agent's."""
    before = _not_in(tree, tree.start())
    try:
        yield
    finally:
        if made := _not_in(tree, tree.start()) - before:
            put(_tools_file(tree), json.dumps(sorted({*_made_by_tools(tree), *made})))


def keep(tree: Worktree, commit: str) -> UnpushedSource | None:
    """Put the source that `commit` lacks into a commit of its own, which is never pushed."""
    if not (names := find(tree, commit)):
        return None
    paths = {name: tree.path / name for name in names if is_direct(tree.path, name)}
    readable = (name for name, path in paths.items() if os.access(path, os.R_OK) and path.is_file())
    with _git_with_new_index(tree) as git:
        git.update_index("--add", "--stdin", entries=readable)
        kept = keep_tree(tree.clone, tree.path.name, git.line("write-tree"))
    return UnpushedSource(kept, tuple(map(visible_name, names[:_MOST_NAMES])), len(names))


def keep_tree(clone: Clone, task_id: str, files: str) -> str:
    commit = clone.author.commit(files, [], f"Source of {task_id} that was not pushed\n", sign=False)
    clone.keep_found(task_id, files, commit)
    return commit


def restore(tree: Worktree, kept: UnpushedSource, *, stale: bool) -> None:
    """Lay an earlier run's source back. An ignored file that is still there stays as it is, unless it may be stale."""
    clone = tree.clone
    if not clone.has(kept.commit):
        return
    held = clone.files(kept.commit)
    submodules = tuple(f"{inner.path.relative_to(tree.path)}/" for inner in tree.submodules())
    lost = {name for name in held if stale or name.startswith(submodules) or not os.path.lexists(tree.path / name)}
    with _git_with_new_index(tree) as git:
        git("read-tree", kept.commit)
        names = lost.difference(clone.files(tree.start()))
        git("checkout-index", "--force", "-z", "--stdin", stdin="".join(f"{name}\0" for name in names))
    for name in set(kept.paths).difference(held):
        if name.startswith(submodules) and is_direct(tree.path, name):
            delete(tree.path / name)


def _not_in(tree: Worktree, commit: str) -> set[str]:
    if not commit:
        return set()
    clone = tree.clone
    names = set(_source_files(tree.path, set(clone.files(commit))))
    for inner in tree.submodules():
        folder, start = f"{inner.path.relative_to(tree.path)}/", inner.start()
        changed = _not_in(inner, start)
        if edited := inner.snapshot():
            changed.update(clone.git.entries("diff-tree", "-r", "--name-only", "--diff-filter=DMT", start, edited))
        names = {name for name in names if not name.startswith(folder)} | {folder + name for name in changed}
    return names


def _source_files(root: Path, tracked: Collection[str]) -> Iterator[str]:
    """Yield the untracked files under `root` that look like source. No link is followed."""
    places = [name.rpartition("/") for name in tracked]
    tracked_names = {name for _, _, name in places}
    # A `.gitkeep` does not make a folder one of source.
    source_folders = {folder for folder, _, name in places if not name.startswith(".")}
    kinds = {"": Folder.SOURCE}
    for folder, folders, files in os.walk(root):
        prefix = f"{folder}/"[len(str(root)) + 1 :]
        kind = source.kind_by_entries(kinds[prefix], [*folders, *files]) if prefix else Folder.SOURCE
        if kind is Folder.TOOLS:
            folders.clear()
            continue
        for name in folders:
            named = source.kind_of_folder(name, kind, files, at_root=not prefix)
            kinds[f"{prefix}{name}/"] = Folder.SOURCE if prefix + name in source_folders else named
        folders[:] = [name for name in folders if kinds[f"{prefix}{name}/"] is not Folder.TOOLS]
        beside = set(files)
        new = (name for name in files if prefix + name not in tracked)
        written = (name for name in new if not source.is_compiled(name, beside, tracked_names))
        heads = {name: head for name in written if (head := _head(Path(folder, name))) is not None}
        yield from (prefix + name for name in source.source_among(heads, kind))


def _head(path: Path) -> bytes | None:
    """Read how a file begins, or return None if it is too large to keep. A link or a pipe is not opened."""
    try:
        status = path.lstat()
        if status.st_size > limits.FILE_BYTES:
            return None
        if not stat.S_ISREG(status.st_mode) or not os.access(path, os.R_OK):
            return b""
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(source.HEAD_BYTES)
    except OSError:
        return None


def _tools_file(tree: Worktree) -> Path:
    return tree.private_file("made-by-tools.json")


def _made_by_tools(tree: Worktree) -> list[str]:
    path = _tools_file(tree)
    return list(json.loads(path.read_bytes())) if path.exists() else []


@contextmanager
def _git_with_new_index(tree: Worktree) -> Iterator[Git]:
    with tempfile.TemporaryDirectory() as folder:
        yield Git(tree.clone.git.git_dir, tree.path).using(GIT_INDEX_FILE=f"{folder}/index")
