"""A step of the migration to format 2: digests that hashed Python's spelling of a value become canonical ones.

This reads and writes the records as plain JSON, since the classes that describe them go on changing.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from sqlite_utils import Database

from foundry_gh.core.digest import digest

Record = dict[str, Any]

_ACCEPTANCE_DEFAULTS: Record = {"run": (), "exists": (), "matches": {}, "touches": (), "criteria": ()}
_WAITS_FOR_A_PERSON = {
    r"The PR is a draft\..*": "draft",
    r"All that is missing is a person's approval.*": "approval",
    r"Waiting for (.*) to lift their request for changes\.": r"changes:\1",
}


def rehash(db: Database) -> None:
    tasks = {task["id"]: task for task in _read(db, "tasks", "1")}
    for task in tasks.values():
        if task["plan_digest"]:
            task["plan_digest"] = _step_digest(db, task, tasks)
        if task["refusal"]:
            task["refusal"]["action"] = _action_digest(task["refusal"]["action"])
        if task["state"] not in ("merged", "closed"):
            _rekey_events(db, task)
        _write(db, "tasks", task)


def _read(db: Database, table: str, where: str, *values: object) -> list[Record]:
    return [json.loads(body) for (body,) in db.execute(f"SELECT body FROM {table} WHERE {where}", values)]


def _write(db: Database, table: str, record: Record) -> None:
    db.execute(f"UPDATE {table} SET body = ? WHERE id = ?", (json.dumps(record), record["id"]))


def _old_digest(spelling: str) -> str:
    return hashlib.sha256(spelling.encode()).hexdigest()[:12]


def _step_digest(db: Database, task: Record, tasks: dict[str, Record]) -> str:
    """Rebuild the plan's step from its task."""
    step = {
        "id": task["plan_step"],
        "instructions": task["own_words"],
        "title": task["title"],
        "acceptance": task["acceptance"],
        "depends_on": [tasks[other]["plan_step"] for other in task["depends_on"]],
        "retries": None if task["max_retries"] is None else task["max_retries"] - 1,
        "tests_first": task["tests_first"],
    }
    agent = _agent_in_the_plan(db, task, step) or {}
    step |= {"agent": {name: value for name, value in agent.items() if value}, "depends_on": sorted(step["depends_on"])}
    return digest({name: value for name, value in step.items() if value or (name == "retries" and value == 0)})


def _agent_in_the_plan(db: Database, task: Record, step: Record) -> Record | None:
    """`respawn` may have named another agent since, so the old digest says which one the plan named."""
    pinned: Record | None = task["choice"] if task["pinned_agent"] else None
    earlier: list[Record | None] = [run["order"]["choice"] for run in _read(db, "runs", "task = ?", task["id"])]
    for agent, title in product([pinned, None, *earlier], ["", task["title"]]):
        if _old_digest(_old_step(step | {"title": title}, agent)) == task["plan_digest"]:
            return agent
    return pinned


def _old_step(step: Record, agent: Record | None) -> str:
    acceptance = {
        name: type(empty)(step["acceptance"].get(name, empty)) for name, empty in _ACCEPTANCE_DEFAULTS.items()
    }
    checks = ", ".join(f"{name}={value!r}" for name, value in acceptance.items())
    choice = agent and f"Choice(agent={agent['agent']!r}, model={agent['model']!r})"
    return (
        f"(PlannedTask(id={step['id']!r}, instructions={step['instructions']!r}, title={step['title']!r}, "
        f"acceptance=Acceptance({checks}), agent={choice}, depends_on={tuple(step['depends_on'])!r}, "
        f"retries={step['retries']!r}, tests_first={step['tests_first']!r}),)"
    )


def _action_digest(spelling: str) -> str:
    """From the like of `Publish(run_id=3)`. An action that has changed shape since is simply tried once more."""
    call = ast.parse(spelling, mode="eval").body
    assert isinstance(call, ast.Call)
    tag = re.sub(r"(?<=.)(?=[A-Z])", " ", ast.unparse(call.func)).lower()
    fields = {word.arg: ast.literal_eval(word.value) for word in call.keywords if word.arg != "key"}
    return digest({"type": tag, **fields})


def _rekey_events(db: Database, task: Record) -> None:
    """Only the keys that can still match are changed: those for the task as it now stands."""
    events = _read(db, "events", "task = ?", task["id"])
    new_keys = {old: new for event in events for old, new in _old_and_new_keys(event, task)}
    for event in events:
        if event["key"] in new_keys:
            _write(db, "events", event | {"key": new_keys[event["key"]]})
    if task["state"] == "reviewing":
        task["waits_for_person"] = any(re.fullmatch(pattern, task["reason"]) for pattern in _WAITS_FOR_A_PERSON)


def _old_and_new_keys(event: Record, task: Record) -> Iterator[tuple[str, str]]:
    state, text, head = event["kind"], event["text"], task["head"]
    rest = (text if state == "attention" else "", head, task["budget_from"], task["nudges"])
    spelling = f"(<State.{state.upper()}: {state!r}>, {str(rest)[1:]}"
    yield f"told:{_old_digest(spelling)}", f"told:{digest(state, *rest)}"

    for pattern, what in _WAITS_FOR_A_PERSON.items():
        if found := re.fullmatch(pattern, text):
            what = ",".join(_unlisted(found.expand(what)))
            yield f"person:{_old_digest(str((head, text)))}", f"person:{head}:{what}"

    if found := re.match(r"It depends on (.*), which ended unmerged\.", text):
        dropped = _unlisted(found[1])
        yield f"approved:without:{_old_digest(str((dropped,)))}", f"approved:without:{digest(dropped)}"


def _unlisted(text: str) -> tuple[str, ...]:
    return tuple(re.split(", | and ", text))
