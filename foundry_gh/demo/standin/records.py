"""Issues, pull requests and what hangs on them, with what people and CI can do to each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foundry_gh.core.verdict import Verdict, marker, write_body, write_point

if TYPE_CHECKING:
    from foundry_gh.demo.standin.repo import Repo

OWNER, MAINTAINER, ACTIONS = "owner", "maria", "github-actions[bot]"
PASSING = ("success", "neutral", "skipped")


@dataclass(eq=False)
class Node:
    repo: "Repo" = field(repr=False)

    def __post_init__(self) -> None:
        self.id = self.repo.github.register(self)
        self.created_at = self.updated_at = self.repo.github.now()


@dataclass(eq=False)
class Comment(Node):
    author: str
    body: str
    editor: str | None = None


@dataclass(eq=False)
class Review(Comment):
    state: str = "COMMENTED"
    commit: str = ""


@dataclass(eq=False)
class Thread(Node):
    pull: "Pull" = field(repr=False)
    review: Review
    path: str
    line: int
    comments: list[Comment]
    resolved: bool = False

    def reply(self, body: str, by: str = MAINTAINER) -> None:
        self.comments.append(Comment(self.repo, by, body))
        self.pull.touch()


@dataclass(eq=False)
class Check(Node):
    """`result` is a conclusion or an unfinished status, in lower case. With no workflow it is a commit status."""

    commit: str
    name: str
    result: str
    workflow: str
    run_id: int
    log: str = ""


@dataclass(eq=False)
class Happening:
    """A labelling, an edit or a rename."""

    kind: str
    by: str
    at: float
    label: str = ""


@dataclass(eq=False)
class Item(Node):
    number: int
    title: str
    body: str
    author: str
    state: str = "OPEN"
    comments: list[Comment] = field(default_factory=list)

    def touch(self) -> None:
        self.updated_at = self.repo.github.now()

    def comment(self, body: str, by: str = MAINTAINER) -> Comment:
        self.comments.append(comment := Comment(self.repo, by, body))
        self.touch()
        return comment

    def close(self) -> None:
        self.state = "CLOSED"
        self.touch()

    def reopen(self) -> None:
        self.state = "OPEN"
        self.touch()


@dataclass(eq=False)
class Issue(Item):
    labels: list[str] = field(default_factory=list)
    history: list[Happening] = field(default_factory=list)
    blocked_by: "list[Issue]" = field(default_factory=list)
    state_reason: str = "COMPLETED"

    @property
    def url(self) -> str:
        return f"{self.repo.github.url}/{self.repo.name}/issues/{self.number}"

    @property
    def pulls(self) -> "list[Pull]":
        return [pull for pull in self.repo.pulls if self.number in pull.closes]

    def label(self, name: str = "foundry", by: str = MAINTAINER) -> None:
        self.labels = [*(label for label in self.labels if label != name), name]
        self._happened("labelled", by, name)

    def unlabel(self, name: str = "foundry") -> None:
        self.labels.remove(name)
        self.touch()

    def edit(self, body: str, by: str = MAINTAINER) -> None:
        self.body = body
        self._happened("edited", by)

    def rename(self, title: str, by: str = MAINTAINER) -> None:
        self.title = title
        self._happened("renamed", by)

    def _happened(self, kind: str, by: str, label: str = "") -> None:
        self.touch()
        self.history.append(Happening(kind, by, self.updated_at, label))


@dataclass(eq=False)
class Pull(Item):
    branch: str = ""
    base: str = ""
    last_head: str = ""
    draft: bool = False
    from_fork: bool = False
    computing: bool = False
    """GitHub has not yet worked out whether it can merge."""
    in_queue: bool = False
    ejections: list[tuple[str, str]] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    merged_with: str = ""

    @property
    def url(self) -> str:
        return f"{self.repo.github.url}/{self.repo.name}/pull/{self.number}"

    @property
    def head(self) -> str:
        if self.state == "OPEN":
            self.last_head = self.repo.tip(self.branch) or self.last_head
        return self.last_head

    @property
    def closes(self) -> list[int]:
        found = re.findall(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", self.body, re.IGNORECASE)
        return list(map(int, found)) if self.base == self.repo.default_branch else []

    @property
    def changed_files(self) -> list[str]:
        return self.repo.git.entries("diff", "--name-only", f"{self.base}...{self.head}")

    def file(self, path: str) -> str | None:
        return self.repo.file(path, self.head)

    def push(self, files: Mapping[str, str | None], by: str = MAINTAINER, onto: str = "") -> str:
        """With `onto`, a force push."""
        return self.repo.commit(files, branch=self.branch, by=by, onto=onto)

    def check(self, name: str = "test", result: str = "success", *, workflow: str = "CI", log: str = "") -> Check:
        return self.repo.check(self.head, name, result, workflow=workflow, log=log)

    def review(
        self,
        body: str = "",
        state: str = "COMMENTED",
        *,
        by: str = MAINTAINER,
        inline: Sequence[tuple[str, int, str]] = (),
        commit: str = "",
    ) -> Review:
        self.reviews.append(review := Review(self.repo, by, body, state=state, commit=commit or self.head))
        for path, line, text in inline:
            self.threads.append(Thread(self.repo, self, review, path, line, [Comment(self.repo, by, text)]))
        self.touch()
        return review

    def verdict(self, reviewer: str, verdict: Verdict, commit: str = "") -> Review:
        """As Foundry's workflows post it."""
        body = f"{marker(reviewer, verdict.verdict, commit or self.head)}\n{write_body(reviewer, verdict)}"
        inline = [(point.path, point.line, write_point(point)) for point in verdict.points if point.line]
        return self.review(body, by=ACTIONS, inline=inline, commit=commit)

    def eject(self, failed_check: str) -> None:
        tried = self.repo.commit({}, branch=f"gh-readonly-queue/pr-{self.number}", onto=self.head)
        self.repo.check(tried, failed_check, "failure")
        self.ejections.append((f"ejection-{self.number}-{len(self.ejections)}", tried))
        self.in_queue = False
        self.touch()

    @property
    def review_decision(self) -> str | None:
        opinions = {r.author: r.state for r in self.reviews if r.state != "COMMENTED" and self.repo.can_write(r.author)}
        if not self.repo.rules.approvals:
            return None
        if "CHANGES_REQUESTED" in opinions.values():
            return "CHANGES_REQUESTED"
        return "APPROVED" if [*opinions.values()].count("APPROVED") >= self.repo.rules.approvals else "REVIEW_REQUIRED"

    @property
    def merge_state(self) -> str:
        repo, rules = self.repo, self.repo.rules
        if self.computing or self.state != "OPEN":
            return "UNKNOWN"
        tree, behind = repo.trial_merge(repo.tip(self.base), self.head)
        results = {check.name: check.result for check in repo.checks.get(self.head, ())}
        if not tree:
            return "DIRTY"
        if rules.up_to_date and behind:
            return "BEHIND"
        if (
            any(results.get(name) not in PASSING for name in rules.required_checks)
            or self.review_decision not in (None, "APPROVED")
            or (rules.resolve_threads and not all(thread.resolved for thread in self.threads))
        ):
            return "BLOCKED"
        return "CLEAN" if all(result in PASSING for result in results.values()) else "UNSTABLE"

    def merge(self, method: str = "squash") -> str:
        """Like an admin, it heeds no rule."""
        repo, base, head = self.repo, self.repo.tip(self.base), self.head
        parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
        commit = repo.as_person(OWNER).line("commit-tree", repo.trial_merge(base, head)[0], *parents, "-m", self.title)
        repo.git("update-ref", f"refs/heads/{self.base}", commit, base)
        self.state, self.merged_with, self.in_queue = "MERGED", method, False
        self.touch()
        for issue in repo.issues:
            if issue.number in self.closes:
                issue.close()
        return commit
