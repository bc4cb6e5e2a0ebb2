"""A repo: its people, its branch rules, and the checks on its commits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from .git import Files, Git
from .issue import Issue
from .pull import PullRequest
from .world import MAINTAINER, No, World, fitting

METHODS = ("squash", "merge", "rebase")
UNFINISHED = ("requested", "queued", "waiting", "pending", "in_progress")


class Rules(NamedTuple):
    required_checks: Sequence[str] = ()
    up_to_date: bool = False
    approvals: int = 0
    resolve_threads: bool = False
    signed_commits: bool = False
    merge_methods: Sequence[str] = METHODS
    classic: bool = False
    """Set as classic branch protection, not as a ruleset."""


@dataclass
class Check:
    """A check run, or with no `event`, a commit status. With no `workflow` it is another app's, not a job."""

    id: int
    name: str
    result: str
    at: str
    summary: str = ""
    workflow: str = ""
    event: str = ""
    run_id: int = 0
    log: str = ""

    @property
    def running(self) -> bool:
        return self.result in UNFINISHED

    @property
    def passes(self) -> bool:
        return self.result in ("success", "neutral", "skipped")


class Rerun(NamedTuple):
    """`checks` are the new, queued runs. A story finishes one by setting its `result`, or with `check()`."""

    repo: "Repo"
    pr: PullRequest | None
    sha: str
    workflow: str
    failed_only: bool
    checks: list[Check]


@dataclass(eq=False, repr=False)
class Repo:
    world: World
    git: Git
    name: str
    default_branch: str
    private: bool = False
    people: dict[str, str] = field(default_factory=dict)
    """Login to read, triage, write, maintain or admin."""
    merge_methods: Sequence[str] = METHODS
    merge_queue: bool = False
    secrets: Iterable[str] = ()
    free_plan: bool = False
    checks_readable: bool = True

    def __post_init__(self) -> None:
        self.id, self.database_id = self.world.add(self)
        self.path = self.git.path
        self.people = {self.world.viewer: "admin", MAINTAINER: "write", **self.people}
        self.numbers = count(1)
        self.issues: list[Issue] = []
        self.prs: list[PullRequest] = []
        self.reruns: list[Rerun] = []
        self.checks: dict[str, list[Check]] = defaultdict(list)
        self._rules = Rules()
        self.rename(self.name)

    def rename(self, name: str) -> None:
        with self.world.lock:
            self.name, self.world.repos[name.lower()] = name, self

    def protect(self, **rules: Any) -> None:
        """Sets the `Rules` of the default branch."""
        self._rules = Rules(**rules)

    def rules_for(self, branch: str) -> Rules:
        return self._rules if branch == self.default_branch and not self.free_plan else Rules()

    def role(self, login: str) -> str:
        return self.people.get(login, "read")

    def can_write(self, login: str) -> bool:
        return self.role(login) in ("write", "maintain", "admin")

    @property
    def branches(self) -> list[str]:
        return self.git.branches()

    def ref(self, branch: str, fork: bool = False) -> str:
        return f"refs/{'forks' if fork else 'heads'}/{branch}"

    def tip(self, branch: str = "") -> str:
        """Empty if there is no such branch."""
        return self.git.tip(self.ref(branch or self.default_branch)) or ""

    def file(self, path: str, ref: str = "") -> str | None:
        """`ref` is a branch or a commit."""
        entry = self.git.entry(self.tip(ref) or ref, path)
        return self.git.text(entry[1]) if entry else None

    def push(self, files: Files, *, branch: str = "", by: str = MAINTAINER, message: str = "Update files") -> str:
        with self.world.lock:
            parent = self.tip(branch) or self.tip()
            return self.git.commit(self.ref(branch or self.default_branch), parent, files, message, by)

    def numbered(self, number: int) -> Issue:
        for item in (*self.issues, *self.prs):
            if item.number == number:
                return item
        raise No(404, f"Could not resolve to an issue or pull request with the number of {number}")

    def open_issue(self, title: str, body: str = "", *, labels: Iterable[str] = (), by: str = MAINTAINER) -> Issue:
        """`labels` are put on in the author's name, as an issue template's are."""
        with self.world.lock:
            issue = Issue(self, title, body, by)
            for label in labels:
                issue.label(label, by=by)
            self.issues.append(issue)
            return issue

    def open_pr(
        self,
        title: str,
        files: Files | None = None,
        *,
        body: str = "",
        branch: str = "",
        base: str = "",
        by: str = MAINTAINER,
        fork: bool = False,
        draft: bool = False,
    ) -> PullRequest:
        """Commits `files` to `branch` first, if there are any."""
        with self.world.lock:
            branch, base = branch or f"patch-{len(self.prs) + 1}", base or self.default_branch
            ref, onto = self.ref(branch, fork), self.tip(base)
            head = self.git.commit(ref, self.git.tip(ref) or onto, files, title, by) if files else self.git.tip(ref)
            if not (head and onto and title):
                raise No(422, "The head, the base or the title is invalid")
            if any((pr.branch, pr.base, pr.fork, pr.state) == (branch, base, fork, "OPEN") for pr in self.prs):
                raise No(422, f"A pull request already exists for {branch}")
            if not files and not self.git.commits(onto, head):
                raise No(422, f"No commits between {base} and {branch}")
            pr = PullRequest(self, title, body, by, branch, base, fork)
            pr.draft = draft
            self.prs.append(pr)
            pr.notice_push()
            return pr

    def check(
        self,
        name: str,
        result: str = "success",
        *,
        workflow: str = "CI",
        event: str = "push",
        log: str = "",
        summary: str = "",
        sha: str = "",
    ) -> Check:
        """Finishes that check if it is running. Otherwise it runs anew, and the commit lists both runs."""
        with self.world.lock:
            checks = self.checks[sha or self.tip()]
            run = [check for check in checks if (check.workflow, check.event) == (workflow, event)]
            check = next((check for check in run if check.name == name and check.running), None)
            if not check:
                run_id = run[0].run_id if run else self.world.number() if workflow else 0
                check = Check(self.world.number(), name, result, self.world.stamp(), "", workflow, event, run_id)
                checks.append(check)
            check.result, check.log, check.summary = result, log, summary
            return check

    def status(self, context: str, state: str = "success", description: str = "", *, sha: str = "") -> Check:
        if state not in ("error", "failure", "pending", "success"):
            raise No(422, "State is not included in the list")
        with self.world.lock:
            status = Check(self.world.number(), context, state, self.world.stamp(), fitting(description, 140))
            checks = self.checks[sha or self.tip()]
            checks[:] = [*(check for check in checks if check.event or check.name.lower() != context.lower()), status]
            return status

    def newest_checks(self, sha: str) -> list[Check]:
        return list({(check.name, check.workflow, check.event): check for check in self.checks.get(sha, [])}.values())

    def run(self, run_id: int) -> tuple[str, list[Check]]:
        """The commit and the newest jobs of a workflow run."""
        for sha in self.checks:
            if jobs := [check for check in self.newest_checks(sha) if check.workflow and check.run_id == run_id]:
                return sha, jobs
        raise No(404, "Not Found")

    def rerun(self, run_id: int, failed_only: bool) -> None:
        sha, jobs = self.run(run_id)
        again = [job for job in jobs if not (failed_only and job.passes)]
        if any(job.running for job in jobs) or not again:
            raise No(403, "This workflow run cannot be retried")
        queued = [self.check(job.name, "queued", workflow=job.workflow, event=job.event, sha=sha) for job in again]
        pr = next((pr for pr in self.prs if pr.head == sha), None)
        self.reruns.append(Rerun(self, pr, sha, jobs[0].workflow, failed_only, queued))
        for callback in self.world.on_rerun:
            callback(self.reruns[-1])
