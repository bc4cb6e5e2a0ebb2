"""What all of the stand-in's records share."""

import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

OWNER = "owner"
"""The admin who holds the token."""
MAINTAINER = "maria"


class Store:
    """A folder, a clock, an address, and every record by its id."""

    def __init__(self, folder: Path, now: Callable[[], float], url: str) -> None:
        self.folder = folder
        self.now = now
        self.url = url
        self.records: dict[int, Any] = {}
        self.lock = threading.RLock()
        self._ids = count(1)

    def register(self, record: object) -> int:
        self.records[number := next(self._ids)] = record
        return number
