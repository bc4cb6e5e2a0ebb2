"""The git dir that an agent may write to. Foundry's git, the repo's checks and its hooks never run in it."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.files import delete, is_direct, put, read_plain
from foundry_gh.workspace.hooks import ScratchGitDir

_STASH = "logs/refs/stash"


class AgentGitDir(ScratchGitDir):
    def renew(self, sparse_patterns: str, branch: str, parents: Sequence[str], index: Path) -> None:
        """Start again from `index`. The stash stays, since a run may have been cut off before it was popped."""
        stash = self._read(_STASH)
        objects = self.path.with_name("stashed-objects")
        delete(objects)
        if stash and is_direct(self.path, "objects") and (self.path / "objects").is_dir():
            (self.path / "objects").rename(objects)
        self.create(sparse_patterns)
        self.show(branch, parents, index)
        if objects.exists():
            delete(self.path / "objects")
            objects.rename(self.path / "objects")
            put(self.path / _STASH, stash)
            put(self.path / "refs/stash", "".join(stash.splitlines()[-1].split()[1:2]) + "\n")

    def show_conflicts(self, paths: Iterable[str], ours: str, theirs: str) -> None:
        """Put both sides of each conflict in the index, as a merge does. Call this before any agent has run."""
        git = self._clone.git
        if not (wanted := set(paths)):
            return
        base = git.attempt("merge-base", ours, theirs).output.strip()
        entries = [f"0 {'0' * len(ours)}\t{path}" for path in wanted]
        for stage, commit in enumerate((base, ours, theirs), start=1):
            entries += _staged_as(self._clone, commit, stage, wanted) if commit else []
        with tempfile.TemporaryDirectory() as folder:
            put(index := Path(folder, "index"), self.path / "index")
            git.using(GIT_INDEX_FILE=str(index)).update_index("--index-info", entries=entries)
            put(self.path / "index", index)

    def work_set_aside(self, branch: str) -> str:
        """Tell the agent how to bring back work that it may have left out of the files, or return ""."""
        if self._read(_STASH):
            return "The stash is not empty, and only the files count. Run `git stash pop`, or `git stash drop`."
        head = self._read("HEAD").strip()
        # A branch that the agent made itself is as good as the task's.
        fetched = f" refs/remotes/origin/{head.removeprefix('ref: refs/heads/')}\n" in self._read("packed-refs")
        if head != f"ref: refs/heads/{branch}" and (fetched or not head.startswith("ref: ")):
            return f"The checkout has left {branch}, and only its files count. Run `git switch {branch}`."
        return ""

    def _read(self, name: str) -> str:
        return os.fsdecode(read_plain(self.path, name, limits.DIFF_BYTES) or b"")


def _staged_as(clone: Clone, commit: str, stage: int, paths: set[str]) -> list[str]:
    entries = []
    for entry in clone.git.entries("ls-tree", "-r", commit):
        details, _, path = entry.partition("\t")
        if path in paths:
            mode, _, blob = details.split()
            entries.append(f"{mode} {blob} {stage}\t{path}")
    return entries
