"""Reading GitHub: one cheap fingerprint of everything, then details of what moved."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core import marks
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Blocker, BranchRules, Issue, PullRequest, Snapshot
from foundry_gh.core.task import State, Task
from foundry_gh.engine import order
from foundry_gh.engine.context import Engine
from foundry_gh.github import reads

T = TypeVar("T")
RULES_LIFE = 300
# A fingerprint cannot see a thread being resolved, or a re-run that ends as the last one did.
# So each pass also reads the few PRs that have gone longest unread, which costs one request.
DETAIL_LIFE = 600
OLD_DETAILS_A_PASS = 10


class Sighting(Struct, frozen=True):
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


def observe_one(engine: Engine, task: Task, *, thorough: bool = False) -> Snapshot:
    sighting = Look(engine, [task], thorough=thorough).sightings()[task.id]
    if isinstance(sighting, FoundryError):
        raise sighting
    return sighting.snapshot


class Look:
    """Takes the fingerprints as it is made, and raises if GitHub gives nothing at all."""

    def __init__(
        self, engine: Engine, tasks: Sequence[Task], watched: Sequence[str] = (), *, thorough: bool = False
    ) -> None:
        self._engine, self._tasks, self._thorough = engine, tasks, thorough
        self._now, self._before = engine.clock.now(), {task.id: engine.snapshot(task.id) for task in tasks}
        blockers = [b for task in tasks if order.may_be_blocked(task) for b in self._before[task.id].blockers if b.id]
        self._prints: dict[str, str] = {}
        if tasks or watched:
            self._prints = reads.fingerprints(
                engine.github,
                prs=_distinct([*(task.pr_id for task in tasks), *(b.id for b in blockers if b.is_pr)]),
                issues=_distinct([*(task.issue_id for task in tasks), *(b.id for b in blockers if not b.is_pr)]),
                repos=_distinct([task.repo_id for task in tasks]),
                labelled=watched,
            )
        self.label_prints = {node: self._prints.get(reads.LABELLED + node, "") for node in watched}

    def sightings(self) -> dict[str, Sighting | FoundryError]:
        """A task that could not be read whole gets its error instead."""
        engine, tasks = self._engine, self._tasks
        repo_errors = _refresh_repos(engine, {task.repo_id for task in tasks}, self._prints, self._thorough)
        moved_issues = [t.issue_id for t in tasks if self._moved(t.issue_id, self._before[t.id].issue_print)]
        issues = _read(lambda ids: reads.issues(engine.github, ids), moved_issues)
        moved_prs = self._moved_prs(issues)
        prs = _read(lambda ids: reads.pull_requests(engine.github, ids), moved_prs + self._long_unread(moved_prs))
        blockers = self._blockers()
        unknown = {*moved_issues, *moved_prs} - issues.keys() - prs.keys()

        sightings: dict[str, Sighting | FoundryError] = {}
        for task in tasks:
            try:
                if error := repo_errors.get(task.repo_id):
                    raise error
                nodes = _distinct([task.issue_id, task.pr_id])
                found = blockers.get(task.id, self._before[task.id].blockers)
                if found is None or any(node in unknown or node not in self._prints for node in nodes):
                    raise Unreachable(f"GitHub's answer about {task.repo} was incomplete. The next pass asks again.")
                snapshot = self._snapshot(task, issues.get(task.issue_id), prs.get(task.pr_id), found)
                # A person may have changed the very rule that a task in `attention` names.
                if task.pr_id in prs and (task.pr_id in moved_prs or task.state is State.ATTENTION):
                    snapshot = replace(snapshot, rules=self._rules(task, prs[task.pr_id]))
                sightings[task.id] = Sighting(snapshot, task.version)
            except FoundryError as error:
                sightings[task.id] = error
        return sightings

    def _moved(self, node: str, known_print: str) -> bool:
        return self._prints.get(node, reads.GONE) != reads.GONE and (
            self._thorough or self._prints[node] != known_print
        )

    def _moved_prs(self, issues: Mapping[str, Issue]) -> list[str]:
        # A merge closes the issue too. Seen alone, that would pass for the work being called off.
        closed = {node for node, issue in issues.items() if not issue.open}
        doubted = {task.id for task in self._tasks if self._before[task.id].stale or task.issue_id in closed}
        return [
            t.pr_id for t in self._tasks if self._moved(t.pr_id, "" if t.id in doubted else self._before[t.id].pr_print)
        ]

    def _long_unread(self, moved: Sequence[str]) -> list[str]:
        """Those that will soon be due come along, or PRs that moved at different times would each cost a request."""
        ages = [(self._now - self._before[t.id].read_at, t.pr_id) for t in self._tasks if self._moved(t.pr_id, "")]
        oldest = sorted((entry for entry in ages if entry[1] not in moved), reverse=True)[:OLD_DETAILS_A_PASS]
        due = oldest and oldest[0][0] > DETAIL_LIFE
        return [node for age, node in oldest if due and age > DETAIL_LIFE / 2]

    def _blockers(self) -> dict[str, tuple[Blocker, ...] | None]:
        stale = [
            task for task in self._tasks if self._blockers_print(task) not in ("", self._before[task.id].blockers_print)
        ]
        try:
            found = order.read_blockers(self._engine, [(task.repo, task.issue_id, task.spec) for task in stale])
        except Unreachable:
            found = [None] * len(stale)
        return {task.id: blockers for task, blockers in zip(stale, found, strict=True)}

    def _blockers_print(self, task: Task) -> str:
        """Moves with the issue, where links are added and removed, and with each blocker."""
        nodes = (task.issue_id, *(blocker.id for blocker in self._before[task.id].blockers))
        return (
            marks.digest(task.spec, task.nudges, list(map(self._prints.get, nodes)))
            if order.may_be_blocked(task)
            else ""
        )

    def _snapshot(
        self, task: Task, issue: Issue | None, pr: PullRequest | None, blockers: tuple[Blocker, ...]
    ) -> Snapshot:
        known, prints = self._before[task.id], self._prints
        names = {task.pr_id: f"PR #{task.pr}", task.issue_id: "The issue"}
        return replace(
            known,
            issue=issue or known.issue,
            pr=(pr or known.pr) if task.pr_id else None,
            blockers=blockers,
            issue_print=prints.get(task.issue_id, ""),
            pr_print=prints.get(task.pr_id, ""),
            blockers_print=self._blockers_print(task),
            read_at=self._now if pr else known.read_at,
            gone=next((name for node, name in names.items() if prints.get(node) == reads.GONE), ""),
            stale=False,
        )

    def _rules(self, task: Task, pr: PullRequest) -> BranchRules:
        was = self._before[task.id].pr
        flipped = (pr.merge_state == "BLOCKED") != bool(was and was.merge_state == "BLOCKED")
        return branch_rules(self._engine, task.repo, pr.base, fresh=self._thorough or flipped)


def _distinct(nodes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, nodes)))


def _read(read: Callable[[list[str]], dict[str, T]], ids: list[str]) -> dict[str, T]:
    """The tasks that did not move can still be tended when the details of the others are not to be had."""
    try:
        return read(ids) if ids else {}
    except Unreachable:
        return {}


def _refresh_repos(
    engine: Engine, repo_ids: set[str], prints: Mapping[str, str], thorough: bool
) -> dict[str, FoundryError]:
    """A fingerprint cannot see the repo's settings, such as its merge methods."""
    known = {repo_id: engine.known_repo(repo_id) for repo_id in repo_ids}
    errors: dict[str, FoundryError] = {}
    moved = {}
    for repo_id, entry in known.items():
        # A token that has lost access sees the same as after a deletion, so this closes no task.
        if prints.get(repo_id) == reads.GONE:
            errors[repo_id] = FoundryError(f"{entry.repo.name} is gone, or the token may no longer read it.")
        elif repo_id not in prints:
            errors[repo_id] = Unreachable(f"GitHub's answer about {entry.repo.name} was incomplete.")
        elif thorough or prints[repo_id] != entry.fingerprint:
            moved[entry.repo.name] = repo_id
    answers = _read(lambda names: reads.repos(engine.github, names), list(moved))
    for name, repo_id in moved.items():
        repo = answers.get(name, Unreachable(f"GitHub's answer about {name} was incomplete."))
        if isinstance(repo, FoundryError):
            errors[repo_id] = repo
        elif repo.id != repo_id:
            errors[repo_id] = FoundryError(
                f"{name} is now another repo. Run `foundry scan` with the old one's new name."
            )
        else:
            engine.remember_repo(repo, prints[repo_id])
    return errors
