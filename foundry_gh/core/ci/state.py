"""The answers that CI can give about a head."""

from enum import Enum, auto

from msgspec import Struct

from foundry_gh.core.decision import Action, NewEvent
from foundry_gh.core.events import Approved
from foundry_gh.core.snapshot import Check

GRACE = 120
"""How long checks may take to appear before their absence means anything."""


class CiState(Enum):
    GREEN = auto()
    UNTESTED = auto()
    ACCEPTED = auto()
    """A person has accepted each check that is red or has no result."""
    PENDING = auto()
    FAILED = auto()
    UNMENDABLE = auto()
    """Only optional checks are red, and the agent has had its run at them."""
    BASE_RED = auto()
    BASE_RECOVERED = auto()
    STUCK = auto()
    ABSENT = auto()
    """CI that must report on this head never began."""


class Ci(Struct, frozen=True):
    state: CiState
    text: str
    checks: tuple[Check, ...] = ()
    """The checks that failed."""
    action: Action | None = None
    """A re-run or a question to GitHub, which must come before the result is believed."""
    new_events: tuple[NewEvent, ...] = ()
    approval: Approved | None = None
    """How a person could let the head pass all the same."""

    @property
    def passed(self) -> bool:
        return self.state in (CiState.GREEN, CiState.UNTESTED, CiState.ACCEPTED)
