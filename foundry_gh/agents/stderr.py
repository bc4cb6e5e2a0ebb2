"""Keeping the end of what an agent writes to stderr. It gets a pipe and not the file, which it could fill."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foundry_gh.core import limits


class StderrLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._copying: threading.Thread | None = None

    @contextmanager
    def pipe(self) -> Iterator[int]:
        """Yield the descriptor to start the agent with. It is read until the last process that has it is gone."""
        self._path.touch()
        reading, writing = os.pipe()
        self._copying = threading.Thread(target=self._copy, args=(reading,), daemon=True)
        self._copying.start()
        try:
            yield writing
        finally:
            os.close(writing)

    def wait(self) -> None:
        """Wait for the agent's last words, but not for a child that outlives it."""
        if self._copying:
            self._copying.join(0.5)

    def tail(self, most: int) -> str:
        self.wait()
        return self._path.read_bytes()[-most:].decode(errors="replace")

    def _copy(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while chunk := pipe.read(1 << 16):
                # Even on a full disk the pipe is emptied, or the agent would hang.
                with suppress(OSError), self._path.open("a+b") as log:
                    if log.tell() > 2 * limits.AGENT_LOG_BYTES:
                        log.seek(-limits.AGENT_LOG_BYTES, os.SEEK_END)
                        chunk = log.read() + chunk
                        log.truncate(0)
                    log.write(chunk)
