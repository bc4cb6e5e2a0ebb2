"""File locks, which the operating system frees when their holder dies."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path
from typing import IO


def lock(path: Path) -> IO[bytes]:
    """Wait for the lock. Closing the file frees it, unless a child process has been handed it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def try_lock(path: Path, *, tries: int = 5) -> IO[bytes] | None:
    """Take the lock, or return None. Someone who only asks holds it for an instant, so by default this retries."""
    file = path.open("ab")
    for tries_left in reversed(range(tries)):
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        if tries_left:
            time.sleep(0.02)
    file.close()
    return None


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            # Shared, so that two who ask at once do not take each other for the holder.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
