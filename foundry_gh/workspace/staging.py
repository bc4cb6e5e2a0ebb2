"""Turning the files in a worktree into a tree, without believing or entering any `.git` that lies among them."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.diffs import SUBMODULE_MODE

SCREENSHOTS = ".foundry-screenshots"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


def stage(git: Git, root: Path, leave_out: Collection[str]) -> str:
    """Bring git's index up to date with every file that is not ignored, and return its tree."""
    tracked = [entry.split("\t", 1) for entry in git.entries("ls-files", "-t", "--stage")]
    # Git would run `git status` in each submodule, under whatever config the agent has put there.
    submodules = (name for fields, name in tracked if fields.split()[1] == SUBMODULE_MODE and (root / name).is_dir())
    git.update_index("--assume-unchanged", "--stdin", entries=submodules)
    written_outside_sparse = (name for fields, name in tracked if fields[0] == "S" and os.path.lexists(root / name))
    git.update_index("--no-skip-worktree", "--stdin", entries=written_outside_sparse)
    # Status 1 means that a file could not be read, which must not cost the rest of the work.
    if tracked and (added := git.attempt("add", "--update", "--sparse", "--ignore-errors")).status not in (0, 1):
        raise FoundryError(f"Git could not read the files in {root}: {added.error_line}")

    placeholders: list[str] = []
    while True:
        new = git.entries("ls-files", "--others", "--exclude-standard", f"--exclude=/{SCREENSHOTS}")
        # Git lists a nested repo as one folder, unless the index already has something inside it.
        nested = {f"{name}.foundry-placeholder" for name in new if name.endswith("/")}.difference(placeholders)
        if not nested:
            break
        git.update_index("--index-info", entries=(f"100644 {_EMPTY_BLOB}\t{name}" for name in nested))
        placeholders += nested
    git.update_index("--force-remove", "--stdin", entries=placeholders)
    environments = _python_environments(root, new)
    new = [name for name in new if name not in leave_out and not name.startswith(environments)]
    new = [name for name in new if _is_readable(root / name)]
    git.update_index("--add", "--remove", "--replace", "--stdin", entries=new)
    return git.line("write-tree")


def drop_newly_ignored(git: Git, parents: Iterable[str]) -> None:
    """Take out of the index what an earlier run added, that was never pushed, and that is ignored by now."""
    if ignored := set(git.entries("ls-files", "--cached", "--ignored", "--exclude-standard")):
        pushed = (name for parent in parents for name in git.entries("ls-tree", "-r", "--name-only", parent))
        git.update_index("--force-remove", "--stdin", entries=ignored.difference(pushed))


def make_readable(git: Git, root: Path) -> None:
    """Let the owner read each file and folder that is not ignored, since `stage` skips what it cannot read."""
    listed = git.entries("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = {root / name for name in listed}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git" and Path(folder, name) not in ignored]
        for names, access, mode in ((folders, os.R_OK | os.X_OK, 0o700), (files, os.R_OK, 0o400)):
            # Making a Path of each of 50,000 names would take longer than asking about them.
            for path in (Path(folder, name) for name in names if not os.access(f"{folder}/{name}", access)):
                if path in ignored or path.is_symlink():
                    continue
                try:
                    path.chmod(path.stat().st_mode | mode)
                except OSError:
                    raise FoundryError(f"Git cannot read {path}. Make it readable, or delete it.") from None


def _python_environments(root: Path, names: Iterable[str]) -> tuple[str, ...]:
    """Find the virtual environments among new files. Only from Python 3.13 on do they tell git to ignore them."""
    folders = (name.removesuffix("pyvenv.cfg") for name in names if name.endswith("/pyvenv.cfg"))
    return tuple(
        folder
        for folder in folders
        if os.path.lexists(root / folder / "bin/python") and os.path.lexists(root / folder / "bin/activate")
    )


def _is_readable(path: Path) -> bool:
    return os.path.islink(path) or (os.access(path, os.R_OK) and path.is_file())  # noqa: PTH114  (never raises)
