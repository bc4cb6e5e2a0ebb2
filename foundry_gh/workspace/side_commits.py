"""Keeping the commits and stashes that a person made in a worktree, whose git dir the next run makes afresh."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.files import is_direct, read_plain


def keep(clone: Clone, git_dir: Path, worktree: str) -> list[str]:
    """Give the tip of each line of commits a ref in the clone, and return the refs."""
    logged = [commit for commit in _logged(git_dir) if not clone.has(commit)]
    if not logged:
        return []
    with tempfile.TemporaryDirectory(dir=clone.path) as folder:
        _copy_objects(git_dir, Path(folder))
        git = clone.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=Path(folder).name)
        whole = [
            sha for sha in logged if not git.attempt("rev-list", "--quiet", "--objects", sha, "--not", "--all").status
        ]
        if not whole:
            return []
        tips = git("merge-base", "--independent", *whole).split()
        known = clone.git("for-each-ref", "--format=^%(objectname)", "refs/remotes")
        pack = git("pack-objects", "--quiet", "--revs", "--stdout", stdin="\n".join(tips) + f"\n{known}")
    # This works out each object's name again, so a forged one cannot stand in for another.
    clone.git("index-pack", "--stdin", stdin=pack)
    return [clone.keep_found(worktree, tip, tip) for tip in tips if clone.has(tip)]


def _logged(git_dir: Path) -> set[str]:
    """Read the reflogs, which also know of a commit on no branch and of every stash."""
    names = (path.relative_to(git_dir) for path in _files(git_dir, "logs"))
    text = b"\n".join(read_plain(git_dir, name, limits.DIFF_BYTES) or b"" for name in names)
    return {sha.decode() for sha in re.findall(rb"^[0-9a-f]+ ([0-9a-f]{40,64}) ", text, re.MULTILINE)}


def _copy_objects(git_dir: Path, place: Path) -> None:
    """Copy the objects alone. The repo's hooks could write here, so a link or an alternate may lead anywhere."""
    for path in _files(git_dir, "objects"):
        if re.fullmatch(r"[0-9a-f]{2}|pack", path.parent.name):
            (place / path.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(path, place / path.parent.name / path.name)


def _files(git_dir: Path, folder: str) -> list[Path]:
    if not is_direct(git_dir, folder):
        return []
    paths = (Path(inner, name) for inner, _, names in os.walk(git_dir / folder) for name in names)
    return [path for path in paths if path.is_file() and not path.is_symlink() and os.access(path, os.R_OK)]
