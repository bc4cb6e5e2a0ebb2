"""What all of the stand-in's objects share: ids, the clock, one lock, and the story's callbacks."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from threading import RLock
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .pull import PullRequest
    from .repo import Repo, Rerun

Json = dict[str, Any]

MAINTAINER = "maria"
ACTIONS = "github-actions[bot]"
BODY_CHARACTERS = 65_536


class No(Exception):
    """GitHub's refusal."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def fitting(text: str, most: int = BODY_CHARACTERS) -> str:
    if len(text) > most:
        raise No(422, f"Text is too long (maximum is {most} characters)")
    return text


class World:
    viewer = "olivia"

    def __init__(self, clock: Callable[[], float]) -> None:
        self.url = ""
        self.clock, self.lock = clock, RLock()
        self.repos: dict[str, Repo] = {}
        """By every name that each has had, in lower case."""
        self.nodes: dict[str, object] = {}
        self.on_head: list[Callable[[PullRequest], object]] = []
        self.on_rerun: list[Callable[[Rerun], object]] = []
        # Real ids have outgrown 32 bits.
        self._ids = count(3_000_000_001)
        self._latest = 0.0

    def number(self) -> int:
        return next(self._ids)

    def add(self, node: object) -> tuple[str, int]:
        """Its node id and its database id."""
        number = self.number()
        node_id = f"{type(node).__name__}_{number}"
        self.nodes[node_id] = node
        return node_id, number

    def stamp(self) -> str:
        """Always later than the last, so that a story keeps its order while its clock stands still."""
        with self.lock:
            self._latest = max(self.clock(), self._latest + 0.0001)
            return datetime.fromtimestamp(self._latest, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
