"""A channel's place in the event log, and what it still has to send."""

import time
from collections.abc import Callable

from msgspec import Struct

from foundry_gh.core.event_log import Event
from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key

TURN_SECONDS = 5
"""A channel starts nothing new after this long, so that no command is kept waiting."""


class Outbox(Struct):
    key: str
    cursor: int
    waiting: list[Event] = []
    cards: list[str] = []
    """The tasks whose cards may be out of date."""
    cards_from: float = 0
    """A pause for cards alone, which news does not wait for."""
    sent_at: list[float] = []
    not_before: float = 0
    failures: int = 0
    problem: str = ""
    setup: str = ""
    """A digest of the channel's settings. When they change, it is tried again at once."""

    def save(self, engine: Engine) -> None:
        engine.registry.kv.set(Key(self.key, Outbox), self)

    def drain(self, engine: Engine, send: Callable[[Event], None]) -> float:
        """Sends the waiting events until the channel's turn ends, and returns when that is."""
        until = time.monotonic() + TURN_SECONDS
        while self.waiting and time.monotonic() < until:
            send(self.waiting[0])
            del self.waiting[0]
            self.save(engine)
        return until
