"""The repo's commit hooks, and the throw-away git dir that they, the repo's commands and reviewers see."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from foundry_gh.core import limits
from foundry_gh.core.text import listed
from foundry_gh.workspace.checkout import hooks_folder
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.files import delete, put, read_plain

CommandRunner = Callable[[Sequence[str], Mapping[str, str]], tuple[int, str]]
_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_FORMATTER_ROUNDS = 3


class HookResult(NamedTuple):
    name: str
    """The hook that failed, or else all that ran."""
    status: int
    output: str
    message: str


class ScratchGitDir:
    """A repository of its own that borrows the clone's objects. Foundry's git never runs in it."""

    def __init__(self, clone: Clone, path: Path, worktree: Path) -> None:
        self._clone = clone
        self.path = path
        self._worktree = worktree

    def create(self, sparse_patterns: str) -> None:
        delete(self.path)
        (self.path / "hooks").mkdir(parents=True)
        put(self.path / "objects/info/alternates", f"{self._clone.path / 'objects'}\n")
        put(self.path / "info/sparse-checkout", sparse_patterns)
        config = f"[core]\nrepositoryformatversion = 0\nsparseCheckout = {bool(sparse_patterns)}\n"
        put(self.path / "config", config + '[filter "lfs"]\nclean = git-lfs clean -- %f\n')

    def show(self, branch: str | None, parents: Sequence[str], index: Path) -> None:
        """Make git in the worktree see `index` as staged on top of the parents, whatever was done to it before."""
        refs = self._clone.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes", "refs/tags")
        refs = unquote(refs)
        remote = re.findall(r"^(\w+) refs/remotes/origin/(.+)", refs, re.MULTILINE)
        heads = {name: commit for commit, name in remote} | ({branch: parents[0]} if branch else {})
        delete(self.path / "refs")
        (self.path / "refs").mkdir()
        put(self.path / "packed-refs", refs + "".join(f"{tip} refs/heads/{name}\n" for name, tip in heads.items()))
        put(self.path / "HEAD", f"ref: refs/heads/{branch}\n" if branch else f"{parents[0]}\n")
        put(self.path / "index", index)
        delete(self.path / "MERGE_HEAD")
        if parents[1:]:
            put(self.path / "MERGE_HEAD", "".join(f"{parent}\n" for parent in parents[1:]))
        self.attach()

    def attach(self) -> None:
        """Make this the git dir that git finds in the worktree."""
        link = f"gitdir: {self.path}\n"
        if read_plain(self._worktree, ".git", 4096) != os.fsencode(link):
            put(self._worktree / ".git", link)

    def run_hooks(self, message: str, run: CommandRunner, restage: Callable[[], str]) -> HookResult:
        """Run the commit hooks. `restage` shows the worktree's files as staged, and returns their tree."""
        hooks = self._installed_hooks() | self._users_hooks()
        if not hooks:
            return HookResult("", 0, "", message)
        env = {**self._clone.author.identity, "GIT_INDEX_FILE": str(self.path / "index"), "GIT_EDITOR": ":"}
        message_file = self.path / "COMMIT_EDITMSG"
        put(message_file, message)
        arguments = [[], [str(message_file), "message"], [str(message_file)]]
        tree = restage()
        for name, args in zip(_HOOKS, arguments, strict=True):
            if name not in hooks:
                continue
            for _ in range(_FORMATTER_ROUNDS):
                # Through a shell, which like git also runs a script that has no #! line.
                status, output = run(["sh", "-c", '"$0" "$@"', str(hooks[name]), *args], env)
                before = tree
                tree = restage()
                if status == 0 or tree == before:
                    break
            if status:
                return HookResult(name, status, output, message)
        edited = read_plain(self.path, message_file.name, limits.SETTINGS_BYTES)
        return HookResult(listed(hooks), 0, "", edited.decode(errors="replace") if edited else message)

    def _installed_hooks(self) -> dict[str, Path]:
        folder = self.path / "hooks"
        config = read_plain(self.path, "config", limits.SETTINGS_BYTES) or b""
        if b"hookspath" in config.lower():
            chosen = self._clone.git.attempt("config", "--file", "-", "core.hooksPath", stdin=os.fsdecode(config))
            folder = folder if chosen.status else self._worktree / chosen.output.removesuffix("\n")
        return _hooks_in(folder)

    def _users_hooks(self) -> dict[str, Path]:
        """Copy the user's hooks into the clone, because the sandbox hides the user's checkout."""
        folder = hooks_folder(self._clone.checkout, self._clone.user_config)
        if not folder or not (hooks := _hooks_in(folder)):
            return {}
        # Husky's hooks are stubs in `.husky/_` that run the scripts one level up.
        root = folder.parent if folder.name == "_" else folder
        copy = self.path.with_name("users-hooks")
        delete(copy)
        # A broken link to some other hook must not stop these from running.
        with suppress(shutil.Error):
            shutil.copytree(root, copy, ignore=shutil.ignore_patterns(".git", "*.sample"))
        return {name: copy / hook.relative_to(root) for name, hook in hooks.items()}


def _hooks_in(folder: Path) -> dict[str, Path]:
    return {name: folder / name for name in _HOOKS if os.access(folder / name, os.X_OK)}
