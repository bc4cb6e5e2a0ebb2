"""Reading YAML that people write. It walks nodes rather than loaded values, since only they know their line."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

import yaml

from foundry_gh.config.spelling import nearest
from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import one_line

T = TypeVar("T")
Readers = Mapping[str, Callable[[yaml.Node], Any]]

# The one in C is ten times quicker on a long plan, and not every platform's PyYAML has it.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"it is nested more than {limits.YAML_NESTING} deep. Flatten it."
_LEAVES_THE_REPO = re.compile(r"^(?:~/|~$|[A-Za-z]:[\\/])|(?:^|[\\/])\.\.(?:[\\/]|$)")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


class ConfigError(Exception):
    def __init__(self, place: Any, problem: str) -> None:
        super().__init__(f"line {place.start_mark.line + 1}: {problem}")


def read_document(name: str, source: str, most_bytes: int, read: Callable[[yaml.Node | None], T]) -> T:
    source = source.replace("\N{NO-BREAK SPACE}", " ")
    if len(source.encode(errors="replace")) > most_bytes:
        raise FoundryError(f"{name} is larger than {most_bytes // 1024} KB. Shorten it.")
    if control := _CONTROL.search(source):
        line = source.count("\n", 0, control.start()) + 1
        raise FoundryError(f"{name}, line {line}: it holds a control character. Save it as UTF-8.")
    try:
        _check_growth(yaml.parse(source, _LOADER), most_bytes)
        return read(yaml.compose(source, _LOADER))
    except ConfigError as error:
        raise FoundryError(f"{name}, {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in (error.problem or ""):  # The parser in C reads ahead, and meets its own limit first.
            raise FoundryError(f"{name}, line {line}: {_TOO_DEEP}") from None
        problem = one_line(", ".join(filter(None, [error.context, error.problem])))
        raise FoundryError(
            f"{name}, line {line}: not valid YAML ({problem}). Indent with spaces, and quote the value."
        ) from None


def fields(node: yaml.Node | None, readers: Readers) -> dict[str, Any]:
    return {key: readers[key](value) for key, value in entries(node, readers).items()} if node else {}


def _check_growth(events: Iterable[Any], most_bytes: int) -> None:
    """Refuse a document that is too deep, or too large with its aliases written out, before it is built."""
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
                raise ConfigError(event, "a value that starts with ! is a tag in YAML. Quote it.")
            anchors[event.anchor] = len(event.value) + 1
            size += anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, 0)
        if len(opened) > limits.YAML_NESTING:
            raise ConfigError(event, _TOO_DEEP)
        if size > most_bytes:
            raise ConfigError(event, f"its aliases expand past {most_bytes // 1024} KB. Use fewer.")


def entries(node: yaml.Node, known: Collection[str], noun: str = "key") -> dict[str, yaml.Node]:
    """Map a mapping's known keys to their values. A key with nothing after it counts as left out."""
    if is_empty(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise ConfigError(node, f"expected `{noun}: value` lines, for any of {', '.join(known)}.")
    found: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = one_of(key, known, noun)
        if name in found:
            raise ConfigError(key, f"{name} is given twice. Keep one.")
        found[name] = value
    return {name: value for name, value in found.items() if not is_empty(value)}


def one_of(node: yaml.Node, known: Collection[str], noun: str) -> str:
    name = as_text(node).lower().replace("-", "_")
    if name not in known:
        raise ConfigError(node, f"unknown {noun} {one_line(as_text(node), 60)!r}. Did you mean {nearest(name, known)}?")
    return name


def items(node: yaml.Node) -> list[yaml.Node]:
    return [item for item in node.value if not is_empty(item)] if isinstance(node, yaml.SequenceNode) else [node]


def as_text(node: yaml.Node) -> str:
    """Read a value as it was typed: the branch `1.10` and the command `true` are no number and no boolean."""
    if not isinstance(node, yaml.ScalarNode):
        raise ConfigError(node, "expected plain text. Quote it if it holds a colon or starts with [ or {.")
    if "\0" in node.value:
        raise ConfigError(node, "it holds a null character. Remove it.")
    return str(node.value).strip()


def as_texts(node: yaml.Node) -> tuple[str, ...]:
    return tuple(map(as_text, items(node)))


def as_keywords(node: yaml.Node) -> tuple[str, ...]:
    """Read lower-case words, given as a list or with commas between them."""
    words = (word.strip() for text in as_texts(node) for word in text.split(","))
    return tuple(word.lower() for word in words if word)


def as_path(node: yaml.Node) -> str:
    if _LEAVES_THE_REPO.search(path := as_text(node)):
        raise ConfigError(node, f"{one_line(path, 60)!r} leaves the repo. Give a path from the repo's root.")
    return path.removeprefix("./")


def as_paths(node: yaml.Node) -> tuple[str, ...]:
    return tuple(map(as_path, items(node)))


def as_switch(node: yaml.Node) -> bool:
    if (value := yaml.SafeLoader.bool_values.get(as_text(node).lower())) is None:
        raise ConfigError(node, f"expected true or false, not {one_line(as_text(node), 60)!r}.")
    return value


def is_empty(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and (node.tag.endswith(":null") or not node.value.strip())
