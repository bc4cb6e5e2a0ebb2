"""Plans: enqueuing one, reviewing it once it is whole, and noticing that its file has changed."""

from itertools import chain, count
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.core import limits, marks
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.plan import PinnedPlan, Plan, PlannedTask
from foundry_gh.core.routing import Route, require_an_agent
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.core.text import listed, one_line
from foundry_gh.engine import pin, runs
from foundry_gh.engine.context import Engine
from foundry_gh.engine.intake import writable
from foundry_gh.engine.names import Project, find_project, short_slug, slug
from foundry_gh.engine.plan_review import review_when_whole
from foundry_gh.operations.specs import read_text, resolve_repo

DROPPED = "It was taken out of its plan."


class Enqueued(Struct):
    plan: str
    added: list[str] = []
    changed: list[str] = []
    dropped: list[str] = []
    remarks: list[str] = []


def load_plan(engine: Engine, path: Path) -> Plan:
    from foundry_gh.config.plan import read_plan

    return read_plan(str(path), read_text(path, limits.PLAN_BYTES), engine.usable)


def enqueue(engine: Engine, repo_name: str, path: Path, by: str) -> Enqueued:
    """All or nothing, and nothing twice. The tasks start in a pass that this does not wait for."""
    project = find_project(engine, repo_name)
    require_an_agent(engine.settings, engine.usable)
    plan = load_plan(engine, path)
    repo = _repo_of(engine, project)
    name = plan.name or short_slug(path.name.split(".")[0])
    registry, file = engine.registry, str(path.resolve())
    begun: list[tuple[Task, dict[str, Any]]] = []
    with registry.transaction():
        done = Enqueued(_plan_id(engine, repo, name))
        known = {task.plan_step: task for task in registry.tasks_of_plan(done.plan) if not task.read_only}
        if (pinned := engine.plan(done.plan)) and _is_other_work(plan, file, pinned, known):
            raise FoundryError(f"The plan {done.plan} is other work, from {pinned.file}. Give this one a new `name:`.")
        engine.remember_plan(done.plan, PinnedPlan(name, plan.goal, plan.budget, file, marks.digest(plan)))
        ids: dict[str, str] = {}
        for step in (step for stage in plan.stages() for step in stage):
            fields = _fields(step, tuple(ids[other] for other in step.depends_on))
            named = Route(step.agent, "the plan names it", pinned=True) if step.agent else None
            way = named or pin.route_for(engine, repo, fields["title"], step.instructions, None)
            if not (task := known.pop(step.id, None)):
                own = {"origin": Origin.SPAWN, "plan": done.plan, "plan_step": step.id, "checkout": project.checkout}
                task = pin.add_task(engine, repo, f"{name} {step.id}", way, Snapshot(), by, **own, **fields)
                done.added.append(task.id)
            elif task.plan_digest == fields["plan_digest"]:
                if task.state is State.CLOSED:
                    done.remarks.append(f"{task.id} stays closed. To go on: foundry respawn {task.id}")
            elif task.state is State.MERGED:
                done.remarks.append(f"{task.id} is merged, so its change has no effect. Add a new task instead.")
            else:
                fields |= {"agent_model": way.agent_model, "pinned_agent": way.pinned}
                done.changed.append(task.id)
                if not registry.runs(task.id):
                    _change(engine, task, fields, by)
                else:
                    begun.append((task, fields))
                    done.remarks += _too_late_to_wait(engine, task, fields["depends_on"])
            ids[step.id] = task.id
        for task in known.values():
            _take_out(engine, task, done, by)
        if known and not begun:
            review_when_whole(engine, next(iter(known.values())))
    # Outside the transaction, since it may wait for an agent to stop. If it is cut short, enqueuing again ends it.
    for task, fields in begun:
        with engine.lock(task.id):
            _change(engine, registry.task(task.id), fields, by)
    runs.launch_a_pass(engine.settings)
    return done


def _repo_of(engine: Engine, project: Project) -> Repo:
    """The pass reads the repo afresh before it starts anything, so what is remembered will do."""
    known = engine.repo_named(project.name)
    if known and known.name.lower() == project.name.lower():
        return known
    return writable(resolve_repo(engine, project).repo)


def _plan_id(engine: Engine, repo: Repo, name: str) -> str:
    """Found by the repo's id: its name can change, and `acme/shop api-v2` is spelt like `acme/shop-api v2`."""
    key, stem = f"plan named:{repo.id}:{name}", slug(f"{repo.name} {name}")
    if not (found := engine.registry.recall(key, str)):
        found = next(each for each in chain([stem], (f"{stem}-{n}" for n in count(2))) if not engine.plan(each))
        engine.registry.remember(key, found)
    return found


def _is_other_work(plan: Plan, file: str, pinned: PinnedPlan, known: dict[str, Task]) -> bool:
    """Taken for a new version, it would close the first plan's tasks, or count their merges as its own."""
    moved, digests = file != pinned.file, {step.id: marks.digest(step) for step in plan.tasks}
    if moved and not digests.keys() & known.keys():
        return True
    merged = (task for task in known.values() if task.state is State.MERGED and task.plan_digest)
    merged_step_differs = any(digests.get(task.plan_step) != task.plan_digest for task in merged)
    return plan.goal != pinned.goal and ((moved and Path(pinned.file).exists()) or merged_step_differs)


def _too_late_to_wait(engine: Engine, task: Task, depends_on: tuple[str, ...]) -> list[str]:
    added = (engine.registry.task(other) for other in depends_on if other not in task.depends_on)
    late = [other.id for other in added if other.state is not State.MERGED]
    return [f"{task.id} has begun, so it does not wait for {listed(late)}."] if late else []


def _change(engine: Engine, task: Task, fields: dict[str, Any], by: str) -> None:
    if task.state is not State.MERGED and task.plan_digest != fields["plan_digest"]:
        pin.renew(engine, task, engine.snapshot(task.id), by=by, **fields)


def _take_out(engine: Engine, task: Task, done: Enqueued, by: str) -> None:
    """With no digest it is no longer a step of the plan, which can then be whole without it."""
    registry = engine.registry
    if task.state is not State.MERGED:
        registry.update_task(task.id, plan_digest="")
    if not task.state.open:
        return
    if task.pr or task.state is State.RUNNING or registry.live_runs_of(task.id):
        done.remarks.append(f"{task.id} has left the plan but is under way, so it goes on. Close its PR to stop it.")
    else:
        registry.update_task(task.id, state=State.CLOSED, reason=DROPPED, ended_at=engine.clock.now())
        engine.log(task.id, State.CLOSED, DROPPED, by=by)
        done.dropped.append(task.id)


def _fields(step: PlannedTask, depends_on: tuple[str, ...]) -> dict[str, Any]:
    return {
        "title": one_line(step.title or step.instructions.partition("\n")[0], 100),
        "spec": step.instructions,
        "own_words": step.instructions,
        "acceptance": step.acceptance,
        "depends_on": depends_on,
        "max_retries": None if step.retries is None else step.retries + 1,
        "tests_first": step.tests_first,
        "plan_digest": marks.digest(step),
    }


def drift(engine: Engine) -> dict[str, str]:
    """For each plan with open tasks whose file no longer says what was enqueued, a sentence that says so."""
    found = {}
    for name in dict.fromkeys(task.plan for task in engine.registry.tasks_to_reconcile() if task.plan):
        if (pinned := engine.plan(name)) and Path(pinned.file).exists():
            try:
                same = marks.digest(load_plan(engine, Path(pinned.file))) == pinned.digest
            except FoundryError:
                same = False
            if not same:
                found[name] = f"Drift: {pinned.file} has changed. The enqueued version runs until you enqueue it again."
    return found
