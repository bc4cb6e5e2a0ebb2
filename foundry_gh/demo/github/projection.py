"""Answers a GraphQL query with no schema, by picking what it selects out of plain dicts.

A value that is callable is called with the field's arguments, and a list that is asked for `nodes` is paged.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from graphql import parse, value_from_ast_untyped

from .world import Json, No

INTERFACES = ("Node", "Actor", "Comment")
ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND", 422: "UNPROCESSABLE", 503: "RESOURCE_LIMITS_EXCEEDED"}

Path = tuple[str | int, ...]


class Invalid(Exception):
    """A query that GitHub refuses as a whole."""


@cache
def _parsed(query: str) -> tuple[Any, Json]:
    definitions: Any = parse(query, no_location=True).definitions
    return definitions[0], {fragment.name.value: fragment for fragment in definitions[1:]}


class Projection:
    def __init__(self, query: str, variables: Json, withheld: Callable[[Json, str], bool]) -> None:
        self._operation, self._fragments = _parsed(query)
        self._variables, self._withheld = variables, withheld
        self._errors: list[Json] = []

    def answer(self, root: Json) -> Json:
        try:
            data = self._project(root, self._operation.selection_set, ())
        except Invalid as error:
            return {"errors": [{"message": str(error)}]}
        return {"data": data, "errors": self._errors} if self._errors else {"data": data}

    def _project(self, value: Any, selections: Any, path: Path) -> Any:
        if isinstance(value, No):
            self._errors.append({"type": ERROR_TYPES[value.status], "path": path, "message": str(value)})
            return None
        if value is None or not selections:
            return value
        if isinstance(value, list):
            return [self._project(item, selections, (*path, n)) for n, item in enumerate(value)]
        fields = {(field.alias or field.name).value: field for field in self._fields(value, selections)}
        return {
            key: self._project(self._resolve(value, field), field.selection_set, (*path, key))
            for key, field in fields.items()
        }

    def _fields(self, node: Json, selections: Any) -> Iterator[Any]:
        for selection in selections.selections:
            if selection.kind == "field":
                yield selection
                continue
            fragment = self._fragments[selection.name.value] if selection.kind == "fragment_spread" else selection
            # Only where several types could stand does a node say which it is.
            if "__typename" not in node or fragment.type_condition.name.value in (node["__typename"], *INTERFACES):
                yield from self._fields(node, fragment.selection_set)

    def _resolve(self, node: Json, field: Any) -> Any:
        name = field.name.value
        if name not in node:
            raise Invalid(f"The stand-in has no field '{name}' on type '{node.get('__typename')}'")
        if self._withheld(node, name):
            return No(503, "Resource limits for this query exceeded")
        given = {arg.name.value: value_from_ast_untyped(arg.value, self._variables) for arg in field.arguments or ()}
        paging = {key: given.pop(key) for key in ("first", "last", "after") if key in given}
        try:
            value = node[name](**given) if callable(node[name]) else node[name]
        except No as refusal:
            return refusal
        if isinstance(value, dict) and "nodes" in value:
            return value | _page(value["nodes"], **paging)
        return _page(value, **paging) if paging and isinstance(value, list) else value


def _page(items: list[Any], first: int = 0, last: int = 0, after: object = None) -> Json:
    if not 1 <= (first or last) <= 100:
        raise Invalid("A connection needs a `first` or `last` between 1 and 100")
    start = max(len(items) - last, 0) if last else int(after) if isinstance(after, str) else 0
    end = start + (first or last)
    return {
        "totalCount": len(items),
        "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(min(end, len(items))) if items else None},
        "nodes": items[start:end],
    }
