"""Three-way merges that touch no task's worktree."""

import tempfile
from dataclasses import replace
from pathlib import Path

from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.diffs import SUBMODULE_MODE

MARKER = "^[<>]{7,} foundry-(ours|theirs)"
"""A conflict marker. It is labelled, so that a file which merely shows a conflict is not taken for one."""


class SubmoduleConflict(FoundryError):
    """Both sides moved a submodule, which editing files cannot settle."""


def merge_trees(git: Git, ours: str, theirs: str, base: str = "") -> tuple[str, list[str]]:
    """Return the merged tree, with markers where the commits conflict, and the paths of those conflicts."""
    # `merge-tree` would need no folder, but takes a base only from git 2.40. Only files that differ are written here.
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "files")
        files.mkdir()
        labels = {f"GITHEAD_{ours}": "foundry-ours", f"GITHEAD_{theirs}": "foundry-theirs"}
        git = replace(git, work_tree=files).using({}, GIT_INDEX_FILE=f"{folder}/index", **labels)
        git("read-tree", ours)
        result = git.attempt("merge-recursive", *filter(None, [base]), "--", ours, theirs)
        if result.status not in (0, 1):
            raise FoundryError(f"Could not merge {theirs[:7]} into {ours[:7]}: {result.error_line}")
        conflicts = []
        if result.status:
            for entry in git.entries("ls-files", "--unmerged"):
                conflicts.append(entry.partition("\t")[2])
                if entry.startswith(SUBMODULE_MODE):
                    raise SubmoduleConflict(f"Both sides moved the submodule {conflicts[-1]}. Merge them by hand.")
            # A file that a folder has displaced is left beside it under another name.
            displaced = git.entries("ls-files", "--others")
            git.update_index("--force-remove", "--stdin", entries=conflicts)
            conflicts = sorted({*conflicts, *displaced})
            present = [name for name in conflicts if (files / name).is_file() or (files / name).is_symlink()]
            git.update_index("--add", "--replace", "--stdin", entries=present)
        return git.line("write-tree"), conflicts
