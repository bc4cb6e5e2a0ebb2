"""Repos, issues and PRs, with all that people and CI can do to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from foundry_gh.core.verdict import Verdict, marker, write_body, write_point
from foundry_gh.demo.standin.records import (
    PASSING,
    DemoCheck,
    DemoComment,
    DemoIssue,
    DemoPull,
    DemoRecord,
    DemoRepo,
    DemoReview,
)
from foundry_gh.demo.standin.store import MAINTAINER
from tests.standin.actions import Actions

ACTIONS = "github-actions[bot]"


@dataclass
class Ruleset:
    """One ruleset, for every branch."""

    required_checks: Sequence[str] = ()
    up_to_date: bool = False
    approvals: int = 0
    resolve_threads: bool = False
    signed_commits: bool = False
    code_owner: str = ""
    """Whose approval every file needs, however few approvals the ruleset counts."""
    others: Sequence[str] = ()
    """The types of further rules, which no PR meets."""
    name_pattern: dict | None = None
    """The parameters of a rule for the names of branches."""
    may_bypass: bool = False
    merge_queue: bool = False
    merge_methods: Sequence[str] = ("squash", "merge", "rebase")


@dataclass(eq=False)
class FakeThread(DemoRecord):
    pull: "FakePull" = field(repr=False)
    review: DemoReview
    path: str
    line: int
    comments: list[DemoComment]
    resolved: bool = False
    start_line: int | None = None

    def reply(self, body: str, by: str = MAINTAINER) -> None:
        self.comments.append(DemoComment(self.repo, by, body))
        self.pull.touch()


class Reopenable:
    def reopen(self) -> None:
        self.state = "OPEN"
        self.touch()


@dataclass(eq=False)
class FakeIssue(DemoIssue, Reopenable):
    blocked_by: "list[FakeIssue]" = field(default_factory=list)
    state_reason: str = "COMPLETED"
    parent: "FakeIssue | None" = None
    late_events: list = field(default_factory=list)

    def label_with_late_event(self, by: str = MAINTAINER) -> None:
        self.label(by=by)
        self.late_events.append(self.history.pop())

    def show_late_events(self) -> None:
        """As on GitHub, this leaves `updatedAt` alone."""
        self.history += self.late_events
        self.late_events = []

    def unlabel(self, name: str = "foundry") -> None:
        self.labels.remove(name)
        self.touch()

    def edit(self, body: str, by: str = MAINTAINER) -> None:
        self.body = body
        self._record_event("edited", by)

    def rename(self, title: str, by: str = MAINTAINER) -> None:
        self.title = title
        self._record_event("renamed", by)


@dataclass(eq=False)
class FakePull(DemoPull, Reopenable):
    draft: bool = False
    requested: list[str] = field(default_factory=list)
    """The people and teams who have been asked for a review."""
    from_fork: bool = False
    computing: bool = False
    """GitHub has not yet worked out whether it can merge."""
    computes_when_asked: bool = False
    """A REST read of the PR ends `computing`."""
    dirty_lingers: bool = False
    in_queue: bool = False
    ejections: list[tuple[str, str]] = field(default_factory=list)
    threads: list[FakeThread] = field(default_factory=list)

    @property
    def changed_files(self) -> list[str]:
        return self.repo.git.entries("diff", "--name-only", f"{self.base}...{self.head}")

    def file(self, path: str) -> str | None:
        return self.repo.file(path, self.head)

    def push(self, files: Mapping[str, str | None], by: str = MAINTAINER, onto: str = "") -> str:
        """Push a commit to the PR's branch. With `onto`, it is a force push."""
        return self.repo.commit(files, branch=self.branch, by=by, onto=onto)

    def check(self, name: str = "test", result: str = "success", **options) -> DemoCheck:
        return self.repo.check(self.head, name, result, **options)

    def review(self, body="", state="COMMENTED", *, by=MAINTAINER, inline=(), commit=""):
        """Post a review. Each of `inline` is a path, a line and a text, and starts a thread."""
        review = super().review(body, state, by=by, commit=commit)
        for path, line, text in inline:
            self.threads.append(FakeThread(self.repo, self, review, path, line, [DemoComment(self.repo, by, text)]))
        return review

    def verdict(self, reviewer: str, verdict: Verdict, commit: str = "") -> DemoReview:
        """Post a verdict as Foundry's workflows do."""
        body = f"{marker(reviewer, verdict.verdict, commit or self.head)}\n{write_body(reviewer, verdict)}"
        inline = [(point.path, point.line, write_point(point)) for point in verdict.points if point.line]
        return self.review(body, by=ACTIONS, inline=inline, commit=commit)

    def pending_review(self, by: str) -> DemoReview | None:
        return next((review for review in self.reviews if (review.author, review.state) == (by, "PENDING")), None)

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
    def merge_state(self):
        if self.dirty_lingers:
            return "DIRTY"
        state = "UNKNOWN" if self.computing else super().merge_state
        if state in ("UNKNOWN", "DIRTY"):
            return state
        rules = self.repo.rules
        _, behind = self.repo.trial_merge(self.repo.tip(self.base), self.head)
        if rules.up_to_date and behind:
            return "BEHIND"
        if (
            any(self.check_results.get(name) not in PASSING for name in rules.required_checks)
            or self.review_decision not in (None, "APPROVED")
            or (rules.code_owner and (rules.code_owner, "APPROVED") not in [(r.author, r.state) for r in self.reviews])
            or rules.others
            or (rules.resolve_threads and not all(thread.resolved for thread in self.threads))
        ):
            return "BLOCKED"
        return state

    @property
    def can_merge(self):
        return super().can_merge and not self.draft

    def is_open_from(self, branch):
        return super().is_open_from(branch) and not self.from_fork

    def merge(self, method="squash", message=""):
        commit = super().merge(method, message)
        self.in_queue = False
        return commit


class FakeRepo(Actions, DemoRepo):
    issue_class = FakeIssue
    pull_class = FakePull

    def __init__(self, github, name, default_branch):
        super().__init__(github, name, default_branch)
        self.former_names = []
        self.free_plan = False
        self.needs_saml = False
        self.checks_readable = True
        """False for a fine-grained token."""
        self.rules = Ruleset()
        self.secrets = []
        self.reactions = {}
        self.between_jobs = set()
        """The workflow runs that go on, though each job that they list has ended."""
        self.disabled_workflows = []
        self.reruns = []
        self.on_rerun = lambda check: None

    def rename(self, name: str) -> None:
        self.former_names.append(self.name)
        self.name = name

    def rename_default_branch(self, name: str) -> None:
        """As on GitHub, open PRs follow it, and git no longer knows the old name."""
        old, self.default_branch = self.default_branch, name
        self.git("branch", "--move", old, name)
        for pull in self.pulls:
            if (pull.base, pull.state) == (old, "OPEN"):
                pull.base = name
                pull.touch()

    def delete(self) -> None:
        self.github.repos.remove(self)
        for record in (self, *self.issues, *self.pulls):
            del self.github.records[record.id]
        self.path.rename(self.path.with_suffix(".deleted"))

    def is_named(self, name):
        return super().is_named(name) or name.lower() in map(str.lower, self.former_names)

    def rerun(self, run_id, *, failed_only):
        self.reruns.append(run_id)
        jobs = self.queue_again(run_id, failed_only=failed_only)
        for job in jobs:
            self.on_rerun(job)
        return jobs
