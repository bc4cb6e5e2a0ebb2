"""The git side of a repo on the stand-in."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from foundry_gh.demo.standin.store import MAINTAINER
from foundry_gh.workspace.command import Git, GitResult
from foundry_gh.workspace.merging import merge_trees


class _ServersGit(Git):
    def raise_if_no_answer(self, command: str, result: GitResult) -> None:
        """A story may break a repo here on purpose, and the API must still answer."""


class BareRepo:
    def __init__(self, path: Path, default_branch: str) -> None:
        self.path = path
        self.default_branch = default_branch
        self.git = _ServersGit(path)
        self._trials: dict[tuple[str, str], tuple[str, bool]] = {}
        self.path.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", default_branch, self.path], check=True)
        # Loose refs can be read without starting git, which a fingerprint of hundreds of PRs needs.
        self.git("config", "receive.autogc", "false")

    def tip(self, branch: str) -> str:
        ref = self.path / "refs/heads" / branch
        return ref.read_text().strip() if ref.is_file() else ""

    def file(self, path: str, commit: str = "HEAD") -> str | None:
        result = self.git.attempt("cat-file", "blob", f"{commit}:{path}")
        return None if result.status else result.output

    def as_person(self, login: str) -> Git:
        return self.git.using({"user.name": login, "user.email": f"{login}@example.com"})

    def commit(self, files: Mapping[str, str | None], *, branch: str = "", by: str = MAINTAINER, onto: str = "") -> str:
        """Commit the files, deleting those whose text is None. A new branch starts from the default one."""
        branch = branch or self.default_branch
        parent = onto or self.tip(branch) or self.tip(self.default_branch)
        with tempfile.TemporaryDirectory() as folder:
            git = self.as_person(by).using(GIT_INDEX_FILE=str(Path(folder, "index")))
            git("read-tree", parent or "--empty")
            modes = {
                path: f"0 {'0' * 40}"
                if text is None
                else f"100644 {git.line('hash-object', '-w', '--stdin', stdin=text)}"
                for path, text in files.items()
            }
            git.update_index("--index-info", entries=(f"{mode}\t{path}" for path, mode in modes.items()))
            message = f"Change {', '.join(files)}"
            commit = git.line("commit-tree", git.line("write-tree"), *(["-p", parent] if parent else []), "-m", message)
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def trial_merge(self, base: str, head: str) -> tuple[str, bool]:
        """Return the merged tree (empty on a conflict), and whether the head is behind the base."""
        if (base, head) not in self._trials:
            if self.git.attempt("merge-base", "--is-ancestor", base, head).status:
                tree, conflicts = merge_trees(self.git, base, head)
                self._trials[base, head] = "" if conflicts else tree, True
            else:
                self._trials[base, head] = f"{head}^{{tree}}", False
        return self._trials[base, head]
