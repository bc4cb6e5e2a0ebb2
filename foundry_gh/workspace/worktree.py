"""A task's worktree. A run begins at one commit, `start`, and ends as exactly one commit on it.

Foundry's index and its record of the run lie in the clone, out of the agent's reach. The worktree's `.git` leads to a
throw-away git dir, so nothing that the agent does with git counts: only the files do.

A sandbox must expose the worktree (writable) and `clone.path` (read-only). Setup commands and hooks also need the
folder from `scratch_git()` writable, and the agent the one from `agents_git()`. Both lie inside the clone.
"""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.policy import Policy
from foundry_gh.workspace import contents, side_commits
from foundry_gh.workspace.agent_git import AgentGitDir
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.files import delete, files_to_copy, is_direct, put, read_plain
from foundry_gh.workspace.hooks import CommandRunner, HookResult, ScratchGitDir
from foundry_gh.workspace.merging import MARKER
from foundry_gh.workspace.staging import SCREENSHOTS, drop_newly_ignored, make_readable, stage

__all__ = ["SCREENSHOTS", "HookResult", "Worktree"]

_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MOST_SCREENSHOTS = 10


class _Record(msgspec.Struct, frozen=True):
    branch: str | None
    parents: list[str]
    """`start`, then whatever is being merged."""
    ready: bool = False
    conflicts: list[str] = []
    unmarked: list[str] = []
    copied: list[str] = []
    submodules: list[str] = []
    inode: int = 0


class Worktree:
    def __init__(self, clone: Clone, path: Path, policy: Policy) -> None:
        self.clone = clone
        self.path = path.absolute()
        self._policy = policy
        digest = hashlib.sha256(bytes(self.path.parent.resolve() / path.name)).hexdigest()
        self._git_dir = clone.path / "trees" / digest[:16]
        self._index = self._git_dir / "index"
        self._scratch = ScratchGitDir(clone, self._git_dir / "scratch", self.path)
        self._agents = AgentGitDir(clone, self._git_dir / "agent", self.path)

    def prepare(self, branch: str | None, start: str, *, carry: str = "", merge: str = "") -> list[str]:
        """Make the worktree hold `start`, plus what `carry` changed, plus a merge of `merge`. Return the conflicts.

        Ignored files stay. Edits that no ref holds are first kept under `refs/foundry/kept/`, unless the worktree
        had no branch, which marks it as throw-away.
        """
        old = self._record() or _Record(branch, [start])
        # From here on, a kill must not let the last run's files, or half of this one's, pass for this run's work.
        self._save(replace(old, ready=False))
        put(self._git_dir / "HEAD", "ref: refs/heads/unborn\n")
        put(self._git_dir / "commondir", f"{self.clone.git.git_dir}\n")
        delete(self._index.with_suffix(".lock"))
        self._keep_edits(old)

        tree, parents, conflicts = contents.combine(self.clone, start, carry, merge)
        carried_from = self.clone.parents(carry)[:1] if carry else []
        contents.download_lfs(self.clone, [*parents, *carried_from])
        carried = contents.unmarked_conflicts(self.clone, carry) if carry else []
        sparse = contents.sparse_patterns(self._policy.sparse, [*conflicts, *carried])
        self._check_out(tree, sparse, leftovers=[SCREENSHOTS, *old.copied], alone=branch is not None)
        unmarked = sorted(name for name in {*conflicts, *carried} if not self._has_markers(name))
        record = _Record(branch, parents, conflicts=conflicts, unmarked=unmarked, copied=self._to_copy(tree))
        submodules = contents.submodules(self.clone, tree, parents) if (self.path / ".gitmodules").exists() else {}
        record = replace(record, submodules=[name for name in submodules if (self.path / name).is_dir()])
        self._save(record)
        for name in record.submodules:
            url, commit = submodules[name]
            Worktree(self.clone.submodule(url, commit), self._inside(name), Policy()).prepare(branch, commit)
        if self.clone.checkout:
            for name in record.copied:
                put(self._inside(name), self.clone.checkout / name)
        if branch:
            self._agents.renew(sparse, branch, parents, self._index)
            self._agents.show_conflicts(conflicts, start, parents[-1] if parents[1:] else carry)
        self._scratch.create(sparse)
        self._scratch.show(branch, parents, self._index)
        self._save(replace(record, ready=True, inode=self.path.stat().st_ino))
        return conflicts

    def start(self) -> str:
        """Return the commit that the latest run began from, or "" if its `prepare` did not finish."""
        record = self._record()
        return record.parents[0] if record and record.ready else ""

    def unresolved(self) -> list[str]:
        """List the conflicted paths that still hold markers."""
        return list(filter(self._has_markers, self._prepared().conflicts))

    def unmarked(self) -> list[str]:
        """List conflicts in binary or deleted files, also an unfinished run's. Nothing shows if they are settled."""
        return self._prepared().unmarked

    def new_files(self) -> set[str]:
        """List the files that are new in this run and not ignored, without reading any."""
        with self._temporary_index(self._prepared()) as (git, _):
            return set(git.entries("ls-files", "--others", "--exclude-standard"))

    def ignored(self) -> list[str]:
        """List the files that git ignores. A folder that holds no others stands for all in it."""
        with self._temporary_index(self._prepared()) as (git, _):
            return git.entries("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")

    def copied(self) -> list[str]:
        record = self._record()
        return record.copied if record else []

    def submodules(self) -> Sequence["Worktree"]:
        record = self._record()
        return self._submodules(record) if record else []

    def private_file(self, name: str) -> Path:
        """Name a file that is out of the agent's reach and lasts as long as the worktree."""
        return self._git_dir / name

    def make_readable(self) -> None:
        """Make every file readable. Call this once the agent has ended, so that none is left out of the commit."""
        with self._temporary_index(self._prepared()) as (git, _):
            make_readable(git, self.path)
        # Git cannot trust the times of files written in its index's own second, so each staging would read them anew.
        self._git().attempt("update-index", "-q", "--ignore-submodules", "--refresh")

    def scratch_git(self) -> tuple[Path, dict[str, str]]:
        """Return the throw-away git dir, made afresh by each `prepare`, and the variables for writing to it.

        Git finds it through the worktree's `.git`. GIT_DIR would break any installer that clones a dependency.
        """
        return self._scratch.path, self.clone.author.identity

    @contextmanager
    def agents_git(self) -> Iterator[Path]:
        """Lead the worktree's `.git` to the agent's own git dir for one turn, and yield that folder."""
        record = self._prepared()
        self._agents.attach()
        try:
            yield self._agents.path
        finally:
            # With a `.git`, a folder that the agent made in place of a deleted one would pass for the worktree.
            if self._is_intact(record):
                self._scratch.attach()

    def left_out(self) -> str:
        """Tell the agent what its use of git took out of the files, and how to bring it back. Return "" if nothing."""
        record = self._prepared()
        start, *merged = record.parents
        if merged:
            with self._staged(record) as (tree, _):
                if contents.undoes_merge(self.clone, tree, start, merged[-1]):
                    return f"The merge was undone. Run `git merge {merged[-1]}`, and settle its conflicts."
        return self._agents.work_set_aside(record.branch or "")

    def run_hooks(self, message: str, run: CommandRunner) -> HookResult:
        """Run the commit hooks through `run(argv, extra_env)`, which must execute in the worktree, in the sandbox."""
        record = self._prepared()

        def restage() -> str:
            with self._staged(record) as (tree, index):
                self._scratch.show(record.branch, record.parents, index)
                return tree

        return self._scratch.run_hooks(self.clone.author.styled(message, self._policy.commit), run, restage)

    def commit(self, message: str, *, finished: bool, files_of: str = "") -> str:
        """Commit everything in the worktree on `start`, or return "" if nothing changed. Unsigned if unfinished.

        `files_of` is a snapshot that is known to be the worktree as it stands.
        """
        record = self._prepared() if finished else self._record()
        if not (record and self._is_intact(record)):
            return ""
        if files_of:
            tree = self.clone.tree_of(files_of)
        else:
            with self._staged(record) as (staged, _):
                tree = staged
        if len(record.parents) == 1 and tree == self.clone.tree_of(record.parents[0]):
            return ""
        author = self.clone.author
        return author.commit(tree, record.parents, author.styled(message, self._policy.commit), sign=finished)

    def snapshot(self) -> str:
        """Commit the work so far without changing anything. Any process may, while a run is live or after it died."""
        before = self._record()
        commit = self.commit(contents.unfinished_message(before.unmarked if before else []), finished=False)
        return commit if self._record() == before else ""

    def take_screenshots(self) -> dict[str, bytes]:
        """Return the images that the agent left in SCREENSHOTS, by name, and delete that folder."""
        images: dict[str, bytes] = {}
        for path in sorted((self.path / SCREENSHOTS).glob("*")):
            if path.suffix.lower() in _IMAGE_SUFFIXES and len(images) < _MOST_SCREENSHOTS:
                content = read_plain(self.path, path.relative_to(self.path), limits.FILE_BYTES)
                if content and _IMAGE.match(content):
                    images[re.sub(r"[^\w.-]", "-", path.name)] = content
        delete(self.path / SCREENSHOTS)
        return images

    def remove(self) -> None:
        """Delete the worktree. Edits that no ref holds are kept, as in `prepare`."""
        record = self._record()
        if record:
            self._save(replace(record, ready=False))
            self._keep_edits(record)
            for submodule in self._submodules(record):
                submodule.remove()
        elif self._has_files():
            self._keep_edits(_Record(self.path.name, []))
        delete(self.path)
        delete(self._git_dir)

    def keep_commits(self) -> list[str]:
        """Keep the commits and stashes that were made here by hand, and return their refs."""
        return side_commits.keep(self.clone, self._scratch.path, self.path.name)

    def _keep_edits(self, record: _Record) -> None:
        if record.branch is None:
            return
        self.keep_commits()
        if not self._has_files():
            return
        for submodule in self._submodules(record):
            if inner := submodule._record():
                submodule._keep_edits(inner)
        with self._temporary_index(record) as (git, _):
            make_readable(git, self.path)
            tree = stage(git, self.path, set(record.copied))
        held = self.clone.git("for-each-ref", "--format=%(tree)", "refs/foundry", "refs/remotes", "refs/submodules")
        if tree not in held:
            parents = [sha for sha in record.parents if self.clone.has(sha)]
            if parents and tree == self.clone.tree_of(parents[0]):
                return
            commit = self.clone.author.commit(tree, parents, f"Edits found in {self.path.name}\n", sign=False)
            self.clone.keep_found(self.path.name, tree, commit)

    def _check_out(self, tree: str, sparse: str, leftovers: Iterable[str], *, alone: bool) -> None:
        if self.path.is_symlink() or not self.path.is_dir():
            delete(self.path)
            self.path.mkdir(parents=True)
        for name in leftovers:
            if is_direct(self.path, Path(name).parent):
                delete(self.path / name)
        put(self._git_dir / "info/sparse-checkout", sparse or "/*\n")
        # Reviewers check out side by side, where more workers only wait for each other on the file system.
        git = self._git().using({"core.sparseCheckout": "true", "checkout.workers": "0" if alone else "1"})
        if git.attempt("read-tree", "--reset", "-u", tree).status:
            delete(self._index)
            git("read-tree", "--reset", "-u", tree)
        git("clean", "-ffdq")

    def _to_copy(self, tree: str) -> list[str]:
        """List the untracked files to copy from the checkout. A tracked file is left as the branch has it."""
        if not (self._policy.copy and self.clone.checkout):
            return []
        return sorted(set(files_to_copy(self.clone.checkout, self._policy.copy)).difference(self.clone.files(tree)))

    @contextmanager
    def _staged(self, record: _Record) -> Iterator[tuple[str, Path]]:
        """Yield the worktree's files as a tree and as an index."""
        with self._temporary_index(record) as (git, index):
            drop_newly_ignored(git, record.parents)
            yield stage(git, self.path, set(record.copied)), index

    @contextmanager
    def _temporary_index(self, record: _Record) -> Iterator[tuple[Git, Path]]:
        """Yield git with a copy of the index, so that no lock is taken or left behind."""
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder, "index")
            git = self._git().using(GIT_INDEX_FILE=str(index))
            if self._index.exists():
                shutil.copy2(self._index, index)
            if not index.exists() or git.attempt("ls-files", "--unmerged").status:
                delete(index)
                git.attempt("read-tree", *record.parents[:1] or ["--empty"])
            yield git, index

    def _git(self) -> Git:
        config = contents.lfs_config(self.clone)
        if ignores := self.clone.user_config.get("core.excludesfile"):
            config["core.excludesFile"] = ignores
        return Git(
            self._git_dir if (self._git_dir / "commondir").exists() else self.clone.git.git_dir, self.path, config
        )

    def _submodules(self, record: _Record) -> Sequence["Worktree"]:
        names = (name for name in record.submodules if is_direct(self.path, name))
        return [Worktree(self.clone, self.path / name, Policy()) for name in names]

    def _inside(self, name: str) -> Path:
        if not is_direct(self.path, Path(name).parent):
            raise FoundryError(f"Cannot write {name} in {self.path}: a link is in the way. Remove that link.")
        return self.path / name

    def _has_markers(self, name: str) -> bool:
        return bool(re.search(MARKER.encode(), read_plain(self.path, name, limits.DIFF_BYTES) or b"", re.MULTILINE))

    def _has_files(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink() and any(self.path.iterdir())

    def _is_intact(self, record: _Record) -> bool:
        """Tell whether this is still the prepared folder.

        An agent that writes to a deleted worktree makes a new one, in which all else would seem deleted.
        """
        if not (record.ready and self._has_files()):
            return False
        return self.path.stat().st_ino == record.inode or (self.path / ".git").exists()

    def _prepared(self) -> _Record:
        record = self._record()
        if not (record and self._is_intact(record)):
            raise FoundryError(f"{self.path} or its clone was removed during the run. The next run makes it again.")
        return record

    def _record(self) -> _Record | None:
        try:
            return msgspec.convert(json.loads((self._git_dir / "run.json").read_bytes()), _Record)
        except (FileNotFoundError, ValueError):
            return None

    def _save(self, record: _Record) -> None:
        # msgspec's own encoder refuses a file name that is not UTF-8.
        put(self._git_dir / "run.json", json.dumps(msgspec.structs.asdict(record)))
