import os
import subprocess
from pathlib import Path

import pytest

from foundry_gh.core.policy import Policy
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.worktree import Worktree


class Project:
    """A remote, a person's checkout of it, and Foundry's clone and worktree."""

    def __init__(self, root: Path, name="shop"):
        self.root = root
        self.remote = root / "remote" / "acme" / f"{name}.git"
        self.checkout = root / f"my {name}"
        self.git("init", "--bare", "-b", "main", self.remote, cwd=root)
        self.git("clone", self.remote, self.checkout, cwd=root)
        self.git("symbolic-ref", "HEAD", "refs/heads/main")
        self.clone = Clone(root / "foundry home" / name, str(self.remote), "", self.checkout)
        self.path = root / "foundry home" / "task 1"

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.checkout, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files, root=None):
        for name, text in files.items():
            path = (root or self.path) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_text(text)
                path.chmod(0o755 if text.startswith("#!") else 0o644)

    def push(self, files, branch="main", on=None):
        """A person's commit, which Foundry then fetches."""
        if on:
            self.git("checkout", "--detach", on)
        self.write(files, self.checkout)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", f"Change {branch}")
        self.git("push", "-f", "origin", f"HEAD:refs/heads/{branch}")
        return self.clone.fetch(branch)[branch]

    def tree(self, **policy):
        return Worktree(self.clone, self.path, Policy(**policy))

    def work(self, start, files, **how):
        """One run in which the agent writes these files."""
        tree = self.tree()
        tree.prepare("foundry/task", start, **how)
        self.write(files)
        return tree.commit("Do the work", finished=True)

    def run(self, argv, env):
        done = subprocess.run(argv, cwd=self.path, env=os.environ | env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def changed(self, commit):
        return {change.path: change.status for change in self.clone.own_changes(commit)}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "SSH_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (tmp_path / ".gitconfig").write_text("[user]\nname = Maria\nemail = maria@example.com\n")
    return Project(tmp_path)
