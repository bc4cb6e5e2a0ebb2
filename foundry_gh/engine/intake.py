"""Finding labelled issues, and taking each exactly once."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.posts.wording import says_ended
from foundry_gh.core.routing import require_an_agent
from foundry_gh.core.snapshot import LABEL, LABEL_EVENT_DELAY, Issue, Repo, Snapshot
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.core.text import listed, one_line
from foundry_gh.core.trust import is_own, spec_of, why_not_take
from foundry_gh.engine import pin
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import Project, find_project, known_projects
from foundry_gh.engine.observe import observe_one
from foundry_gh.github import reads
from foundry_gh.registry.kv import Key

BACKLOG = "specs/backlog"


class Found(Struct, frozen=True):
    repo: str
    issue: int | None
    title: str
    status: Literal["new", "queued", "taken", "skipped", "backlog"]
    """`new` if it would be taken, `queued` if it just was, `taken` if it has an open task, `skipped` or `backlog`."""
    reason: str
    task: str | None = None
    agent: str | None = None
    file: str | None = None


def _skipped_key(issue_id: str) -> Key[tuple[str, Found]]:
    """Why an issue was skipped, after its `updatedAt` at the time. It is read again only once that changes."""
    return Key(f"skipped:{issue_id}", tuple[str, Found])


class Intake:
    """With `take` off this only looks, which is all that `scan` and `--dry-run` are."""

    def __init__(self, engine: Engine, repo: str | None, *, take: bool) -> None:
        self.engine, self.take = engine, take
        self.found: list[Found] = []
        self.unsettled = False
        """A skipped issue has only just changed, so a label's event may yet come, which moves no fingerprint."""
        self.projects, self.problems = ([find_project(engine, repo)], []) if repo else known_projects(engine)
        if not self.projects and not self.problems:
            raise FoundryError(f"No repo is given. Name one, or set KNOWN_PROJECTS in {engine.settings.local_file}.")

    def run(self) -> "Intake":
        """Whatever goes wrong is one of `problems`, since tasks that are under way must still go on."""
        try:
            self._list()
        except FoundryError as error:
            self.problems.append(error)
        return self

    def _list(self) -> None:
        engine = self.engine
        listings = reads.labelled_issues(engine.github, [project.name for project in self.projects])
        require_an_agent(engine.settings, engine.usable)
        unread: list[tuple[Project, reads.ListedIssue]] = []
        for project in self.projects:
            listing = listings.get(project.name, Unreachable(f"GitHub did not list the issues of {project.name}."))
            if isinstance(listing, FoundryError):
                self.problems.append(listing)
                continue
            for entry in listing:
                if known := self._known(entry):
                    self.found.append(known)
                else:
                    unread.append((project, entry))
        if unread:
            self._read(unread)
        self.found.sort(key=lambda found: (found.repo, found.issue or 0))

    def list_backlog(self) -> "Intake":
        """Spec files are only listed. The operator sets the scope, so none is ever taken unasked."""
        if self.problems and not self.found:
            return self
        repos = reads.repos(self.engine.github, [project.name for project in self.projects])
        files = [
            (repo, name)
            for project in self.projects
            if isinstance(repo := repos.get(project.name), Repo)
            for name in _backlog_names(repo, project.checkout)
        ]
        tasks = self.engine.registry.tasks(archived_too=True) if files else []
        taken = {(task.repo, Path(task.spec_file).name): task for task in tasks if task.spec_file}
        self.found += (_in_backlog(repo, name, taken.get((repo.name, name))) for repo, name in files)
        return self

    def _known(self, entry: reads.ListedIssue) -> Found | None:
        task = self.engine.registry.task_for_issue(entry.id)
        if task and task.state.open:
            return _taken(task, "taken")
        skipped = self.engine.registry.kv.get(_skipped_key(entry.id))
        return skipped[1] if skipped and skipped[0] == entry.updated_at else None

    def _read(self, unread: Sequence[tuple[Project, reads.ListedIssue]]) -> None:
        issues = reads.issues(self.engine.github, [entry.id for _, entry in unread])
        repos = reads.repos(self.engine.github, {project.name for project, _ in unread})
        for project, entry in unread:
            repo, issue = repos.get(project.name), issues.get(entry.id)
            try:
                if isinstance(repo, FoundryError):
                    raise repo
                if not repo or not issue:
                    raise Unreachable(f"GitHub's answer about {project.name} was incomplete. The next pass asks again.")
                self.found.append(self._consider(project, writable(repo), issue, entry))
            except FoundryError as error:
                self.problems.append(error)

    def _consider(self, project: Project, repo: Repo, issue: Issue, entry: reads.ListedIssue) -> Found:
        engine, title = self.engine, one_line(issue.title)
        task = engine.registry.task_for_issue(issue.id)
        if reason := _lasting_reason_to_skip(issue, task):
            found = Found(repo.name, issue.number, title, "skipped", reason, task.id if task else None)
            if self.take and self._has_settled(entry) and issue.labelled:
                engine.registry.kv.set(_skipped_key(issue.id), (entry.updated_at, found))
            return found
        # Not stored: closing that PR does not touch the issue.
        if others := [f"#{pr.number}" for pr in issue.open_prs if not task or pr.number != task.pr]:
            return Found(repo.name, issue.number, title, "skipped", f"It already has the open PR {listed(others)}.")

        spec = spec_of(issue)
        way = pin.route_for(engine, repo, issue.title, spec, issue)
        if not self.take:
            reason = f"{way.agent_model} would build it ({way.why})."
            return Found(repo.name, issue.number, title, "new", reason, agent=way.agent_model.agent)
        if task and task.state is State.CLOSED:
            return self._revive(task)
        assert issue.labelled
        with engine.registry.transaction():
            holder = engine.registry.task_for_issue(issue.id)
            if holder and (not task or holder.id != task.id or holder.state.open):
                return _taken(holder, "taken")
            task = pin.add_task(
                engine,
                repo,
                f"issue-{issue.number}",
                way,
                Snapshot(issue=issue, stale=True),
                issue.labelled.actor.login,
                origin=Origin.LABEL,
                title=issue.title,
                spec=spec,
                checkout=project.checkout,
            )
        return _taken(task, "queued")

    def _has_settled(self, entry: reads.ListedIssue) -> bool:
        kv, key, now = self.engine.registry.kv, Key(f"changed:{entry.id}", tuple[str, float]), self.engine.clock.now()
        first_seen = kv.get(key)
        if not first_seen or first_seen[0] != entry.updated_at:
            kv.set(key, (entry.updated_at, now))
        elif abs(now - first_seen[1]) > LABEL_EVENT_DELAY:
            return True
        self.unsettled = True
        return False

    def _revive(self, task: Task) -> Found:
        with self.engine.lock(task.id):
            task = self.engine.registry.task(task.id)
            if task.state is State.CLOSED:
                snapshot = observe_one(self.engine, task, thorough=True)
                if snapshot.issue and not _lasting_reason_to_skip(snapshot.issue, task):
                    pin.relabelled(self.engine, task, snapshot)
        return _taken(self.engine.registry.task(task.id), "queued")


def writable(repo: Repo) -> Repo:
    if not repo.can_push:
        raise FoundryError(f"The token cannot push to {repo.name}. Use one with write access to it.")
    return repo


def _lasting_reason_to_skip(issue: Issue, task: Task | None) -> str | None:
    if not issue.open:
        return "It is closed."
    if LABEL in issue.labels and not issue.labelled:
        return "GitHub does not yet show who labelled it. If that lasts, label it again."
    if reason := why_not_take(issue):
        return reason
    if task and not task.state.open and issue.labelled and issue.labelled.at <= task.labelled_at:
        return f"Its task {task.shown_state.phrase}. Label it again to start over."
    # With the registry lost, only the status comment remembers that a person has turned this work down.
    ended = [comment.edited_at for comment in issue.comments if is_own(comment) and says_ended(comment.body)]
    if not task and issue.labelled and issue.labelled.at < max(ended, default=0):
        return "Its status comment says that its task has ended. Label it again to start over."
    try:
        spec_of(issue)
    except FoundryError as error:
        return str(error)
    return None


def _backlog_names(repo: Repo, checkout: str) -> list[str]:
    local = [path.name for path in Path(checkout, BACKLOG).glob("*")] if checkout else []
    return [name for name in sorted({*repo.backlog, *local}) if name.lower().endswith((".md", ".txt"))]


def _in_backlog(repo: Repo, name: str, task: Task | None) -> Found:
    path = f"{BACKLOG}/{name}"
    reason = (
        f"Its task {task.shown_state.phrase}."
        if task
        else f"To start it: foundry spawn {repo.name} {shlex.quote(path)}"
    )
    return Found(repo.name, None, one_line(name), "backlog", reason, task.id if task else None, file=path)


def _taken(task: Task, status: Literal["queued", "taken"]) -> Found:
    assert task.issue
    return Found(task.repo, task.issue, task.title, status, task.reason, task.id, task.agent_model.agent)
