"""Short hashes that are stored in the registry or on GitHub, and so must mean the same to every release."""

import hashlib
from dataclasses import is_dataclass
from enum import Enum
from functools import cache

from msgspec import Struct
from msgspec.structs import fields


def digest(*parts: object) -> str:
    """Hash the parts as canonical data, so that adding a field or renaming a class changes no digest."""
    literal = str(tuple(map(_canonical, parts)))
    return hashlib.sha256(literal.encode()).hexdigest()[:12]


def _canonical(value: object) -> object:
    """The value as strings, numbers, lists and sorted dicts."""
    match value:
        case Enum():
            return value.value
        case str() | int() | float() | None:
            return value
        case list() | tuple():
            return [_canonical(item) for item in value]
        case dict():
            return {key: _canonical(value[key]) for key in sorted(value)}
        case Struct():
            return _canonical(_stored_fields(value))
    if is_dataclass(value):
        return _canonical(vars(value))
    raise TypeError(f"{type(value).__name__} has no canonical form")


def _stored_fields(record: Struct) -> dict[str, object]:
    """The record's tag and fields under their stored names, leaving out those that have their default."""
    stored: dict[str, object] = {}
    if tag := record.__struct_config__.tag:
        stored["type"] = tag
    for field in _fields_of(type(record)):
        value = getattr(record, field.name)
        default = field.default_factory() if callable(field.default_factory) else field.default
        if value != default:
            stored[field.encode_name] = value
    return stored


_fields_of = cache(fields)
