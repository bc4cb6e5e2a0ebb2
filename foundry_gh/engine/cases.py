"""Gathering the facts that a decision is made from, and recording the decision."""

import shutil
from functools import lru_cache

from foundry_gh.core import marks
from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, Start
from foundry_gh.core.dependencies import priority
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.facts import Capacity
from foundry_gh.core.policy import Policy
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.core.task import State, Task
from foundry_gh.engine import goal
from foundry_gh.engine.context import Engine
from foundry_gh.engine.dependencies import waits_of

WORTH_A_NOTICE = (State.READY, State.ATTENTION, State.MERGED)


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
    repo, snapshot = engine.known_repo(task.repo_id).repo, snapshot or engine.snapshot(task_id)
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
        next_in_line=registry.next_in_line_beside(task) if task.pr else None,
    )
    return Case(
        task=task,
        runs=runs,
        messages=registry.messages(task_id),
        marks=registry.marks(task_id),
        snapshot=snapshot,
        repo=repo,
        policy=policy,
        policy_error=policy_error,
        settings=settings,
        capacity=capacity,
        waits=waits,
        now=now,
        awake=engine.clock.awake(),
    )


def record(engine: Engine, case: Case, decision: Decision) -> None:
    """Writes nothing unless something is new."""
    task, pr, registry = case.task, case.snapshot.pr, engine.registry
    shown = {"state": decision.state, "reason": engine.redact(decision.reason), "gates": decision.gates}
    kept = {"in_line": decision.in_line, "repo": case.repo.name} | ({"head": pr.head, "base": pr.base} if pr else {})
    kept |= {"priority": priority(case.snapshot.issue.labels)} if case.snapshot.issue else {}
    changes = {name: value for name, value in (shown | kept).items() if getattr(task, name) != value}
    owned = (("" if note.shared else task.id, note) for note in decision.notes)
    notes = [(owner, note) for owner, note in owned if not registry.has_mark(owner, note.key)]
    if not changes and not notes:
        return
    with registry.transaction():
        for owner, note in notes:
            engine.log(owner, "note", note.text, key=note.key, notice=note.notice, data=note.data)
        ended_at = None if decision.state.open else task.ended_at or case.now
        reported = task.reported and not changes.keys() & shown.keys()
        after = registry.update_task(task.id, **changes, ended_at=ended_at, reported=reported)
        settled = decision.action is None or isinstance(decision.action, Start)
        if "state" in changes or ("reason" in changes and settled):
            _log_state(engine, after, quiet=decision.quiet)
        if "state" in changes and not after.state.open and after.plan and not after.read_only:
            from foundry_gh.engine.plan_review import review_when_whole

            review_when_whole(engine, after)


def _log_state(engine: Engine, task: Task, *, quiet: bool) -> None:
    # Retries take a task out of `attention` and back; the person hears of each cause once.
    cause = task.reason if task.state is State.ATTENTION else ""
    key = f"told:{marks.digest(task.state, cause, task.head, task.budget_from, task.nudges)}"
    news = task.state in WORTH_A_NOTICE and not quiet and not engine.registry.has_mark(task.id, key)
    data = {"gates": task.gates, "head": task.head}
    engine.log(task.id, task.state, task.reason, notice=news, key=key if news else None, data=data)
