"""Plans: enqueuing one, noticing that its file has changed, and having an agent draft one."""

import json
import time
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.core import limits, marks
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.plan import PinnedPlan, Plan, PlannedTask
from foundry_gh.core.routing import Route, require_an_agent
from foundry_gh.core.run import Outcome
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.core.task import Errand, Origin, State, Task
from foundry_gh.core.text import one_line
from foundry_gh.core.verdict import closing_json
from foundry_gh.engine import pin, runs
from foundry_gh.engine.context import Engine
from foundry_gh.engine.intake import writable
from foundry_gh.engine.names import Project, find_project, short_slug, slug
from foundry_gh.engine.specs import Place, read_place, read_text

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
    registry, done = engine.registry, Enqueued(slug(f"{repo.name} {name}"))
    restart: list[tuple[Task, dict[str, Any]]] = []
    with registry.transaction():
        pinned = engine.plan(done.plan)
        if pinned and pinned.file != str(path.resolve()) and pinned.goal != plan.goal and Path(pinned.file).exists():
            raise FoundryError(f"The plan {done.plan} comes from {pinned.file}. Give this one its own `name:`.")
        registry.remember(
            f"plan:{done.plan}", PinnedPlan(name, plan.goal, plan.budget, str(path.resolve()), marks.digest(plan))
        )
        known = {task.plan_step: task for task in registry.tasks_of_plan(done.plan) if not task.errand}
        ids: dict[str, str] = {}
        for step in (step for stage in plan.stages() for step in stage):
            fields = _fields(step, tuple(ids[other] for other in step.depends_on))
            way = (
                Route(step.agent, "the plan names it", pinned=True)
                if step.agent
                else pin.route_for(engine, repo, fields["title"], step.instructions, None)
            )
            if not (task := known.pop(step.id, None)):
                own = {"origin": Origin.SPAWN, "plan": done.plan, "plan_step": step.id, "checkout": project.checkout}
                task = pin.add_task(engine, repo, f"{name} {step.id}", way, Snapshot(), by, **own, **fields)
                done.added.append(task.id)
            elif task.plan_digest != fields["plan_digest"] or task.reason == DROPPED:
                fields |= {"choice": way.choice, "pinned_agent": way.pinned}
                if task.state is State.MERGED:
                    done.remarks.append(f"{task.id} is merged, so its change has no effect. Add a new task instead.")
                else:
                    restart.append((task, fields))
                    done.changed.append(task.id)
            ids[step.id] = task.id
        for task in (task for task in known.values() if task.state.open):
            if registry.runs(task.id):
                done.remarks.append(
                    f"{task.id} has left the plan but has begun, so it goes on. Close its PR to stop it."
                )
            else:
                registry.update_task(task.id, state=State.CLOSED, reason=DROPPED, ended_at=engine.clock.now())
                engine.log(task.id, State.CLOSED, DROPPED, by=by)
                done.dropped.append(task.id)
        if done.dropped and not restart:
            review_when_whole(engine, registry.task(done.dropped[0]))
    # Outside the transaction, since it may wait for an agent to stop. If it is cut short, enqueuing again ends it.
    for task, fields in restart:
        with engine.lock(task.id):
            if (task := registry.task(task.id)).state is not State.MERGED:
                pin.renew(engine, task, engine.snapshot(task.id), fields.pop("spec"), by, **fields)
    runs.launch_a_pass(engine.settings)
    return done


def _repo_of(engine: Engine, project: Project) -> Repo:
    """The pass reads the repo afresh before it starts anything, so what is remembered will do."""
    return engine.repo_named(project.name) or writable(read_place(engine, project).repo)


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


def review_when_whole(engine: Engine, last: Task) -> None:
    """Call in the transaction that ends a plan's task, so that no crash can come between the two."""
    pinned = engine.plan(last.plan)
    tasks = [task for task in engine.registry.tasks_of_plan(last.plan) if not task.errand and task.reason != DROPPED]
    if not pinned or any(task.state is not State.MERGED for task in tasks):
        return
    steps = "\n".join(f"- {task.plan_step}: {one_line(task.spec, 300)}" for task in tasks)
    spec = (
        f"{pinned.goal}\n\nThat is the goal of a plan. Its tasks, below, are all merged. Judge whether the whole meets "
        f"the goal. The diff runs from before the first of them, so it may hold other people's work too.\n\n{steps}"
    )
    pin.add_task(
        engine,
        engine.known_repo(last.repo_id).repo,
        f"{pinned.name} whole",
        Route(last.choice, "the whole is reviewed against the goal"),
        Snapshot(),
        "foundry",
        origin=Origin.SPAWN,
        title=f"Review all of {pinned.name} against its goal",
        spec=spec,
        checkout=last.checkout,
        errand=Errand.GOAL,
        plan=last.plan,
        depends_on=tuple(task.id for task in tasks),
    )


def drift(engine: Engine) -> dict[str, str]:
    """For each plan with open tasks whose file no longer says what was enqueued, a sentence that says so."""
    found = {}
    for name in dict.fromkeys(task.plan for task in engine.registry.tasks_to_tend() if task.plan):
        if (pinned := engine.plan(name)) and Path(pinned.file).exists():
            try:
                same = marks.digest(load_plan(engine, Path(pinned.file))) == pinned.digest
            except FoundryError:
                same = False
            if not same:
                found[name] = f"Drift: {pinned.file} has changed. The enqueued version runs until you enqueue it again."
    return found


def draft(engine: Engine, place: Place, title: str, brief: str, way: Route, path: Path, by: str) -> Plan:
    """An agent reads the repo and writes the file. Nothing is queued."""
    import yaml

    from foundry_gh.engine.loop import check

    if path.exists() or not path.parent.is_dir():
        raise FoundryError(f"{path} {'exists' if path.exists() else 'has no folder'}. Name another file with --output.")
    own = {"origin": Origin.SPAWN, "title": title, "spec": brief, "checkout": place.project.checkout}
    with engine.registry.transaction():
        task = pin.add_task(
            engine, place.repo, f"plan {short_slug(title)}", way, Snapshot(), by, errand=Errand.DRAFT, **own
        )
    try:
        while (task := engine.registry.task(task.id)).state in (State.QUEUED, State.RUNNING):
            if live := [run for run in engine.registry.runs(task.id) if run.live]:
                runs.wait_for(engine, live[0].id)
            if problems := check(engine, task).problems:
                raise problems[0]
            if not any(run.live for run in engine.registry.runs(task.id)) and engine.registry.task(task.id).state.open:
                time.sleep(engine.settings.poll_seconds)
    finally:
        # Nobody would be there to receive a draft that came later.
        with engine.lock(task.id):
            runs.stop(engine, [run.id for run in engine.registry.runs(task.id) if run.live])
            engine.registry.update_task(task.id, state=State.CLOSED, ended_at=engine.clock.now())
    result = next((run.result for run in engine.registry.runs(task.id) if run.outcome is Outcome.DONE), None)
    if not result:
        raise FoundryError(f"No plan was drafted. {task.reason}")
    if not (drafted := closing_json(result.summary, "tasks")):
        raise FoundryError(f"{way.choice} gave no plan. See what it said with `foundry logs {task.id}`, and try again.")
    as_json = path.suffix.lower() == ".json"
    text = (
        json.dumps(drafted, indent=2) + "\n"
        if as_json
        else yaml.safe_dump(drafted, sort_keys=False, allow_unicode=True)
    )
    path.write_text(text, encoding="utf-8")
    return load_plan(engine, path)
