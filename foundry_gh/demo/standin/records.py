"""The stand-in's repos, and their issues, pull requests and checks."""

import re
from dataclasses import dataclass, field

from foundry_gh.demo.standin.repo import BareRepo
from foundry_gh.demo.standin.store import MAINTAINER, OWNER, Store

PASSING = ("success", "neutral", "skipped")
UNFINISHED = ("queued", "in_progress", "pending", "waiting")


@dataclass(eq=False)
class DemoRecord:
    repo: "DemoRepo" = field(repr=False)

    def __post_init__(self) -> None:
        self.id = self.repo.github.register(self)
        self.created_at = self.updated_at = self.repo.github.now()


@dataclass(eq=False)
class DemoComment(DemoRecord):
    author: str
    body: str
    editor: str | None = None


@dataclass(eq=False)
class DemoReview(DemoComment):
    state: str = "COMMENTED"
    commit: str = ""


@dataclass(eq=False)
class DemoCheck(DemoRecord):
    """A job, or with no workflow a commit status. `result` is a conclusion or an unfinished status, in lower case."""

    commit: str
    name: str
    result: str
    workflow: str
    run_id: int
    log: str = ""
    file: str = "ci.yml"
    event: str = "pull_request"


@dataclass(eq=False)
class IssueEvent:
    """A labelling, an edit or a rename."""

    kind: str
    by: str
    at: float
    label: str = ""


@dataclass(eq=False)
class DemoItem(DemoRecord):
    number: int
    title: str
    body: str
    author: str
    state: str = "OPEN"
    comments: list[DemoComment] = field(default_factory=list)
    labels: list[str] = field(default_factory=list, kw_only=True)

    def touch(self) -> None:
        self.updated_at = self.repo.github.now()

    def comment(self, body: str, by: str = MAINTAINER) -> DemoComment:
        self.comments.append(comment := DemoComment(self.repo, by, body))
        self.touch()
        return comment

    def close(self) -> None:
        self.state = "CLOSED"
        self.touch()


@dataclass(eq=False)
class DemoIssue(DemoItem):
    history: list[IssueEvent] = field(default_factory=list)

    @property
    def url(self) -> str:
        return f"{self.repo.github.url}/{self.repo.name}/issues/{self.number}"

    @property
    def pulls(self) -> "list[DemoPull]":
        return [pull for pull in self.repo.pulls if self.number in pull.closes]

    def label(self, name: str = "foundry", by: str = MAINTAINER) -> None:
        self.labels = [*(label for label in self.labels if label != name), name]
        self._record_event("labelled", by, name)

    def _record_event(self, kind: str, by: str, label: str = "") -> None:
        self.touch()
        self.history.append(IssueEvent(kind, by, self.updated_at, label))


@dataclass(eq=False)
class DemoPull(DemoItem):
    branch: str = ""
    base: str = ""
    last_head: str = ""
    reviews: list[DemoReview] = field(default_factory=list)
    merged_with: str = ""
    merged_at: float | None = None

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

    def review(self, body: str = "", state: str = "COMMENTED", *, by: str = MAINTAINER, commit: str = "") -> DemoReview:
        review = DemoReview(self.repo, by, body, state=state, commit=commit or self.head)
        self.reviews.append(review)
        self.touch()
        return review

    @property
    def merge_state(self) -> str:
        if self.state != "OPEN":
            return "UNKNOWN"
        tree, _ = self.repo.trial_merge(self.repo.tip(self.base), self.head)
        if not tree:
            return "DIRTY"
        return "CLEAN" if all(result in PASSING for result in self.check_results.values()) else "UNSTABLE"

    @property
    def can_merge(self) -> bool:
        return self.merge_state not in ("DIRTY", "UNKNOWN")

    def is_open_from(self, branch: str) -> bool:
        return self.state == "OPEN" and self.branch == branch

    @property
    def check_results(self) -> dict[str, str]:
        return {check.name: check.result for check in self.repo.checks.get(self.head, ())}

    def merge(self, method: str = "squash", message: str = "") -> str:
        """Merge the PR as an admin would, heeding no rule."""
        repo, base, head = self.repo, self.repo.tip(self.base), self.head
        parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
        tree, _ = repo.trial_merge(base, head)
        commit = repo.as_person(OWNER).line("commit-tree", tree, *parents, "-m", message or self.title)
        repo.git("update-ref", f"refs/heads/{self.base}", commit, base)
        self.state = "MERGED"
        self.merged_with = method
        self.merged_at = repo.github.now()
        self.touch()
        for issue in repo.issues:
            if issue.number in self.closes:
                issue.close()
        return commit


class DemoRepo(BareRepo):
    issue_class = DemoIssue
    pull_class = DemoPull

    def __init__(self, github: Store, name: str, default_branch: str) -> None:
        super().__init__(github.folder / f"{name}.git", default_branch)
        self.github = github
        self.name = name
        self.id = github.register(self)
        self.private = True
        self.people = {OWNER: "admin", MAINTAINER: "write"}
        self.merge_methods = ["squash", "merge", "rebase"]
        self.issues: list[DemoIssue] = []
        self.pulls: list[DemoPull] = []
        self.checks: dict[str, list[DemoCheck]] = {}

    def is_named(self, name: str) -> bool:
        return name.lower() == self.name.lower()

    def can_write(self, login: str) -> bool:
        return self.people.get(login) in ("admin", "write")

    def open_issue(
        self, title: str, body: str = "", *, by: str = MAINTAINER, labelled_by: str = MAINTAINER
    ) -> DemoIssue:
        """Open an issue, labelled `foundry` unless `labelled_by` is empty."""
        issue = self.issue_class(self, self._next_number(), title, body, by)
        self.issues.append(issue)
        if labelled_by:
            issue.label(by=labelled_by)
        return issue

    def open_pull(self, branch: str, title: str, body: str = "", *, by: str = MAINTAINER, base: str = "") -> DemoPull:
        base = base or self.default_branch
        head = self.tip(branch)
        pull = self.pull_class(self, self._next_number(), title, body, by, branch=branch, base=base, last_head=head)
        self.pulls.append(pull)
        return pull

    def _next_number(self) -> int:
        return len(self.issues) + len(self.pulls) + 1

    def check(self, commit: str, name: str, result: str, *, workflow: str = "CI", log: str = "") -> DemoCheck:
        """Finish the running check of that name, or else add a newer one."""
        checks = self.checks.setdefault(commit, [])
        for check in checks:
            if (check.name, check.workflow) == (name, workflow) and check.result in ("queued", "in_progress"):
                check.result, check.log = result, log
                return check
        run_id = next((check.run_id for check in checks if check.workflow == workflow), self.github.register(None))
        checks.append(check := DemoCheck(self, commit, name, result, workflow, run_id, log))
        return check

    def newest_checks(self, commit: str) -> list[DemoCheck]:
        return list({(check.name, check.workflow): check for check in self.checks.get(commit, ())}.values())

    def jobs_of_run(self, run_id: int) -> list[DemoCheck]:
        return [check for commit in self.checks for check in self.newest_checks(commit) if check.run_id == run_id]

    def rerun(self, run_id: int, *, failed_only: bool) -> list[DemoCheck]:
        """Queue a workflow run's jobs again, and return them."""
        jobs = [job for job in self.jobs_of_run(run_id) if not failed_only or job.result not in PASSING]
        return [self.check(job.commit, job.name, "queued", workflow=job.workflow) for job in jobs]
