"""Reads `.foundry.yml`. It walks YAML's nodes rather than loaded values, since only they know their line."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

import yaml

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.policy import BLOCKING_REVIEWERS, REVIEWERS, CommitStyle, Policy
from foundry_gh.core.text import one_line

from .spelling import nearest

_NOT_A_BRANCH = re.compile(r"^[-/.]|[\s~^:?*\[\\]|\.\.|//|@\{|[/.]$")
_LEAVES_THE_REPO = re.compile(r"^(?:~/|~$|[A-Za-z]:[\\/])|(?:^|[\\/])\.\.(?:[\\/]|$)")


def read_policy(text: str, agents: Collection[str]) -> Policy:
    readers: dict[str, Callable[[yaml.Node], Any]] = {
        "base": _branch,
        "setup": _texts,
        "verify": _texts,
        "copy": lambda node: tuple(map(_file_to_copy, _items(node))),
        "routing": lambda node: {agent: _keywords(words) for agent, words in _entries(node, agents, "agent").items()},
        "reviewers": _reviewers,
        "protected": _paths,
        "sparse": _paths,
        "commit": _commit_style,
    }
    root = _compose(text.replace("\N{NO-BREAK SPACE}", " "))
    entries = _entries(root, readers) if root else {}
    return Policy(**{key: readers[key](node) for key, node in entries.items()})


def _compose(text: str) -> yaml.Node | None:
    if len(text.encode(errors="replace")) > limits.SETTINGS_BYTES:
        raise FoundryError(f".foundry.yml is larger than {limits.SETTINGS_BYTES // 1024} KB. Shorten it.")
    try:
        _check_growth(yaml.parse(text, yaml.SafeLoader))
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = one_line(", ".join(filter(None, [error.context, error.problem])))
        raise FoundryError(
            f".foundry.yml, line {line}: not valid YAML ({problem}). Indent with spaces, and quote the value."
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise FoundryError(f".foundry.yml, line {line}: it holds a control character. Save it as UTF-8.") from None
    return root


def _check_growth(events: Iterable[Any]) -> None:
    """Measures the document as it would be with its aliases written out, before anything is built from it."""
    size = 0
    anchors: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            if event.tag:  # YAML would drop the `!` from `! grep TODO`, and turn the check round.
                raise _error(event, "a value that starts with ! is a tag in YAML. Quote it.")
            anchors[event.anchor] = len(event.value) + 1
            size += anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, 0)
        if len(opened) > limits.YAML_NESTING:
            raise _error(event, f"it is nested more than {limits.YAML_NESTING} deep. Flatten it.")
        if size > limits.SETTINGS_BYTES:
            raise _error(event, f"its aliases expand past {limits.SETTINGS_BYTES // 1024} KB. Use fewer.")


def _entries(node: yaml.Node, known: Collection[str], noun: str = "key") -> dict[str, yaml.Node]:
    """A key with nothing after it counts as left out."""
    if _is_empty(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _error(node, f"expected `{noun}: value` lines, for any of {', '.join(known)}.")
    entries: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = _one_of(key, known, noun)
        if name in entries:
            raise _error(key, f"{name} is given twice. Keep one.")
        entries[name] = value
    return {name: value for name, value in entries.items() if not _is_empty(value)}


def _one_of(node: yaml.Node, known: Collection[str], noun: str) -> str:
    name = _text(node).lower().replace("-", "_")
    if name not in known:
        raise _error(node, f"unknown {noun} {one_line(_text(node), 60)!r}. Did you mean {nearest(name, known)}?")
    return name


def _items(node: yaml.Node) -> list[yaml.Node]:
    return [item for item in node.value if not _is_empty(item)] if isinstance(node, yaml.SequenceNode) else [node]


def _text(node: yaml.Node) -> str:
    """As it was typed: the branch `1.10` and the command `true` are no number and no boolean."""
    if not isinstance(node, yaml.ScalarNode):
        raise _error(node, "expected plain text. Quote it if it holds a colon or starts with [ or {.")
    if "\0" in node.value:
        raise _error(node, "it holds a null character. Remove it.")
    return str(node.value).strip()


def _texts(node: yaml.Node) -> tuple[str, ...]:
    return tuple(map(_text, _items(node)))


def _keywords(node: yaml.Node) -> tuple[str, ...]:
    return tuple(word.strip().lower() for text in _texts(node) for word in text.split(",") if word.strip())


def _branch(node: yaml.Node) -> str:
    if _NOT_A_BRANCH.search(name := _text(node)):
        raise _error(node, f"{one_line(name, 60)!r} is not a branch's name. Give one such as develop.")
    return name


def _path(node: yaml.Node) -> str:
    if _LEAVES_THE_REPO.search(path := _text(node)):
        raise _error(node, f"{one_line(path, 60)!r} leaves the repo. Give a path from the repo's root.")
    return path.removeprefix("./")


def _paths(node: yaml.Node) -> tuple[str, ...]:
    return tuple(map(_path, _items(node)))


def _file_to_copy(node: yaml.Node) -> str:
    path = _path(node)
    if path.startswith("/") or ".git" in path.lower().split("/"):
        raise _error(node, f"{one_line(path, 60)!r} is not among the repo's files. Give a path from the repo's root.")
    return path


def _reviewers(node: yaml.Node) -> tuple[str, ...]:
    chosen = {
        _one_of(yaml.ScalarNode(item.tag, word, item.start_mark), REVIEWERS, "reviewer")
        for item in _items(node)
        for word in _keywords(item)
    }
    if not chosen.intersection(BLOCKING_REVIEWERS):
        raise _error(node, f"no blocking reviewer is left. Add {' or '.join(BLOCKING_REVIEWERS)}.")
    return tuple(name for name in REVIEWERS if name in chosen)


def _commit_style(node: yaml.Node) -> CommitStyle:
    return CommitStyle(**{key: _switch(value) for key, value in _entries(node, CommitStyle.__struct_fields__).items()})


def _switch(node: yaml.Node) -> bool:
    if (value := yaml.SafeLoader.bool_values.get(_text(node).lower())) is None:
        raise _error(node, f"expected true or false, not {one_line(_text(node), 60)!r}.")
    return value


def _is_empty(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and (node.tag.endswith(":null") or not node.value.strip())


def _error(place: Any, problem: str) -> FoundryError:
    return FoundryError(f".foundry.yml, line {place.start_mark.line + 1}: {problem}")
