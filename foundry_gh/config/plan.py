"""Reads a plan, in YAML or JSON. All of it is checked before any of it is used."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from foundry_gh.config.code_patterns import LANGUAGES, SHORT_NAMES, as_rule
from foundry_gh.config.nodes import (
    ConfigError,
    Readers,
    as_keywords,
    as_path,
    as_paths,
    as_switch,
    as_text,
    as_texts,
    entries,
    fields,
    items,
    one_of,
    read_document,
)
from foundry_gh.config.spelling import nearest
from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.plan import Acceptance, Budget, CodePattern, Plan, PlannedTask, find_cycle
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.text import one_line, printable

_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def read_plan(name: str, source: str, agents: Collection[str]) -> Plan:
    if source.lstrip().startswith("{") and len(source) <= limits.PLAN_BYTES:
        # JSON is YAML, but for tabs and for characters written as two escapes.
        source = _JSON_STRING.sub(_respell_for_yaml, source).replace("\t", " ")

    def read(root: yaml.Node | None) -> Plan:
        if root is None:
            raise FoundryError(f"{name} is empty. Give it a `goal` and `tasks`.")
        readers: Readers = {"name": _id, "goal": _prose, "budget": _budget, "tasks": partial(_tasks, agents=agents)}
        return Plan(**_required_fields(root, readers, "goal", "tasks"))

    return read_document(name, source, limits.PLAN_BYTES, read)


def _respell_for_yaml(literal: re.Match[str]) -> str:
    with suppress(ValueError):
        return json.dumps(printable(json.loads(literal[0])), ensure_ascii=False)
    return literal[0]


def _required_fields(node: yaml.Node, readers: Readers, *required: str) -> dict[str, Any]:
    given = fields(node, readers)
    if missing := [key for key in required if not given.get(key)]:
        raise ConfigError(node, f"`{missing[0]}` is missing. Add it.")
    return given


def _tasks(node: yaml.Node, agents: Collection[str]) -> tuple[PlannedTask, ...]:
    readers: Readers = {
        "id": _id,
        "title": as_text,
        "instructions": _prose,
        "acceptance": _acceptance,
        "agent": partial(_agent, agents=agents),
        "depends_on": _ids,
        "retries": _attempts,
        "tests_first": as_switch,
    }
    if not isinstance(node, yaml.SequenceNode):
        raise ConfigError(node, "`tasks` must be a list. Begin each task with `- id: ...`.")
    if len(node.value) > limits.PLAN_TASKS:
        raise ConfigError(node, f"there are more than {limits.PLAN_TASKS} tasks. Split the plan.")
    tasks: dict[str, PlannedTask] = {}
    places: dict[str, yaml.Node] = {}
    for item in items(node):
        task = PlannedTask(**_required_fields(item, readers, "id", "instructions"))
        if task.id in tasks:
            raise ConfigError(
                item, f"the id {task.id} is also on line {places[task.id].start_mark.line + 1}. Rename one."
            )
        tasks[task.id] = task
        places[task.id] = item

    def dependencies_of(task_id: str) -> yaml.Node:
        return entries(places[task_id], readers)["depends_on"]

    for task in tasks.values():
        if unknown := next((name for name in task.depends_on if name not in tasks), None):
            problem = f"{task.id} depends on {unknown}, which is no task's id. Did you mean {nearest(unknown, tasks)}?"
            raise ConfigError(dependencies_of(task.id), problem)
    if cycle := find_cycle({task.id: task.depends_on for task in tasks.values()}):
        raise ConfigError(
            dependencies_of(cycle[0]), f"a cycle: {one_line(' → '.join(cycle), 500)}. Remove one dependency."
        )
    return tuple(tasks.values())


def _id(node: yaml.Node) -> str:
    if not _ID.fullmatch(name := as_text(node).lower()):
        raise ConfigError(node, f"{one_line(name, 60)!r} is no id. Use up to 40 letters, digits, - and _.")
    return name


def _ids(node: yaml.Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(as_keywords(node)))


def _prose(node: yaml.Node) -> str:
    if len(text := printable(as_text(node))) > limits.SPEC_CHARACTERS:
        raise ConfigError(
            node, f"it is longer than {limits.SPEC_CHARACTERS:,} characters. Split it into smaller tasks."
        )
    return text


def _agent(node: yaml.Node, agents: Collection[str]) -> AgentModel:
    if (agent_model := AgentModel.parse(as_text(node))).agent not in agents:
        raise ConfigError(
            node, f"{one_line(agent_model.agent, 60)!r} is not a usable agent. Choose one of {', '.join(agents)}."
        )
    return agent_model


def _attempts(node: yaml.Node) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", text := as_text(node)):
        raise ConfigError(node, f"expected a whole number, not {one_line(text, 60)!r}.")
    return int(text)


def _amount(node: yaml.Node) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text := as_text(node).removeprefix("$")):
        raise ConfigError(node, f"expected a number such as 12.5, not {one_line(text, 60)!r}.")
    return float(text)


def _budget(node: yaml.Node) -> Budget:
    if isinstance(node, yaml.ScalarNode):
        return Budget(usd=_amount(node))
    return Budget(**fields(node, {"usd": _amount, "hours": _amount}))


def _acceptance(node: yaml.Node) -> Acceptance:
    if not isinstance(node, yaml.MappingNode):
        return Acceptance(criteria=as_texts(node))
    readers: Readers = {
        "run": as_texts,
        "exists": _files,
        "matches": _patterns,
        "requires": _code_patterns,
        "forbids": _code_patterns,
        "touches": as_paths,
        "criteria": as_texts,
    }
    return Acceptance(**fields(node, readers))


def _files(node: yaml.Node) -> tuple[str, ...]:
    return tuple(path.lstrip("/") for path in as_paths(node))


def _patterns(node: yaml.Node) -> dict[str, str]:
    if not isinstance(node, yaml.MappingNode):
        raise ConfigError(node, "expected `path: regular expression` lines.")
    patterns: dict[str, str] = {}
    for key, value in node.value:
        if (path := as_path(key).lstrip("/")) in patterns:
            raise ConfigError(key, f"{one_line(path, 60)} is given twice. Join its patterns into one.")
        try:
            patterns[path] = re.compile(as_text(value)).pattern
        except (re.error, OverflowError, RecursionError) as error:
            raise ConfigError(
                value, f"that is no regular expression ({error}). Put \\ before special characters."
            ) from None
    return patterns


def _code_patterns(node: yaml.Node) -> tuple[CodePattern, ...]:
    readers: Readers = {"pattern": as_text, "language": _language, "paths": as_paths}
    patterns = []
    for item in items(node):
        code = CodePattern(**_required_fields(item, readers, "pattern", "language"))
        try:
            as_rule(code)
        except FoundryError as error:
            raise ConfigError(entries(item, readers)["pattern"], str(error)) from None
        patterns.append(code)
    return tuple(patterns)


def _language(node: yaml.Node) -> str:
    return SHORT_NAMES.get(as_text(node).lower()) or one_of(node, LANGUAGES, "language")
