"""Gathering the facts that a decision is made from."""

import shutil
from functools import lru_cache

from foundry_gh.core.case import Case
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.facts import Capacity
from foundry_gh.core.policy import Policy
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.engine import goal, pauses
from foundry_gh.engine.context import Engine
from foundry_gh.engine.dependencies import waits_of


def policy_of(engine: Engine, repo: Repo) -> tuple[Policy, str]:
    """The repo's policy, or the default one and what is wrong with the file."""
    return _read_policy(repo.policy_text, tuple(engine.settings.agents)) if repo.policy_text else (Policy(), "")


@lru_cache(maxsize=64)
def _read_policy(text: str, agents: tuple[str, ...]) -> tuple[Policy, str]:
    from foundry_gh.config.policy import read_policy

    try:
        return read_policy(text, agents), ""
    except FoundryError as error:
        return Policy(), str(error)


def load_case(engine: Engine, task_id: str, snapshot: Snapshot | None = None) -> Case:
    registry, settings, now = engine.registry, engine.settings, engine.clock.now()
    task = registry.task(task_id)
    known = engine.known_repo(task.repo_id)
    repo, snapshot = known.repo, snapshot or engine.snapshot(task_id)
    policy, policy_error = policy_of(engine, repo)
    runs, waits = registry.runs(task_id), waits_of(engine, task, snapshot)
    # Sums over a whole plan or repo, made for each task that cannot start anyway, would slow a pass quadratically.
    held_back = waits.open and not runs
    capacity = Capacity(
        usable=engine.usable,
        live=tuple(registry.live_runs()),
        cooldowns=engine.cooldowns(),
        usd_today=0 if settings.max_daily_usd is None else registry.usd_since(now - DAY),
        low_disk=shutil.disk_usage(settings.home).free < settings.min_free_gb * 1e9,
        halted=engine.halted(),
        plan_spent="" if held_back else goal.spent_budget(engine, task),
        open_prs=0 if task.pr or held_back else registry.open_prs_beside(task),
        paused="" if task.pr or held_back else pauses.why_paused(engine, task),
        next_in_line=registry.next_in_line_beside(task) if task.pr else None,
    )
    return Case(
        task=task,
        runs=runs,
        messages=registry.messages(task_id),
        events=registry.event_log(task_id),
        snapshot=snapshot,
        repo=repo,
        repo_fingerprint=known.fingerprint,
        former_default=known.former_default,
        policy=policy,
        policy_error=policy_error,
        settings=settings,
        capacity=capacity,
        waits=waits,
        now=now,
        awake=engine.clock.awake(),
    )
