"""A repo on the stand-in: a bare git repo, its people, its rules and its checks."""

import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foundry_gh.demo.standin.records import MAINTAINER, OWNER, Check, Issue, Pull
from foundry_gh.workspace.command import Git, Result
from foundry_gh.workspace.merging import merge_trees

if TYPE_CHECKING:
    from foundry_gh.demo.standin.server import GitHub


@dataclass
class Rules:
    """One ruleset, for every branch."""

    required_checks: Sequence[str] = ()
    up_to_date: bool = False
    approvals: int = 0
    resolve_threads: bool = False
    signed_commits: bool = False
    merge_queue: bool = False
    merge_methods: Sequence[str] = ("squash", "merge", "rebase")


class _ServersGit(Git):
    def raise_if_no_answer(self, command: str, result: Result) -> None:
        """A story may break a repo here on purpose, and the API must still answer."""


class Repo:
    def __init__(self, github: "GitHub", name: str, default_branch: str) -> None:
        self.github, self.name, self.default_branch = github, name, default_branch
        self.id = github.register(self)
        self.former_names: list[str] = []
        self.path = github.folder / f"{name}.git"
        self.git = _ServersGit(self.path)
        self.private = True
        self.free_plan = False
        self.checks_readable = True
        """False for a fine-grained token."""
        self.people = {OWNER: "admin", MAINTAINER: "write"}
        self.merge_methods = ["squash", "merge", "rebase"]
        self.rules = Rules()
        self.secrets: list[str] = []
        self.issues: list[Issue] = []
        self.pulls: list[Pull] = []
        self.checks: dict[str, list[Check]] = {}
        self.between_jobs: set[int] = set()
        """The workflow runs that go on, though each job that they list has ended."""
        self.reruns: list[int] = []
        self.on_rerun: Callable[[Check], object] = lambda check: None
        self._trials: dict[tuple[str, str], tuple[str, bool]] = {}
        self.path.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", default_branch, self.path], check=True)
        # Loose refs can be read without starting git, which a fingerprint of hundreds of PRs needs.
        self.git("config", "receive.autogc", "false")

    def can_write(self, login: str) -> bool:
        return self.people.get(login) in ("admin", "write")

    def rename(self, name: str) -> None:
        self.former_names.append(self.name)
        self.name = name

    def tip(self, branch: str) -> str:
        ref = self.path / "refs/heads" / branch
        return ref.read_text().strip() if ref.is_file() else ""

    def file(self, path: str, commit: str = "HEAD") -> str | None:
        result = self.git.attempt("cat-file", "blob", f"{commit}:{path}")
        return None if result.status else result.output

    def as_person(self, login: str) -> Git:
        return self.git.using({"user.name": login, "user.email": f"{login}@example.com"})

    def commit(self, files: Mapping[str, str | None], *, branch: str = "", by: str = MAINTAINER, onto: str = "") -> str:
        """A file whose text is None is deleted. A new branch starts from the default one."""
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
        """The merged tree, or nothing on a conflict; and whether the head is behind the base."""
        if (base, head) not in self._trials:
            if self.git.attempt("merge-base", "--is-ancestor", base, head).status:
                tree, conflicts = merge_trees(self.git, base, head)
                self._trials[base, head] = "" if conflicts else tree, True
            else:
                self._trials[base, head] = f"{head}^{{tree}}", False
        return self._trials[base, head]

    def open_issue(self, title: str, body: str = "", *, by: str = MAINTAINER, labelled_by: str = MAINTAINER) -> Issue:
        """With nobody as `labelled_by`, it gets no label."""
        self.issues.append(issue := Issue(self, len(self.issues) + len(self.pulls) + 1, title, body, by))
        if labelled_by:
            issue.label(by=labelled_by)
        return issue

    def open_pull(self, branch: str, title: str, body: str = "", *, by: str = MAINTAINER, base: str = "") -> Pull:
        number, base = len(self.issues) + len(self.pulls) + 1, base or self.default_branch
        self.pulls.append(
            pull := Pull(self, number, title, body, by, branch=branch, base=base, last_head=self.tip(branch))
        )
        return pull

    def check(self, commit: str, name: str, result: str, *, workflow: str = "CI", log: str = "") -> Check:
        """Finishes the running check of that name, or else adds a newer one."""
        checks = self.checks.setdefault(commit, [])
        for check in checks:
            if (check.name, check.workflow) == (name, workflow) and check.result in ("queued", "in_progress"):
                check.result, check.log = result, log
                return check
        run_id = next((check.run_id for check in checks if check.workflow == workflow), self.github.register(None))
        checks.append(check := Check(self, commit, name, result, workflow, run_id, log))
        return check

    def newest_checks(self, commit: str) -> list[Check]:
        return list({(check.name, check.workflow): check for check in self.checks.get(commit, ())}.values())
