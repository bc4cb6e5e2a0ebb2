"""The bare repo behind each of the stand-in's repos."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

Files = Mapping[str, str | bytes | None]


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    author: str
    message: str


class Git:
    def __init__(self, path: Path, branch: str, clock: Callable[[], float]) -> None:
        self.path, self._clock = path, clock
        # What git says of given commits never changes, and 500 PRs are polled every few seconds.
        self._recall = cache(self._run)
        path.mkdir(parents=True)
        self._run("init", "--bare", "--template=", f"--initial-branch={branch}")
        with (path / "config").open("a") as config:
            config.write("[gc]\nauto = 0\n[receive]\nautogc = false\n[uploadpack]\nallowFilter = true\n")

    def _run(self, *args: str, stdin: bytes = b"", by: str = "GitHub") -> str | None:
        """None for exit code 1, which is git's "no"."""
        env = {"PATH": os.environ.get("PATH", ""), "GIT_DIR": str(self.path), "GIT_CONFIG_NOSYSTEM": "1"}
        identity = ["-c", f"user.name={by}", "-c", f"user.email={by}@example.com"]
        done = subprocess.run(["git", *identity, *args], input=stdin, env=env, capture_output=True, check=False)
        if done.returncode > 1 or done.returncode < 0:
            raise RuntimeError(f"git {args[0]} failed: {done.stderr.decode(errors='replace')}")
        return None if done.returncode else done.stdout.decode(errors="replace")

    def tip(self, ref: str) -> str | None:
        """Read from its file, since a process for each would be slow. Nothing here packs refs."""
        try:
            return (self.path / ref).read_text().strip()
        except OSError:
            return None

    def branches(self) -> list[str]:
        return (self._run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads") or "").split()

    def move(self, ref: str, new: str, old: str) -> None:
        self._run("update-ref", ref, new, old)

    def commit(self, ref: str, parent: str | None, files: Files, message: str, by: str) -> str:
        def data(content: str | bytes) -> bytes:
            raw = content.encode() if isinstance(content, str) else content
            return b"data %d\n%s\n" % (len(raw), raw)

        script = [
            f"commit {ref}\ncommitter {by} <{by}@example.com> {self._clock():.0f} +0000\n".encode(),
            data(message),
        ]
        script += [f"from {parent}\n".encode()] if parent else []
        for path, content in files.items():
            mode = "100755" if content and content[:2] in ("#!", b"#!") else "100644"
            script += [
                f"D {path}\n".encode() if content is None else f"M {mode} inline {path}\n".encode() + data(content)
            ]
        self._run("fast-import", "--quiet", "--force", stdin=b"".join(script))
        return self.tip(ref) or ""

    def commit_tree(self, tree: str, parents: list[str], message: str, by: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return (self._run("commit-tree", tree, *options, stdin=message.encode(), by=by) or "").strip()

    def entry(self, commit: str, path: str) -> tuple[str, str] | None:
        """The kind and id of what is at `path`."""
        words = (self._recall("--literal-pathspecs", "ls-tree", commit, "--", path) or "").split()
        return (words[1], words[2]) if words else None

    def names(self, tree: str) -> list[str]:
        return (self._recall("ls-tree", "-z", "--name-only", tree) or "").split("\0")[:-1]

    def text(self, blob: str) -> str:
        return self._recall("cat-file", "blob", blob) or ""

    def fork_point(self, base: str, head: str) -> str:
        return (self._recall("merge-base", base, head) or "").strip()

    def merged_tree(self, base: str, head: str) -> str | None:
        """None on a conflict."""
        tree = self._recall("merge-tree", "--write-tree", base, head)
        return tree and tree.strip()

    def commits(self, base: str, head: str) -> list[Commit]:
        """Oldest first."""
        log = (
            self._recall("log", "-z", "--reverse", "--topo-order", "--format=%H%n%P%n%an%n%B", f"{base}..{head}") or ""
        )
        rows = (entry.split("\n", 3) for entry in log.split("\0") if entry)
        return [Commit(sha, tuple(parents.split()), author, message.strip()) for sha, parents, author, message in rows]

    def changes(self, base: str, head: str) -> dict[str, str]:
        """Each changed path, with git's letter for the change."""
        words = (self._recall("diff", "-z", "--name-status", "--no-renames", f"{base}...{head}") or "").split("\0")
        return dict(zip(words[1::2], words[::2], strict=False))

    def patch(self, base: str, head: str, path: str) -> str:
        diff = self._recall("--literal-pathspecs", "diff", "--no-renames", f"{base}...{head}", "--", path) or ""
        return "".join(diff.partition("\n@@")[1:]).strip("\n")

    def in_diff(self, base: str, head: str, path: str, line: int | None) -> bool:
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", self.patch(base, head, path) if path else "", re.MULTILINE)
        return any(int(start) <= (line or 0) < int(start) + int(length or 1) for start, length in hunks)
