"""Bounding the size of the clones: a ref that no task needs is deleted after the days that `core/retention` gives."""

from collections.abc import Sequence
from urllib.parse import quote

from foundry_gh.core import retention
from foundry_gh.core.events import Published
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.task import Task
from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key
from foundry_gh.workspace import gc
from foundry_gh.workspace.clone import Clone, kept_name

GRACE_DAYS = 14


def prune(engine: Engine, tasks: Sequence[Task], *, dry_run: bool) -> int:
    """Prune the clone of one repo, given all of its tasks. Returns the number of refs that are past their time."""
    repo, now = engine.known_repo(tasks[0].repo_id).repo, engine.clock.now()
    clone = engine.offline_clone(repo)
    if not clone.path.exists():
        return 0
    days = _days_to_keep(engine, clone, tasks)
    key = Key(f"unneeded:{repo.id}", dict[str, float])
    earlier = engine.registry.kv.get(key) or {}
    since = {ref: earlier.get(ref, now) for ref in days}
    expired = retention.expired(days, since, now)
    if not dry_run:
        if expired:
            gc.drop(clone, expired, now - GRACE_DAYS * DAY)
        engine.registry.kv.set(key, {ref: since[ref] for ref in since.keys() - expired})
    return len(expired)


def _days_to_keep(engine: Engine, clone: Clone, tasks: Sequence[Task]) -> dict[str, int]:
    """A ref that is left out is still needed. One that no task accounts for counts as unpushed work."""
    refs = set(clone.git("for-each-ref", "--format=%(refname)", "refs/foundry", "refs/remotes").split())
    days: dict[str, int | None] = {ref: retention.UNPUSHED_DAYS for ref in refs if ref.startswith("refs/foundry/")}
    days |= {ref: retention.SPARE_DAYS for ref in refs if ref.startswith("refs/foundry/sent/")}
    # Archived tasks come first, so that one that shares a branch with an open task does not speak for it.
    for task in sorted(tasks, key=lambda task: not task.archived):
        runs = engine.registry.runs(task.id)
        published = {run.id for run in runs if engine.registry.has_event(task.id, Published(run.id))}
        for run_id, kept in retention.days_for_runs(runs, published, archived=task.archived).items():
            days[f"refs/foundry/runs/{run_id}"] = days[f"refs/foundry/screenshots/{run_id}"] = kept
        days[f"refs/remotes/origin/{quote(task.branch, safe='')}"] = retention.SPARE_DAYS if task.archived else None
        if not task.archived:
            days |= {ref: None for ref in refs if ref.rpartition("-")[0] == f"refs/foundry/{kept_name(task.id)}"}
    return {ref: kept for ref, kept in days.items() if ref in refs and kept is not None}
