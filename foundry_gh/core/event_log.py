"""The event log: its records, the base of their payloads, and how a rule looks one up."""

from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

P = TypeVar("P", bound="Payload")


class Payload(Struct, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "note"
    KEY: ClassVar[str] = ""
    """A format string over the fields. Empty for what may happen any number of times."""

    # These three are the event's own. They are filled in when it is read back.
    at: float = 0
    awake: float = 0
    text: str = ""

    @property
    def kind(self) -> str:
        return self.KIND

    @property
    def key(self) -> str:
        return self.KEY.format(**asdict(self))

    def as_data(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(asdict(self))
        return {name: value for name, value in fields.items() if name not in Payload.__struct_fields__}


class Event(Struct, frozen=True, kw_only=True):
    id: int = 0
    at: float
    awake: float
    task: str = ""
    """Empty when the event concerns no one task."""
    kind: str = "note"
    text: str
    by: str = "foundry"
    ref: str = ""
    notice: bool = False
    """A person should hear of it."""
    key: str | None = None
    data: dict[str, Any] = {}

    def about(self, what: Payload | str) -> "Event":
        """This event with a payload, or with just a kind."""
        if isinstance(what, str):
            return replace(self, kind=what)
        return replace(self, kind=what.kind, key=what.key or None, data=what.as_data())

    def payload(self, kind: type[P], **key_fields: object) -> P:
        own = {"at": self.at, "awake": self.awake, "text": self.text}
        return msgspec.convert({**key_fields, **self.data, **own}, kind)


class EventLog:
    """The events of one task that have a key, oldest first."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._by_key = {event.key: event for event in events if event.key}

    def __contains__(self, payload: Payload) -> bool:
        return payload.key in self._by_key

    def find(self, kind: type[P], **key_fields: object) -> P | None:
        """The event of that kind whose key has these fields."""
        event = self._by_key.get(kind.KEY.format(**key_fields))
        return event.payload(kind, **key_fields) if event else None

    def matching(self, kind: type[Payload], **first_key_fields: object) -> list[Event]:
        """Every event of that kind, or those whose keys begin with these fields."""
        template = kind.KEY
        for name, value in first_key_fields.items():
            template = template.replace(f"{{{name}}}", str(value))
        prefix = template.partition("{")[0]
        return [event for key, event in self._by_key.items() if key.startswith(prefix)]
