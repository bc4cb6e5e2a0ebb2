"""Reading GitHub: one cheap fingerprint of everything, then details of what moved."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core import marks
from foundry_gh.core.case import Case
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Blocker, BranchRules, Issue, PullRequest, Snapshot
from foundry_gh.core.task import State, Task
from foundry_gh.engine import dependencies
from foundry_gh.engine.context import Engine
from foundry_gh.github import reads
from foundry_gh.github.client import Client

T = TypeVar("T")
RULES_LIFE = 300
# A fingerprint cannot see a thread being resolved, or a re-run that ends as the last one did.
# So each pass also reads the few PRs that have gone longest unread, which costs one request.
DETAIL_LIFE = 600
OLD_DETAILS_A_PASS = 10
_NOTHING = reads.FingerprintBatch({}, {}, {}, {}, {})


class Observation(Struct, frozen=True):
    """A snapshot, and the version that the task had before anyone began to read it."""

    snapshot: Snapshot
    version: int


def branch_rules(engine: Engine, repo_name: str, branch: str, *, fresh: bool = False) -> BranchRules:
    key, now = f"rules:{repo_name}:{branch}", engine.clock.now()
    known = engine.registry.recall(key, tuple[BranchRules, float])
    if known and not fresh and 0 <= now - known[1] < RULES_LIFE:
        return known[0]
    rules = reads.branch_rules(engine.github, repo_name, branch)
    engine.registry.remember(key, (rules, now))
    return rules


def mark_stale(engine: Engine, case: Case) -> None:
    """Before a write, so that a crash in the middle of it also makes the next pass look again."""
    if case.snapshot.pr or not case.unpublished:
        engine.save_snapshot(case.task.id, replace(case.snapshot, stale=True))


def observe_one(engine: Engine, task: Task, *, thorough: bool = False) -> Snapshot:
    observation = Observer(engine, [task], thorough=thorough).observations()[task.id]
    if isinstance(observation, FoundryError):
        raise observation
    return observation.snapshot


class Observer:
    """Takes the fingerprints as it is made, and raises if GitHub gives nothing at all."""

    def __init__(
        self, engine: Engine, tasks: Sequence[Task], watched: Sequence[str] = (), *, thorough: bool = False
    ) -> None:
        self._engine, self._tasks, self._thorough = engine, tasks, thorough
        self._now, self._before = engine.clock.now(), {task.id: engine.snapshot(task.id) for task in tasks}
        blockers = [
            b for task in tasks if dependencies.may_be_blocked(task) for b in self._before[task.id].blockers if b.id
        ]
        nodes = reads.NodeIds(
            prs=_distinct([*(task.pr_id for task in tasks), *(b.id for b in blockers if b.is_pr)]),
            issues=_distinct([*(task.issue_id for task in tasks), *(b.id for b in blockers if not b.is_pr)]),
            repos=_distinct([task.repo_id for task in tasks]),
        )
        for task in tasks:
            issue = self._before[task.id].issue
            if issue and issue.labelled and issue.labelled.at == task.labelled_at:
                engine.github.labellings[issue.id] = issue.labelled
        self._repos = {repo_id: engine.known_repo(repo_id) for repo_id in nodes.repos}
        # What Foundry has itself changed, or never read, will have to be read whatever its fingerprint says.
        read_in_full = reads.NodeIds(
            prs=_distinct(
                [
                    t.pr_id
                    for t in tasks
                    if thorough or self._before[t.id].stale or not self._before[t.id].pr_fingerprint
                ]
            ),
            issues=_distinct([t.issue_id for t in tasks if thorough or not self._before[t.id].issue_fingerprint]),
            repos=[repo_id for repo_id, known in self._repos.items() if thorough or not known.fingerprint],
        )
        self._batch = (
            reads.fetch_fingerprints(engine.github, nodes, labelled=watched, read_in_full=read_in_full)
            if tasks or watched
            else _NOTHING
        )
        self._fingerprints = self._batch.fingerprints
        self.label_fingerprints = {node: self._batch.label_fingerprints.get(node, "") for node in watched}

    def observations(self) -> dict[str, Observation | FoundryError]:
        """A task that could not be read whole gets its error instead."""
        tasks, repo_errors = self._tasks, self._refresh_repos()
        moved_issues = [t.issue_id for t in tasks if self._moved(t.issue_id, self._before[t.id].issue_fingerprint)]
        issues = self._with_the_rest(self._batch.issues, reads.issues, moved_issues)
        moved_prs = self._moved_prs(issues)
        prs = self._with_the_rest(self._batch.prs, reads.pull_requests, moved_prs + self._long_unread(moved_prs))
        blockers = self._blockers()
        unknown = {*moved_issues, *moved_prs} - issues.keys() - prs.keys()

        observations: dict[str, Observation | FoundryError] = {}
        for task in tasks:
            try:
                if error := repo_errors.get(task.repo_id):
                    raise error
                nodes = _distinct([task.issue_id, task.pr_id])
                found = blockers.get(task.id, self._before[task.id].blockers)
                if found is None or any(node in unknown or node not in self._fingerprints for node in nodes):
                    raise Unreachable(f"GitHub's answer about {task.repo} was incomplete. The next pass asks again.")
                snapshot = self._snapshot(task, issues.get(task.issue_id), prs.get(task.pr_id), found)
                # A person may have changed the very rule that a task in `attention` names.
                if task.pr_id in prs and (task.pr_id in moved_prs or task.state is State.ATTENTION):
                    snapshot = replace(snapshot, rules=self._rules(task, prs[task.pr_id]))
                observations[task.id] = Observation(snapshot, task.version)
            except FoundryError as error:
                observations[task.id] = error
        return observations

    def _with_the_rest(
        self, read: dict[str, T], reader: Callable[[Client, list[str]], dict[str, T]], ids: list[str]
    ) -> dict[str, T]:
        """The tasks that did not move can still be tended when the details of the others are not to be had."""
        with suppress(Unreachable):
            if rest := [node for node in ids if node not in read]:
                return read | reader(self._engine.github, rest)
        return read

    def _refresh_repos(self) -> dict[str, FoundryError]:
        moved = [repo_id for repo_id, known in self._repos.items() if self._moved(repo_id, known.fingerprint)]
        answers = self._with_the_rest(self._batch.repos, reads.repos_by_id, moved)
        errors: dict[str, FoundryError] = {}
        for repo_id, known in self._repos.items():
            repo = answers.get(repo_id, None if repo_id in moved else known.repo)
            # A token that has lost access sees the same as after a deletion, so this closes no task.
            if self._fingerprints.get(repo_id) == reads.GONE:
                errors[repo_id] = FoundryError(f"{known.repo.name} is gone, or the token may no longer read it.")
            elif repo is None or repo_id not in self._fingerprints:
                errors[repo_id] = Unreachable(f"GitHub's answer about {known.repo.name} was incomplete.")
            elif isinstance(repo, FoundryError):
                errors[repo_id] = repo
            elif repo_id in moved:
                self._engine.remember_repo(repo, self._fingerprints[repo_id])
        return errors

    def _moved(self, node: str, known_fingerprint: str) -> bool:
        fingerprint = self._fingerprints.get(node, reads.GONE)
        return fingerprint != reads.GONE and (self._thorough or fingerprint != known_fingerprint)

    def _moved_prs(self, issues: Mapping[str, Issue]) -> list[str]:
        # A merge closes the issue too. Seen alone, that would pass for the work being called off.
        closed = {node for node, issue in issues.items() if not issue.open}
        doubted = {task.id for task in self._tasks if self._before[task.id].stale or task.issue_id in closed}
        doubted |= {task.id for task in self._tasks if self._before[task.id].between_jobs}
        return [
            t.pr_id
            for t in self._tasks
            if self._moved(t.pr_id, "" if t.id in doubted else self._before[t.id].pr_fingerprint)
        ]

    def _long_unread(self, moved: Sequence[str]) -> list[str]:
        """Those that will soon be due come along, or PRs that moved at different times would each cost a request."""
        ages = [(self._now - self._before[t.id].read_at, t.pr_id) for t in self._tasks if self._moved(t.pr_id, "")]
        oldest = sorted((entry for entry in ages if entry[1] not in moved), reverse=True)[:OLD_DETAILS_A_PASS]
        due = oldest and oldest[0][0] > DETAIL_LIFE
        return [node for age, node in oldest if due and age > DETAIL_LIFE / 2]

    def _blockers(self) -> dict[str, tuple[Blocker, ...] | None]:
        stale = [
            task
            for task in self._tasks
            if self._blockers_fingerprint(task) not in ("", self._before[task.id].blockers_fingerprint)
        ]
        try:
            found = dependencies.read_blockers(self._engine, [(task.repo, task.issue_id, task.spec) for task in stale])
        except Unreachable:
            found = [None] * len(stale)
        return {task.id: blockers for task, blockers in zip(stale, found, strict=True)}

    def _blockers_fingerprint(self, task: Task) -> str:
        """Moves with the issue, where links are added and removed, and with each blocker."""
        if not dependencies.may_be_blocked(task):
            return ""
        nodes = (task.issue_id, *(blocker.id for blocker in self._before[task.id].blockers))
        return marks.digest(task.spec, task.nudges, list(map(self._fingerprints.get, nodes)))

    def _snapshot(
        self, task: Task, issue: Issue | None, pr: PullRequest | None, blockers: tuple[Blocker, ...]
    ) -> Snapshot:
        known, fingerprints = self._before[task.id], self._fingerprints
        names = {task.pr_id: f"PR #{task.pr}", task.issue_id: "The issue"}
        return replace(
            known,
            issue=issue or known.issue,
            pr=(pr or known.pr) if task.pr_id else None,
            blockers=blockers,
            issue_fingerprint=fingerprints.get(task.issue_id, ""),
            pr_fingerprint=fingerprints.get(task.pr_id, ""),
            blockers_fingerprint=self._blockers_fingerprint(task),
            read_at=self._now if pr else known.read_at,
            gone=next((name for node, name in names.items() if fingerprints.get(node) == reads.GONE), ""),
            stale=False,
        )

    def _rules(self, task: Task, pr: PullRequest) -> BranchRules:
        was = self._before[task.id].pr
        flipped = (pr.merge_state == "BLOCKED") != bool(was and was.merge_state == "BLOCKED")
        return branch_rules(self._engine, task.repo, pr.base, fresh=self._thorough or flipped)


def _distinct(nodes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, nodes)))
