"""What GitHub said, in Foundry's terms. Each value is whole: a partial read never becomes one."""

from enum import StrEnum

from msgspec import Struct

LABEL = "foundry"
WORKFLOWS_FOLDER = ".github/workflows"
THE_ISSUE = "The issue"
"""What `Snapshot.gone` holds when that is the task's issue."""
LABEL_EVENT_DELAY = 60
"""For how many seconds a label may show before the event that says who put it on."""


class Actor(Struct, frozen=True):
    login: str
    """Without `[bot]`. A person can hold an app's bare name, so never compare it without `bot`."""
    bot: bool = False
    can_write: bool = False


class Comment(Struct, frozen=True):
    id: str
    author: Actor
    body: str
    created_at: float
    by_viewer: bool = False
    """Written with Foundry's token: by Foundry, or by the person who owns the token."""
    editor: Actor | None = None
    edited_at: float = 0


class Edit(Struct, frozen=True):
    """A change to an issue's title or body."""

    actor: Actor
    at: float


class LinkedPr(Struct, frozen=True):
    number: int
    branch: str


class Issue(Struct, frozen=True, kw_only=True):
    id: str
    number: int
    url: str
    open: bool
    title: str
    body: str
    labels: tuple[str, ...] = ()
    """In lower case."""
    base_label: str = ""
    """The branch that a `base:` label names, in its own case."""
    labelled: Edit | None = None
    """The newest time that the `foundry` label was put on."""
    edits: tuple[Edit, ...] = ()
    comments: tuple[Comment, ...] = ()
    open_prs: tuple[LinkedPr, ...] = ()
    parent: str = ""
    """The address of the issue that this is a sub-issue of."""


class Blocker(Struct, frozen=True):
    """An issue or a PR that a task depends on."""

    id: str
    name: str
    open: bool
    done: bool = False
    is_pr: bool = False


class CheckStatus(StrEnum):
    RUNNING = "running"
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"
    """Also stale, or never started: there is no result, and nothing for an agent to fix."""
    NEEDS_APPROVAL = "needs approval"


class Check(Struct, frozen=True):
    """A job of a workflow's newest run, or else a report, check or commit status that nothing has replaced."""

    name: str
    status: CheckStatus
    id: int = 0
    """A check run's id, which for Actions is also the job's. A commit status or a whole workflow has none."""
    run_id: int = 0
    workflow: str = ""
    """Its workflow's name, which another can share."""
    url: str = ""
    summary: str = ""
    file: str = ""
    """Its workflow's file, which tells workflows apart."""
    events: tuple[str, ...] = ()
    """The event that started its run, and those of the cancelled runs that it took over from."""
    waiting: bool = False
    """It counts as running, but an environment's rules hold it back, usually for a person's approval."""

    @property
    def log_key(self) -> str:
        """What tells its log from that of another job of the same name."""
        return f"{self.id} {self.name}"


class Review(Struct, frozen=True):
    comment: Comment
    state: str
    """GitHub's word: COMMENTED, APPROVED, CHANGES_REQUESTED or DISMISSED. Pending reviews are left out."""
    commit: str


class Thread(Struct, frozen=True):
    id: str
    resolved: bool
    path: str
    line: int | None
    review_id: str
    """The review that opened it."""
    comments: tuple[Comment, ...]
    first_lines: tuple[int, int] | None = None
    """The first and the last line that it was about when it was opened."""
    code: str = ""
    """Those lines, as the diff then showed them."""


class Ejection(Struct, frozen=True):
    """The last time that a merge queue dropped the PR without merging it."""

    id: str
    reason: str
    failed_checks: tuple[str, ...] = ()


class PrState(StrEnum):
    OPEN = "OPEN"
    CLOSED = "CLOSED"
    MERGED = "MERGED"


class PullRequest(Struct, frozen=True, kw_only=True):
    id: str
    number: int
    url: str
    state: PrState
    title: str
    body: str
    author: Actor
    branch: str
    head: str
    base: str
    base_head: str
    merged_at: float | None = None
    draft: bool = False
    labels: tuple[str, ...] = ()
    from_fork: bool = False
    conflicting: bool | None = None
    """None while GitHub is still working it out."""
    merge_state: str = "UNKNOWN"
    """GitHub's `mergeStateStatus`."""
    review_required: bool = False
    has_queue: bool = False
    in_queue: bool = False
    ejection: Ejection | None = None
    checks: tuple[Check, ...] = ()
    base_checks: tuple[Check, ...] = ()
    reviews: tuple[Review, ...] = ()
    """Oldest first, as are threads and comments."""
    threads: tuple[Thread, ...] = ()
    comments: tuple[Comment, ...] = ()


class BranchRules(Struct, frozen=True):
    """Rulesets and classic protection, taken together."""

    required_checks: tuple[str, ...] = ()
    up_to_date: bool = False
    resolve_threads: bool = False
    signed_commits: bool = False
    approvals: tuple[str, ...] = ()
    """The particular people's approvals that they ask for, in words. GitHub does not say which are missing."""
    others: tuple[str, ...] = ()
    """What else they ask for, in words."""
    merge_methods: tuple[str, ...] = ("squash", "merge", "rebase")


class Trigger(Struct, frozen=True):
    """An event under a workflow's `on:`, with its filters."""

    event: str
    types: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    branches_ignore: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    paths_ignore: tuple[str, ...] = ()
    only_tags: bool = False


class Workflow(Struct, frozen=True):
    file: str
    """Its name within `.github/workflows`."""
    name: str
    on_pull_request: bool
    """New code in a PR starts it, if its filters allow."""
    triggers: tuple[Trigger, ...] = ()


class Repo(Struct, frozen=True, kw_only=True):
    """A repo, with the files of its default branch that steer Foundry."""

    id: str
    key: str
    """Safe as a file name, and the same after a rename."""
    name: str
    """`owner/repo`, as GitHub spells it now."""
    url: str
    clone_url: str
    default_branch: str
    private: bool
    can_push: bool
    merge_methods: tuple[str, ...]
    workflows: tuple[Workflow, ...] = ()
    policy_text: str = ""
    backlog: tuple[str, ...] = ()
    """The names of the files in `specs/backlog`."""


class Snapshot(Struct, frozen=True):
    """All that is known of one task's issue and PR, with the fingerprints that it was read at."""

    issue: Issue | None = None
    pr: PullRequest | None = None
    rules: BranchRules = BranchRules()
    open_failures: tuple[Check, ...] = ()
    """The jobs that were seen to fail or be cancelled on any of the PR's heads, and have not passed since."""
    issue_fingerprint: str = ""
    pr_fingerprint: str = ""
    blockers: tuple[Blocker, ...] = ()
    blockers_fingerprint: str = ""
    read_at: float = 0
    reread_issue_until: float = 0
    """The issue has changed, and a label's event may still be on its way."""
    mergeability_asked_at: float = 0
    gone: str = ""
    """What GitHub says no longer exists, if anything."""
    unreadable: str = ""
    """Why GitHub has lastingly given nothing newer, if it has not."""
    stale: bool = False
    """Foundry has written to GitHub since, so nothing may be decided from this."""

    @property
    def comments(self) -> list[Comment]:
        """All that has been written on the PR and on the issue, reviews and threads included."""
        comments = list(self.issue.comments if self.issue else ())
        if pr := self.pr:
            comments += [*pr.comments, *(review.comment for review in pr.reviews)]
            comments += [comment for thread in pr.threads for comment in thread.comments]
        return comments

    @property
    def between_jobs(self) -> bool:
        """A workflow goes on with no job running. If it then just ends, no fingerprint moves."""
        checks = self.pr.checks if self.pr else ()
        return any(check.status is CheckStatus.RUNNING and check.run_id and not check.id for check in checks)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        return self.issue_fingerprint, self.pr_fingerprint, self.blockers_fingerprint
