"""Wall time for people, and awake time for deadlines."""

import time

from foundry_gh.registry.kv import Key
from foundry_gh.registry.store import Registry

SAVE_EVERY = 60
_SAVED = Key("clock", tuple[float, float])
"""The time awake before this boot, and the uptime when that was saved."""


def wall() -> float:
    return time.time()


def uptime() -> float:
    """A clock that all processes share, and that stands still while the machine sleeps, on Linux and macOS alike."""
    return time.monotonic()


class Clock:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._offset, self._saved_at = self._saved()

    def _saved(self) -> tuple[float, float]:
        return self._registry.kv.get(_SAVED) or (0.0, 0.0)

    def now(self) -> float:
        return wall()

    def awake(self) -> float:
        """The uptime, carried on across reboots."""
        if not 0 <= uptime() - self._saved_at < SAVE_EVERY:
            with self._registry.transaction():
                offset, saved_at = self._saved()
                rebooted = uptime() < saved_at
                self._offset, self._saved_at = offset + (saved_at + SAVE_EVERY if rebooted else 0), uptime()
                self._registry.kv.set(_SAVED, (self._offset, self._saved_at))
        return self._offset + uptime()
