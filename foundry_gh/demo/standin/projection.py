"""Answers a GraphQL query from plain dictionaries. It has no schema; the contract tests hold it to GitHub's."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import graphql

Json = dict[str, Any]
_INTERFACES = ("Actor", "Comment", "Node")
_parse = lru_cache(maxsize=64)(graphql.parse)


class FieldError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        self.kind, self.message = kind, message


def connection(items: list[Any], show: Any = lambda item: item, **extra: Any) -> Any:
    def page(first: int = 0, last: int = 0, after: str | None = None, **_: Any) -> Json:
        if not 1 <= (first or last) <= 100:
            raise FieldError("EXCESSIVE_PAGINATION", "`first` or `last` must be between 1 and 100.")
        start = max(len(items) - last, 0) if last else int(after or 0)
        end = start + (first or last)
        info = {"hasNextPage": end < len(items), "endCursor": str(end)}
        return {"totalCount": len(items), "pageInfo": info, "nodes": lambda: list(map(show, items[start:end])), **extra}

    return page


def _arguments(field: graphql.FieldNode, variables: Json) -> Json:
    values = {each.name.value: graphql.value_from_ast_untyped(each.value, variables) for each in field.arguments or ()}
    return {name: value for name, value in values.items() if value is not graphql.Undefined}


def answer(root: Json, query: str, variables: Json) -> Json:
    """Answer the query. A callable value is called with the field's arguments, and only if it is asked for."""
    parsed: Any = _parse(query)
    operation, *definitions = parsed.definitions
    fragments: dict[str, Any] = {fragment.name.value: fragment for fragment in definitions}
    errors = []

    def fields(node: Json, selections: Any) -> Iterator[Any]:
        for selection in selections.selections:
            if isinstance(selection, graphql.FieldNode):
                yield selection
                continue
            part = fragments[selection.name.value] if isinstance(selection, graphql.FragmentSpreadNode) else selection
            if "__typename" not in node or part.type_condition.name.value in (node["__typename"], *_INTERFACES):
                yield from fields(node, part.selection_set)

    def project(value: Any, selections: Any, path: list[str | int], **arguments: Any) -> Any:
        try:
            value = value(**arguments) if callable(value) else value
        except FieldError as error:
            errors.append({"type": error.kind, "message": error.message, "path": path})
            return None
        if value is None or selections is None:
            return value
        if isinstance(value, list):
            return [project(item, selections, [*path, index]) for index, item in enumerate(value)]
        result = {}
        for field in fields(value, selections):
            key = (field.alias or field.name).value
            passed = _arguments(field, variables)
            result[key] = project(value[field.name.value], field.selection_set, [*path, key], **passed)
        return result

    data = project(root, operation.selection_set, [])
    return {"data": data, "errors": errors} if errors else {"data": data}
