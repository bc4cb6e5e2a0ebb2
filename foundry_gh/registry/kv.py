"""The key-value table, `memory`: what is not history, such as snapshots of GitHub, plans, cooldowns and outboxes."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from foundry_gh.registry.tables import Tables

T = TypeVar("T")


@dataclass(frozen=True)
class Key(Generic[T]):
    """A stored name, with the type of its value. Each key is defined beside the code that owns it."""

    name: str
    type: type[T]


class KeyValues:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def get(self, key: Key[T]) -> T | None:
        return next(iter(self._tables.select(key.type, "memory", "id = ?", key.name)), None)

    def starting_with(self, key: Key[T]) -> list[T]:
        return list(self._tables.select(key.type, "memory", "id GLOB ?", f"{key.name}*"))

    def set(self, key: Key[T], value: T) -> None:
        self._tables.put("memory", key.name, value)

    def delete(self, key: Key[T]) -> None:
        with self._tables.transaction():
            self._tables.rows("DELETE FROM memory WHERE id = ?", key.name)
