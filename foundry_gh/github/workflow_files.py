"""Reading a workflow file for its name and its triggers."""

from collections.abc import Mapping

from foundry_gh.core.snapshot import WORKFLOWS_FOLDER, Trigger, Workflow


def parse_workflows(texts: Mapping[str, str]) -> tuple[Workflow, ...]:
    """Parse the files of the workflows' folder, given by name. One that is not valid YAML has no trigger."""
    return tuple(_workflow(file, text) for file, text in texts.items() if file.endswith((".yml", ".yaml")))


def _workflow(file: str, text: str) -> Workflow:
    import yaml

    try:
        # BaseLoader keeps every scalar a string, where YAML 1.1 would read the key `on` as true.
        content = _as_dict(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        content = {}
    name, events = content.get("name"), content.get("on")
    triggers = tuple(_trigger(event, _as_dict(_as_dict(events).get(event))) for event in _strings(events))
    return Workflow(
        file=file,
        name=name if name and isinstance(name, str) else f"{WORKFLOWS_FOLDER}/{file}",
        on_pull_request=any(map(_sees_new_code, triggers)),
        triggers=triggers,
    )


def _sees_new_code(trigger: Trigger) -> bool:
    """Say whether a trigger fires on a PR's new commits, and not only when it is closed or labelled."""
    on_commits = not trigger.types or "opened" in trigger.types or "synchronize" in trigger.types
    return trigger.event in ("pull_request", "pull_request_target") and on_commits


def _trigger(event: str, filters: dict[str, object]) -> Trigger:
    filtered = {key.removesuffix("-ignore") for key in filters}
    return Trigger(
        event,
        types=_strings(filters.get("types")),
        branches=_strings(filters.get("branches")),
        branches_ignore=_strings(filters.get("branches-ignore")),
        paths=_strings(filters.get("paths")),
        paths_ignore=_strings(filters.get("paths-ignore")),
        only_tags="tags" in filtered and "branches" not in filtered,
    )


def _as_dict(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | dict) else [value]
    return tuple(item for item in items if item and isinstance(item, str))
