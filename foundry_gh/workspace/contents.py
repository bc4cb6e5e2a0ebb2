"""What a worktree is to hold: the commits combined, the sparse folders, LFS files and submodules."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.diffs import SUBMODULE_MODE
from foundry_gh.workspace.merging import MARKER, merge_trees


def combine(clone: Clone, start: str, carry: str, merge: str) -> tuple[str, list[str], list[str]]:
    """Return the tree to begin with, the parents of the commit to come, and the conflicted paths."""
    git = clone.git
    tree = start
    merged: list[str] = []
    conflicts: list[str] = []
    if carry and not clone.is_ancestor(carry, start):
        base, *merged = clone.parents(carry)
        merged = [parent for parent in merged if not clone.is_ancestor(parent, start)]
        tree, conflicts = (carry, []) if base == start else merge_trees(git, start, carry, base)
        # The earlier run may have ended before it resolved its own conflicts.
        conflicts += git.entries("diff-tree", "-r", "--name-only", f"-G{MARKER}", base, carry)
    if merge and not any(clone.is_ancestor(merge, parent) for parent in (start, *merged)):
        ours = clone.author.commit(f"{tree}^{{tree}}", [start, *merged], "Work so far", sign=False)
        tree, more = merge_trees(git, ours, merge)
        conflicts += more
        merged = [*(parent for parent in merged if not clone.is_ancestor(parent, merge)), merge]
    return tree, [start, *merged], sorted(set(conflicts))


def undoes_merge(clone: Clone, tree: str, ours: str, theirs: str) -> bool:
    """Tell whether `tree` lacks all that merged cleanly. Committed as the merge, it would revert that."""
    changed = partial(clone.git.entries, "diff-tree", "-r", "--name-only", ours)
    merged, conflicts = merge_trees(clone.git, ours, theirs)
    clean = set(changed(merged)).difference(conflicts)
    return bool(clean) and clean.isdisjoint(changed(tree))


def unfinished_message(unmarked: Sequence[str]) -> str:
    """Write the commit message of unfinished work. It names conflicts without markers, which no file shows."""
    return "Unfinished work\n\n" + "".join(f"Conflict: {quote(os.fsencode(name))}\n" for name in unmarked)


def unmarked_conflicts(clone: Clone, carry: str) -> list[str]:
    """List the conflicts that `unfinished_message` wrote into this commit."""
    message = clone.message(carry)
    return [unquote(name, errors="surrogateescape") for name in re.findall(r"^Conflict: (\S+)$", message, re.MULTILINE)]


def sparse_patterns(folders: Sequence[str], conflicts: Sequence[str]) -> str:
    """Write sparse-checkout patterns for the folders, the files beside and above them, and the conflicts.

    Without folders the result is "", which means everything.
    """
    if not folders:
        return ""
    paths = [PurePosixPath("/", folder) for folder in folders]
    above = sorted({f"{parent}/".replace("//", "/") for path in paths for parent in path.parents})
    lines = [line for folder in above for line in (f"{_literal(folder)}*", f"!{_literal(folder)}*/")]
    lines += [_literal(str(path)) + end for path in paths for end in ("", "/**")]
    return "\n".join([*lines, *(_literal(f"/{name}") for name in conflicts), ""])


def lfs_config(clone: Clone) -> dict[str, str]:
    """Configure the LFS filter to use only the clone's objects, so that `.lfsconfig` has nothing to redirect."""
    if not shutil.which("git-lfs"):
        return {}
    nowhere = f"file://{os.devnull}"
    return {"filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true", "lfs.url": nowhere}


def download_lfs(clone: Clone, commits: Sequence[str]) -> None:
    attributes = ":(glob)**/.gitattributes"
    if clone.git.attempt("grep", "-qE", "^[^#]*filter=lfs", *commits, "--", attributes).status:
        return
    if not shutil.which("git-lfs"):
        raise FoundryError("This repo keeps files in Git LFS, and git-lfs is not installed. Install it.")
    clone.remote("lfs", "fetch", "origin", *commits)


def submodules(clone: Clone, tree: str, parents: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Map each submodule's path to its URL and commit.

    URLs come from the parents, so carried edits to `.gitmodules` count for nothing.
    """
    urls = {}
    for parent in parents:
        listing = clone.git.attempt("config", "-z", "--list", f"--blob={parent}:.gitmodules").output
        settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
        for key, path in settings.items():
            module = key.removesuffix(".path")
            if module != key and settings.get(f"{module}.update") != "none":
                urls[path] = settings.get(f"{module}.url")
    entries = (entry.split("\t", 1) for entry in clone.git.entries("ls-tree", "-r", tree))
    pinned = {path: fields.split()[2] for fields, path in entries if fields.startswith(SUBMODULE_MODE)}
    return {path: (url, commit) for path, commit in pinned.items() if (url := urls.get(path))}


def _literal(path: str) -> str:
    return re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?")
