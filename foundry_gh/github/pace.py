"""GitHub's rate limits on writing. All of Foundry's processes keep them through one file of the last hour's writes."""

import fcntl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from foundry_gh.atomic import replacing
from foundry_gh.core.errors import Unreachable

MINUTE, HOUR = 60, 3600
A_MINUTE, AN_HOUR = 80, 500
AN_HOUR_FOR_STATUS = 300
"""Status comments wait once the hour has seen this many writes, which keeps the rest for work."""
STATUS_A_PASS = 15
LULL_SECONDS, WRITES_IN_A_LULL = 300, 5
"""A backlog's comments are written only while the last five minutes have seen fewer than five writes."""


class Pace(Struct, frozen=True):
    file: Path
    gap: float
    """The seconds between two writes. With 0 there is no limit of any kind."""

    @contextmanager
    def write(self) -> Iterator[None]:
        """Wait for the turn of one write. Raises if the hour's writes are spent, which is too long to wait."""
        if not self.gap:
            yield
            return
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.file.with_suffix(".lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            times = self._within(HOUR)
            if len(times) >= AN_HOUR:
                raise Unreachable(f"GitHub's {AN_HOUR} writes an hour are used up. Foundry goes on as they free up.")
            if times:
                minute_frees_up = times[-A_MINUTE] + MINUTE if len(times) >= A_MINUTE else 0
                time.sleep(max(max(times[-1] + self.gap, minute_frees_up) - time.time(), 0))
            try:
                yield
            finally:
                # On a full disk the write has still happened, and must not be taken for a failure.
                with suppress(OSError), replacing(self.file) as draft:
                    draft.write_bytes(json.encode([*times, time.time()]))

    def room_for_status(self, *, backlog: bool = False) -> int:
        """Count the status comments that a pass may write now."""
        if not self.gap:
            return sys.maxsize
        room = min(STATUS_A_PASS, AN_HOUR_FOR_STATUS - len(self._within(HOUR)))
        if backlog:
            room = min(room, WRITES_IN_A_LULL - len(self._within(LULL_SECONDS)))
        return max(room, 0)

    def _within(self, seconds: float) -> list[float]:
        try:
            times = json.decode(self.file.read_bytes(), type=list[float])
        except (FileNotFoundError, DecodeError):
            return []
        now = time.time()
        # After the clock is set back, the newest write is taken to be just now.
        ahead = max(max(times, default=0) - now, 0)
        return [at - ahead for at in times if now - (at - ahead) < seconds]
