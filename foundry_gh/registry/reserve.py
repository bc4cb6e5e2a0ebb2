"""A file that holds a little room on the disk, so that the commands that end work can still write when it is full."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

SIZE = 4 * 1024 * 1024


def hold(home: Path) -> None:
    """Make the file, unless the disk is so full that it would take the room that it is there to give."""
    path = home / "reserve"
    with suppress(OSError):
        if not (path.exists() and path.stat().st_size == SIZE) and shutil.disk_usage(home).free > 3 * SIZE:
            path.write_bytes(os.urandom(SIZE))  # Zeros take no room on a disk that compresses.


def release_if_full(home: Path) -> None:
    """Call this before the registry is opened, which itself needs room."""
    with suppress(OSError):
        if shutil.disk_usage(home).free < SIZE:
            (home / "reserve").unlink()
