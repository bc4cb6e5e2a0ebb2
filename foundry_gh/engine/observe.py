"""Polling GitHub: one cheap fingerprint of everything, then the details of what has changed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.ci.checks import open_failures
from foundry_gh.core.dependencies import dependency_lines
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import (
    LABEL_EVENT_DELAY,
    THE_ISSUE,
    Blocker,
    BranchRules,
    Issue,
    PrState,
    PullRequest,
    Snapshot,
)
from foundry_gh.core.task import State, Task
from foundry_gh.engine import dependencies
from foundry_gh.engine.context import Engine
from foundry_gh.github import reads
from foundry_gh.github.checks import settled_runs
from foundry_gh.github.client import Client
from foundry_gh.github.querying import barred_from
from foundry_gh.registry.kv import Key

T = TypeVar("T")
RULES_LIFE = 300
# A fingerprint cannot see a thread being resolved, or a re-run that ends as the last one did.
# So each pass also reads the few PRs that have gone longest unread, which costs one request.
DETAIL_LIFE = 600
OLD_DETAILS_A_PASS = 10
GONE_AFTER = 120
"""GitHub can fail to find what exists, above all a new PR. So it must go on saying so for this many seconds awake."""
ASK_MERGEABILITY_EVERY = 300
MERGEABILITY_ASKS_A_PASS = 10


class Observation(Struct, frozen=True):
    """A snapshot, and the version that the task had before anyone began to read it."""

    snapshot: Snapshot
    version: int


class Observations(Struct, frozen=True):
    by_task: dict[str, Observation | FoundryError]
    """A task that could not be read whole has its error instead."""
    label_fingerprints: dict[str, str]
    """By the id of each watched repo, a hash of its labelled issues."""


class _Details(Struct, frozen=True):
    """What was read in full, by node id."""

    issues: dict[str, Issue]
    prs: dict[str, PullRequest]
    changed: set[str]
    """The nodes that had to be read. Any that is in neither dict could not be."""


def branch_rules(engine: Engine, repo_name: str, branch: str, *, fresh: bool = False) -> BranchRules:
    key, now = Key(f"rules:{repo_name}:{branch}", tuple[BranchRules, float]), engine.clock.now()
    if not fresh and (known := engine.registry.kv.get(key)):
        rules, read_at = known
        if 0 <= now - read_at < RULES_LIFE:
            return rules
    rules = reads.branch_rules(engine.github, repo_name, branch)
    engine.registry.kv.set(key, (rules, now))
    return rules


def mark_stale(engine: Engine, case: Case) -> None:
    """Call this before a write, so that a crash in the middle of it also makes the next pass read again."""
    if case.snapshot.pr or not case.unpublished:
        engine.save_snapshot(case.task.id, replace(case.snapshot, stale=True))


def observe_one(engine: Engine, task: Task, *, thorough: bool = False) -> Snapshot:
    observation = Observer(engine, [task], thorough=thorough).observe().by_task[task.id]
    if isinstance(observation, FoundryError):
        raise observation
    return observation.snapshot


class Observer:
    """One reading of some tasks. A thorough one reads every detail, whatever the fingerprints say."""

    def __init__(self, engine: Engine, tasks: Sequence[Task], *, thorough: bool = False) -> None:
        self._engine, self._tasks, self._thorough = engine, tasks, thorough
        self._now = engine.clock.now()
        self._known = {task.id: engine.snapshot(task.id) for task in tasks}
        self._repos = {repo_id: engine.known_repo(repo_id) for repo_id in _distinct(task.repo_id for task in tasks)}
        self._fingerprints: dict[str, str] = {}
        self._link_fingerprints: dict[str, str] = {}
        self._issues: dict[str, Issue] = {}
        self._asked_for_mergeability: set[str] = set()

    def observe(self, watched: Sequence[str] = ()) -> Observations:
        """Read the tasks, and the labels of the watched repos. Raises only if GitHub gives nothing at all."""
        if not self._tasks and not watched:
            return Observations({}, {})
        self._supply_known_labellings()
        self._supply_known_ci()
        self._supply_known_comments()
        batch = reads.fetch_fingerprints(
            self._engine.github, self._all_nodes(), labelled=watched, read_in_full=self._nodes_to_read_anyway()
        )
        self._fingerprints, self._link_fingerprints = batch.fingerprints, batch.link_fingerprints
        repo_errors = self._refresh_repos(batch)
        self._ask_for_mergeability()
        details = self._read_details(batch)
        self._issues = details.issues
        blockers = self._read_blockers()

        by_task: dict[str, Observation | FoundryError] = {}
        for task in self._tasks:
            try:
                by_task[task.id] = repo_errors.get(task.repo_id) or self._observation(task, details, blockers[task.id])
            except FoundryError as error:
                by_task[task.id] = error
        return Observations(by_task, {repo_id: batch.label_fingerprints.get(repo_id, "") for repo_id in watched})

    def _supply_known_labellings(self) -> None:
        """Spare the client a search of the issue's timeline for a label that has been acted on."""
        for task in self._tasks:
            issue = self._known[task.id].issue
            if issue and issue.labelled and issue.labelled.at == task.labelled_at:
                self._engine.github.labellings[issue.id] = issue.labelled

    def _supply_known_ci(self) -> None:
        """Spare the client a read of the base for each PR, and a second question about a run that has ended."""
        client = self._engine.github
        for task in self._tasks:
            pr = self._known[task.id].pr
            client.bases[task.pr_id] = task.repo_id, pr.base if pr else task.base
            client.settled_runs |= settled_runs((*pr.checks, *pr.base_checks) if pr else ())

    def _supply_known_comments(self) -> None:
        for known in self._known.values():
            comments = {each.id: each.comments for each in (known.issue, known.pr) if each}
            self._engine.github.known_comments |= comments

    def _all_nodes(self) -> reads.NodeIds:
        prs = [task.pr_id for task in self._tasks]
        issues = [task.issue_id for task in self._tasks]
        links: list[str] = []
        counts: list[str] = []
        for task in filter(dependencies.may_be_blocked, self._tasks):
            blockers = self._known[task.id].blockers
            (links if blockers else counts).append(task.issue_id)
            for blocker in blockers:
                (prs if blocker.is_pr else issues).append(blocker.id)
        return reads.NodeIds(_distinct(prs), _distinct(issues), list(self._repos), _distinct(links), _distinct(counts))

    def _nodes_to_read_anyway(self) -> reads.NodeIds:
        """What Foundry has itself changed, or never read, must be read whatever its fingerprint says."""
        prs, issues = [], []
        for task in self._tasks:
            known = self._known[task.id]
            if self._thorough or known.stale or not known.pr_fingerprint:
                prs.append(task.pr_id)
            if self._thorough or not known.issue_fingerprint:
                issues.append(task.issue_id)
        issues += [task.issue_id for task in self._tasks if self._known[task.id].reread_issue_until]
        repos = [repo_id for repo_id, known in self._repos.items() if self._thorough or not known.fingerprint]
        return reads.NodeIds(_distinct(prs), _distinct(issues), repos)

    def _exists(self, node: str) -> bool:
        return self._fingerprints.get(node, reads.GONE) not in (reads.GONE, reads.BARRED)

    def _changed(self, node: str, known_fingerprint: str) -> bool:
        return self._exists(node) and (self._thorough or self._fingerprints[node] != known_fingerprint)

    def _read_missing(
        self, read: dict[str, T], reader: Callable[[Client, list[str]], dict[str, T]], ids: list[str]
    ) -> dict[str, T]:
        """Add what the batch did not bring. If that fails, the tasks that have not changed can still go on."""
        with suppress(Unreachable):
            if missing := [node for node in ids if node not in read]:
                return read | reader(self._engine.github, missing)
        return read

    def _refresh_repos(self, batch: reads.FingerprintBatch) -> dict[str, FoundryError]:
        """Store the repos that have changed, and return an error for each that could not be read."""
        changed = [repo_id for repo_id, known in self._repos.items() if self._changed(repo_id, known.fingerprint)]
        answers = self._read_missing(batch.repos, reads.repos_by_id, changed)
        errors: dict[str, FoundryError] = {}
        for repo_id, known in self._repos.items():
            repo = answers.get(repo_id, None if repo_id in changed else known.repo)
            # A token that has lost access sees the same as after a deletion, so this closes no task.
            if self._fingerprints.get(repo_id) == reads.GONE:
                errors[repo_id] = FoundryError(
                    f"{known.repo.name} is gone, or the token may no longer read it. Restore the access, "
                    "or `foundry close` its tasks and take it out of KNOWN_PROJECTS."
                )
            elif self._fingerprints.get(repo_id) == reads.BARRED:
                errors[repo_id] = barred_from(known.repo.name)
            elif repo is None or repo_id not in self._fingerprints:
                errors[repo_id] = Unreachable(f"GitHub's answer about {known.repo.name} was incomplete.")
            elif isinstance(repo, FoundryError):
                errors[repo_id] = repo
            elif repo_id in changed:
                self._engine.save_repo(repo, self._fingerprints[repo_id])
        return errors

    def _ask_for_mergeability(self) -> None:
        """It is usually known by the second look. Where it is not, GitHub may be waiting to be asked."""
        for task in [task for task in self._tasks if self._stays_unknown(task)][:MERGEABILITY_ASKS_A_PASS]:
            assert task.pr
            self._asked_for_mergeability.add(task.id)
            with suppress(FoundryError):
                reads.ask_for_mergeability(self._engine.github, task.repo, task.pr)

    def _stays_unknown(self, task: Task) -> bool:
        known = self._known[task.id]
        if not known.pr or known.pr.state is not PrState.OPEN or known.pr.conflicting is not None:
            return False
        due = self._thorough or abs(self._now - known.mergeability_asked_at) > ASK_MERGEABILITY_EVERY
        return due and self._fingerprints.get(task.pr_id) == known.pr_fingerprint

    def _read_details(self, batch: reads.FingerprintBatch) -> _Details:
        changed_issues = [task.issue_id for task in self._tasks if self._issue_changed(task)]
        issues = self._read_missing(batch.issues, reads.issues, changed_issues)
        changed_prs = [task.pr_id for task in self._tasks if self._pr_may_have_changed(task, issues)]
        prs = self._read_missing(batch.prs, reads.pull_requests, changed_prs + self._long_unread(changed_prs))
        return _Details(issues, prs, {*changed_issues, *changed_prs})

    def _issue_changed(self, task: Task) -> bool:
        return self._changed(task.issue_id, self._known[task.id].issue_fingerprint)

    def _pr_may_have_changed(self, task: Task, issues: Mapping[str, Issue]) -> bool:
        known = self._known[task.id]
        # A merge closes the issue too. Seen alone, that would pass for the work being called off.
        issue_closed = task.issue_id in issues and not issues[task.issue_id].open
        if known.stale or known.between_jobs or issue_closed or task.id in self._asked_for_mergeability:
            return self._exists(task.pr_id)
        return self._changed(task.pr_id, known.pr_fingerprint)

    def _long_unread(self, changed: Sequence[str]) -> list[str]:
        """The PRs that are due a full read, and those that soon will be, or each would cost a request of its own."""
        unchanged = [task for task in self._tasks if self._exists(task.pr_id) and task.pr_id not in changed]
        ages = [(abs(self._now - self._known[task.id].read_at), task.pr_id) for task in unchanged if task.listening]
        oldest = sorted(ages, reverse=True)[:OLD_DETAILS_A_PASS]
        if not any(age > DETAIL_LIFE for age, _ in oldest):
            return []
        return [node for age, node in oldest if age > DETAIL_LIFE / 2]

    def _read_blockers(self) -> dict[str, tuple[Blocker, ...] | None]:
        """Each task's blockers, or None if they may have changed and could not be read."""
        blockers: dict[str, tuple[Blocker, ...] | None] = {}
        stale = []
        for task in self._tasks:
            known = self._known[task.id]
            unchanged = self._blockers_fingerprint(task) in ("", known.blockers_fingerprint)
            blockers[task.id] = known.blockers if unchanged else None
            if not unchanged:
                stale.append(task)
        with suppress(Unreachable):
            wanted = [(task.repo, task.issue_id, self._words(task)) for task in stale]
            found = dependencies.read_blockers(self._engine, wanted)
            blockers |= zip((task.id for task in stale), found, strict=True)
        return blockers

    def _words(self, task: Task) -> str:
        return dependency_lines(task.spec, self._issues.get(task.issue_id, self._known[task.id].issue), task.pinned_at)

    def _blockers_fingerprint(self, task: Task) -> str:
        """A hash that changes with the dependencies that are named, with the issue's links and with each blocker."""
        if not dependencies.may_be_blocked(task) or self._fingerprints.get(task.issue_id) == reads.GONE:
            return ""
        blockers = [blocker.id for blocker in self._known[task.id].blockers]
        fingerprints = [self._fingerprints.get(node) for node in blockers]
        # One that was not found has no id to watch, so it is looked for again now and then.
        period = 0 if all(blockers) else self._now // DETAIL_LIFE
        return digest(self._words(task), task.nudges, fingerprints, self._link_fingerprints.get(task.issue_id), period)

    def _observation(self, task: Task, details: _Details, blockers: tuple[Blocker, ...] | None) -> Observation:
        if blockers is None or not all(self._is_known(node, details) for node in (task.issue_id, task.pr_id) if node):
            raise Unreachable(f"GitHub's answer about {task.repo} was incomplete. The next pass asks again.")
        known, pr = self._known[task.id], details.prs.get(task.pr_id)
        # A person may have changed the very rule that a task in `attention` names.
        rules_in_doubt = task.pr_id in details.changed or task.state is State.ATTENTION
        snapshot = Snapshot(
            issue=details.issues.get(task.issue_id, known.issue),
            pr=(pr or known.pr) if task.pr_id else None,
            rules=self._rules(task, pr) if pr and rules_in_doubt else known.rules,
            open_failures=open_failures(known.open_failures, pr.checks) if pr else known.open_failures,
            issue_fingerprint=self._fingerprints.get(task.issue_id, ""),
            pr_fingerprint=self._fingerprints.get(task.pr_id, ""),
            blockers=blockers,
            blockers_fingerprint=self._blockers_fingerprint(task),
            read_at=self._now if pr else known.read_at,
            reread_issue_until=self._reread_issue_until(task, details),
            mergeability_asked_at=self._mergeability_asked_at(task),
            gone=self._what_is_gone(task),
        )
        return Observation(snapshot, task.version)

    def _is_known(self, node: str, details: _Details) -> bool:
        if node in details.changed:
            return node in details.issues or node in details.prs
        return self._fingerprints.get(node, reads.BARRED) != reads.BARRED

    def _reread_issue_until(self, task: Task, details: _Details) -> float:
        known = self._known[task.id]
        # With no fingerprint, the change is Foundry's own comment. One that asks for a person may have its answer.
        by_a_person = known.issue_fingerprint or task.state is State.ATTENTION
        if by_a_person and self._fingerprints.get(task.issue_id, "") != known.issue_fingerprint:
            return self._now + LABEL_EVENT_DELAY
        settled = task.issue_id in details.issues and not 0 <= known.reread_issue_until - self._now <= LABEL_EVENT_DELAY
        return 0 if settled else known.reread_issue_until

    def _mergeability_asked_at(self, task: Task) -> float:
        known = self._known[task.id]
        if task.id in self._asked_for_mergeability:
            return self._now
        return known.mergeability_asked_at if self._fingerprints.get(task.pr_id) == known.pr_fingerprint else 0

    def _what_is_gone(self, task: Task) -> str:
        """Name what GitHub has lastingly failed to find. Raises while it is too early to tell."""
        kv, key = self._engine.registry.kv, Key(f"missing:{task.id}", tuple[str, float])
        names = {task.pr_id: f"PR #{task.pr}", task.issue_id: THE_ISSUE}
        missing = next((node for node in names if self._fingerprints.get(node) == reads.GONE), "")
        first_missed = kv.get(key)
        if not missing:
            if first_missed:
                kv.delete(key)
            return ""
        awake = self._engine.clock.awake()
        if not first_missed or first_missed[0] != missing:
            kv.set(key, (missing, awake))
        elif awake - first_missed[1] >= GONE_AFTER:
            return names[missing]
        raise Unreachable(f"{names[missing]} of {task.id} is not found on GitHub just now. The next pass looks again.")

    def _rules(self, task: Task, pr: PullRequest) -> BranchRules:
        known = self._known[task.id].pr
        was_blocked = known is not None and known.merge_state == "BLOCKED"
        flipped = (pr.merge_state == "BLOCKED") != was_blocked
        return branch_rules(self._engine, task.repo, pr.base, fresh=self._thorough or flipped)


def _distinct(nodes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, nodes)))
