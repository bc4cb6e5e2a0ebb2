"""Deleting refs from a clone, and then the objects that nothing needs."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from foundry_gh.workspace.clone import Clone

GC_SECONDS = 3600
_IN_USE = "refs/in-use"


def drop(clone: Clone, refs: Sequence[str], older_than: float) -> None:
    """Objects newer than `older_than` stay, since a run may be about to give them a ref."""
    git, expiry = clone.git, f"@{older_than:.0f} +0000"
    with clone.writing_refs():
        stale = [*refs, *git("for-each-ref", "--format=%(refname)", _IN_USE).split()]
        git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in stale))
        for index in clone.path.glob("trees/*/index"):
            _protect(clone, index)
        git("prune", f"--expire={expiry}", timeout=GC_SECONDS)
        # Packing writes everything anew before it deletes anything.
        sizes = dict(line.split(": ", 1) for line in git("count-objects", "-v").splitlines())
        if shutil.disk_usage(clone.path).free > 2 * 1024 * (int(sizes["size"]) + int(sizes["size-pack"])):
            git("gc", "--quiet", f"--prune={expiry}", timeout=GC_SECONDS)


def _protect(clone: Clone, index: Path) -> None:
    """Give a worktree's files a ref. Git does not know of its index, which may hold a merge that no commit does."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy2(index, folder)
        tree = clone.git.using(GIT_INDEX_FILE=str(copy)).attempt("write-tree")
    if not tree.status:
        clone.git("update-ref", f"{_IN_USE}/{index.parent.name}", tree.output.strip())
