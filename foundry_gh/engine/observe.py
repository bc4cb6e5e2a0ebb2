"""Reading GitHub: one cheap fingerprint of everything, then details of what moved."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import BranchRules, Issue, PullRequest, Snapshot
from foundry_gh.core.task import State, Task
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
    sighting = observe(engine, [task], thorough=thorough)[task.id]
    if isinstance(sighting, FoundryError):
        raise sighting
    return sighting.snapshot


def observe(engine: Engine, tasks: Sequence[Task], *, thorough: bool = False) -> dict[str, Sighting | FoundryError]:
    """Raises if GitHub gives nothing at all. A task that could not be read whole gets its error instead."""
    if not tasks:
        return {}
    now, before = engine.clock.now(), {task.id: engine.snapshot(task.id) for task in tasks}
    prints = reads.fingerprints(
        engine.github,
        prs=[task.pr_id for task in tasks if task.pr_id],
        issues=[task.issue_id for task in tasks if task.issue_id],
        repos=list({task.repo_id for task in tasks}),
    )
    repo_errors = _refresh_repos(engine, {task.repo_id for task in tasks}, prints, thorough)

    def moved(node: str, known_print: str) -> bool:
        return prints.get(node, reads.GONE) != reads.GONE and (thorough or prints[node] != known_print)

    moved_issues = [task.issue_id for task in tasks if moved(task.issue_id, before[task.id].issue_print)]
    issues = _read(lambda ids: reads.issues(engine.github, ids), moved_issues)
    # A merge closes the issue too. Seen alone, that would pass for the work being called off.
    closed = {node for node, issue in issues.items() if not issue.open}
    moved_prs = [
        task.pr_id
        for task in tasks
        if moved(task.pr_id, "" if before[task.id].stale or task.issue_id in closed else before[task.id].pr_print)
    ]
    unread = sorted((before[task.id].read_at, task.pr_id) for task in tasks if moved(task.pr_id, ""))
    old = [node for read_at, node in unread if now - read_at > DETAIL_LIFE and node not in moved_prs]
    prs = _read(lambda ids: reads.pull_requests(engine.github, ids), moved_prs + old[:OLD_DETAILS_A_PASS])
    unknown = {*moved_issues, *moved_prs} - issues.keys() - prs.keys()

    sightings: dict[str, Sighting | FoundryError] = {}
    for task in tasks:
        try:
            if error := repo_errors.get(task.repo_id):
                raise error
            if any(node in unknown or node not in prints for node in (task.issue_id, task.pr_id) if node):
                raise Unreachable(f"GitHub's answer about {task.repo} was incomplete. The next pass asks again.")
            snapshot = _merged(before[task.id], task, prints, issues.get(task.issue_id), prs.get(task.pr_id), now)
            # A person may have changed the very rule that a task in `attention` names.
            if snapshot.pr and task.pr_id in prs and (task.pr_id in moved_prs or task.state is State.ATTENTION):
                was = before[task.id].pr
                flipped = (snapshot.pr.merge_state == "BLOCKED") != bool(was and was.merge_state == "BLOCKED")
                rules = branch_rules(engine, task.repo, snapshot.pr.base, fresh=thorough or flipped)
                snapshot = replace(snapshot, rules=rules)
            sightings[task.id] = Sighting(snapshot, task.version)
        except FoundryError as error:
            sightings[task.id] = error
    return sightings


def _read(read: Callable[[list[str]], dict[str, T]], ids: list[str]) -> dict[str, T]:
    """The tasks that did not move can still be tended when the details of the others are not to be had."""
    try:
        return read(ids) if ids else {}
    except Unreachable:
        return {}


def _merged(
    known: Snapshot, task: Task, prints: Mapping[str, str], issue: Issue | None, pr: PullRequest | None, now: float
) -> Snapshot:
    nodes = {task.pr_id: f"PR #{task.pr}", task.issue_id: "The issue"}
    return replace(
        known,
        issue=issue or known.issue,
        pr=(pr or known.pr) if task.pr_id else None,
        issue_print=prints.get(task.issue_id, ""),
        pr_print=prints.get(task.pr_id, ""),
        read_at=now if pr else known.read_at,
        gone=next((name for node, name in nodes.items() if prints.get(node) == reads.GONE), ""),
        stale=False,
    )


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
