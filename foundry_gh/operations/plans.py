"""Plans: enqueuing one, and noticing that its file has changed."""

from itertools import chain, count
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.plan import PinnedPlan, Plan, PlannedTask
from foundry_gh.core.routing import Route, require_an_agent
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.core.text import listed
from foundry_gh.engine import pin, runs
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import Project, find_project, short_slug, slug
from foundry_gh.engine.plan_review import review_when_whole
from foundry_gh.operations.specs import read_text, resolve_repo
from foundry_gh.registry.kv import Key

DROPPED = "It was taken out of its plan."


class Enqueued(Struct):
    plan: str
    added: list[str] = []
    changed: list[str] = []
    dropped: list[str] = []
    remarks: list[str] = []


def load_plan(engine: Engine, path: Path) -> Plan:
    from foundry_gh.config.plan import read_plan  # Imported here because most commands read no YAML.

    return read_plan(str(path), read_text(path, limits.PLAN_BYTES), engine.usable)


def enqueue(engine: Engine, repo_name: str, path: Path, by: str) -> Enqueued:
    """Queue all of a plan or none of it, and nothing twice. Its tasks start in a pass that this does not wait for."""
    project = find_project(engine, repo_name)
    require_an_agent(engine.settings, engine.usable)
    plan = load_plan(engine, path)
    repo = _repo_of(engine, project)
    name = plan.name or short_slug(path.name.split(".")[0])
    pinned = PinnedPlan(name, plan.goal, plan.budget, str(path.resolve()))
    with engine.registry.transaction():
        plan_id = _plan_id(engine, repo, name)
        _refuse_other_work(engine, plan_id, plan, pinned.file)
        engine.save_plan(plan_id, pinned)
        update = _PlanUpdate(engine, repo, project, plan_id, name, by)
        update.apply(plan)
    # Outside the transaction, since it may wait for an agent to stop. If it is cut short, enqueuing again ends it.
    update.restart_begun_tasks()
    runs.launch_a_pass(engine.settings)
    return update.outcome


class _PlanUpdate:
    """Brings a plan's tasks into line with one version of the plan."""

    def __init__(self, engine: Engine, repo: Repo, project: Project, plan_id: str, name: str, by: str) -> None:
        self._engine, self._repo, self._project, self._name, self._by = engine, repo, project, name, by
        self._task_ids: dict[str, str] = {}
        self._begun: dict[str, dict[str, Any]] = {}
        """The new fields of each changed task that already has a run."""
        self.outcome = Enqueued(plan_id)

    def apply(self, plan: Plan) -> None:
        known = _tasks_by_step(self._engine, self.outcome.plan)
        for step in chain.from_iterable(plan.stages()):
            if task := known.get(step.id):
                self._update(task, step)
            else:
                task = self._add(step)
            self._task_ids[step.id] = task.id
        removed = [task for step_id, task in known.items() if step_id not in self._task_ids]
        for task in removed:
            self._take_out(task)
        if removed and not self._begun:
            review_when_whole(self._engine, removed[0])

    def restart_begun_tasks(self) -> None:
        for task_id, fields in self._begun.items():
            with self._engine.lock(task_id):
                self._restart(self._engine.registry.task(task_id), fields)

    def _add(self, step: PlannedTask) -> Task:
        task = pin.add_task(
            self._engine,
            self._repo,
            f"{self._name} {step.id}",
            self._route(step),
            Snapshot(),
            self._by,
            origin=Origin.SPAWN,
            plan=self.outcome.plan,
            plan_step=step.id,
            checkout=self._project.checkout,
            **self._fields(step),
        )
        self.outcome.added.append(task.id)
        return task

    def _update(self, task: Task, step: PlannedTask) -> None:
        remarks = self.outcome.remarks
        if task.plan_digest == step.digest:
            if task.state is State.CLOSED:
                remarks.append(f"{task.id} stays closed. To go on: foundry respawn {task.id}")
            return
        if task.state is State.MERGED:
            remarks.append(f"{task.id} is merged, so its change has no effect. Add a new task instead.")
            return
        route = self._route(step)
        fields = self._fields(step) | {"agent_model": route.agent_model, "pinned_agent": route.pinned}
        self.outcome.changed.append(task.id)
        if not self._engine.registry.runs(task.id):
            self._restart(task, fields)
            return
        self._begun[task.id] = fields
        added = [self._engine.registry.task(other) for other in self._depends_on(step) if other not in task.depends_on]
        if too_late := [other.id for other in added if other.state is not State.MERGED]:
            remarks.append(f"{task.id} has begun, so it goes on, and its merge waits for {listed(too_late)}.")

    def _restart(self, task: Task, fields: dict[str, Any]) -> None:
        if task.state is not State.MERGED and task.plan_digest != fields["plan_digest"]:
            pin.renew(self._engine, task, self._engine.snapshot(task.id), by=self._by, **fields)

    def _take_out(self, task: Task) -> None:
        """A task with no digest is no longer a step of the plan, which can then be whole without it."""
        engine, registry = self._engine, self._engine.registry
        if task.state is not State.MERGED:
            registry.update_task(task.id, plan_digest="")
        if not task.state.open:
            return
        if task.pr or task.state is State.RUNNING or registry.live_runs_of(task.id):
            remark = f"{task.id} has left the plan but is under way, so it goes on. Close its PR to stop it."
            self.outcome.remarks.append(remark)
        else:
            registry.update_task(task.id, state=State.CLOSED, reason=DROPPED, ended_at=engine.clock.now())
            engine.log(task.id, State.CLOSED, DROPPED, by=self._by)
            self.outcome.dropped.append(task.id)

    def _route(self, step: PlannedTask) -> Route:
        if step.agent:
            return Route(step.agent, "the plan names it", pinned=True)
        return pin.route_for(self._engine, self._repo, step.heading, step.instructions, None)

    def _depends_on(self, step: PlannedTask) -> tuple[str, ...]:
        return tuple(self._task_ids[other] for other in step.depends_on)

    def _fields(self, step: PlannedTask) -> dict[str, Any]:
        return {
            "title": step.heading,
            "spec": step.instructions,
            "own_words": step.instructions,
            "acceptance": step.acceptance,
            "depends_on": self._depends_on(step),
            "max_retries": None if step.retries is None else step.retries + 1,
            "tests_first": step.tests_first,
            "plan_digest": step.digest,
        }


def _tasks_by_step(engine: Engine, plan_id: str) -> dict[str, Task]:
    return {task.plan_step: task for task in engine.registry.tasks_of_plan(plan_id) if not task.read_only}


def _repo_of(engine: Engine, project: Project) -> Repo:
    """The pass reads the repo afresh before it starts anything, so the stored one will do."""
    known = engine.repo_named(project.name)
    if known and known.name.lower() == project.name.lower():
        return known
    from foundry_gh.engine.intake import writable  # Imported here because it brings all that reads GitHub.

    return writable(resolve_repo(engine, project).repo)


def _plan_id(engine: Engine, repo: Repo, name: str) -> str:
    """A plan is found by its repo's id: names change, and `acme/shop api-v2` is spelt like `acme/shop-api v2`."""
    key = Key(f"plan named:{repo.id}:{name}", str)
    if known := engine.registry.kv.get(key):
        return known
    stem = slug(f"{repo.name} {name}")
    candidates = chain([stem], (f"{stem}-{n}" for n in count(2)))
    plan_id = next(each for each in candidates if not engine.plan(each))
    engine.registry.kv.set(key, plan_id)
    return plan_id


def _refuse_other_work(engine: Engine, plan_id: str, plan: Plan, file: str) -> None:
    """Another plan of the same name would close the first one's tasks, or count their merges as its own."""
    pinned = engine.plan(plan_id)
    if not pinned:
        return
    known, steps = _tasks_by_step(engine, plan_id), {step.id: step for step in plan.tasks}
    moved = file != pinned.file
    unrelated = moved and steps.keys().isdisjoint(known)
    if plan.goal != pinned.goal:
        digests = {step.id: step.digest for step in plan.tasks}
        merged = [task for task in known.values() if task.state is State.MERGED and task.plan_digest]
        unrelated |= any(digests.get(task.plan_step) != task.plan_digest for task in merged)
        unrelated |= moved and Path(pinned.file).exists()
    if unrelated:
        raise FoundryError(f"The plan {plan_id} is other work, from {pinned.file}. Give this one a new `name:`.")


def drift(engine: Engine) -> dict[str, str]:
    """For each plan with open tasks whose file no longer says what was enqueued, a sentence that says so."""
    found = {}
    for plan_id in dict.fromkeys(task.plan for task in engine.registry.tasks_to_reconcile() if task.plan):
        pinned = engine.plan(plan_id)
        if pinned and Path(pinned.file).exists() and _has_drifted(engine, plan_id, pinned):
            found[plan_id] = f"Drift: {pinned.file} has changed. The enqueued version runs until you enqueue it again."
    return found


def _has_drifted(engine: Engine, plan_id: str, pinned: PinnedPlan) -> bool:
    """Whether enqueuing the file again would change anything. A change to a merged step would not."""
    try:
        plan = load_plan(engine, Path(pinned.file))
    except FoundryError:
        return True
    if (plan.name or pinned.name, plan.goal, plan.budget) != (pinned.name, pinned.goal, pinned.budget):
        return True
    known = _tasks_by_step(engine, plan_id)
    merged = {step_id for step_id, task in known.items() if task.state is State.MERGED}
    enqueued = {step_id: task.plan_digest for step_id, task in known.items() if task.plan_digest}
    written = {step.id: step.digest for step in plan.tasks}
    return any(enqueued.get(step_id) != written.get(step_id) for step_id in {*enqueued, *written} - merged)
