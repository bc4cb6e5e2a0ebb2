"""Having an agent read the repo and draft a plan. Nothing is queued."""

import json
import logging
import time
from pathlib import Path

import yaml

from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.plan import Plan
from foundry_gh.core.run import Outcome
from foundry_gh.core.snapshot import Snapshot
from foundry_gh.core.task import Origin, ReadOnlyTask, State, Task
from foundry_gh.core.verdict import closing_json
from foundry_gh.engine import pin, runs
from foundry_gh.engine.context import Engine
from foundry_gh.engine.loop import check
from foundry_gh.engine.names import find_project, short_slug
from foundry_gh.operations.plans import load_plan
from foundry_gh.operations.specs import read_spec_input, resolve_repo


def draft_plan(
    engine: Engine, repo_name: str, text: str, agent: str | None, path: Path | None, by: str
) -> tuple[Path, Plan]:
    named = pin.route_if_named(engine, agent)
    place = resolve_repo(engine, find_project(engine, repo_name))
    given = read_spec_input(engine, place, text)
    brief, name = pin.whole_spec(given.words, given.issue), short_slug(given.title)
    way = named or pin.route_for(engine, place.repo, given.title, brief, given.issue)
    path = path or Path(f"{name}.plan.yml")
    if path.exists() or not path.parent.is_dir():
        raise FoundryError(f"{path} {'exists' if path.exists() else 'has no folder'}. Name another file with --output.")
    own = {"origin": Origin.SPAWN, "title": given.title, "spec": brief, "checkout": place.project.checkout}
    with engine.registry.transaction():
        task = pin.add_task(
            engine, place.repo, f"plan {name}", way, Snapshot(), by, read_only=ReadOnlyTask.DRAFT, **own
        )
    task = _see_through(engine, task)
    result = next((run.result for run in engine.registry.runs(task.id) if run.outcome is Outcome.DONE), None)
    if not result:
        raise FoundryError(f"No plan was drafted. {task.reason}")
    if not (drafted := closing_json(result.summary, "tasks")):
        raise FoundryError(
            f"{way.agent_model} gave no plan. See what it said with `foundry logs {task.id}`, and try again."
        )
    if path.suffix.lower() == ".json":
        written = json.dumps(drafted, indent=2) + "\n"
    else:
        written = yaml.safe_dump(drafted, sort_keys=False, allow_unicode=True)
    try:
        path.write_text(written, encoding="utf-8")
    except OSError as error:
        raise FoundryError(f"Cannot write {path}: {error.strerror}. The plan is in: foundry logs {task.id}") from None
    return path, load_plan(engine, path)


def _see_through(engine: Engine, task: Task) -> Task:
    """Reconcile the task until it is over, and return it as it was then."""
    try:
        while (task := engine.registry.task(task.id)).state in (State.QUEUED, State.RUNNING):
            if live := engine.registry.live_runs_of(task.id):
                runs.wait_for(engine, live[0].id)
            if problems := check(engine, task).problems:
                raise problems[0]
            now = engine.registry.task(task.id)
            if now.state is State.QUEUED and not engine.registry.live_runs_of(task.id):
                if engine.halted():
                    raise Refused(f"No plan was drafted. {now.reason}")
                if now.reason != task.reason:
                    logging.getLogger(__name__).warning("%s", now.reason)
                time.sleep(engine.settings.poll_seconds)
    finally:
        # Nobody would be there to receive a draft that came later.
        with engine.lock(task.id):
            runs.stop_all(engine, task.id)
            engine.registry.update_task(task.id, state=State.CLOSED, ended_at=engine.clock.now())
    return task
