"""How much a run has written to the disk."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.core.settings import Settings
from foundry_gh.sandbox.scope import GB


class DiskMeter:
    """Counts the files that were written since it was made, so what an earlier run left is not held against this one.

    Reading the folders is slow. It is done only once the disk has lost enough room for the cap to have been passed.
    """

    def __init__(self, settings: Settings) -> None:
        self.folders: set[Path] = set()
        self._settings = settings
        self._since = time.time()
        self._free = shutil.disk_usage(settings.home).free
        self._at_most = 0
        self._reserve = settings.min_free_gb * GB / 2
        self._room = max(self._free - self._reserve, self._reserve)
        self._cap = min(settings.max_run_disk_gb * GB, self._room)

    def excess(self) -> str:
        """Name the cap that the run has passed, if it has."""
        free = shutil.disk_usage(self._settings.home).free
        self._at_most += max(0, self._free - free)
        self._free = free
        if free < self._reserve < self._cap:
            # Several runs can fill the disk together, though each stays within the room that it began with.
            self._cap = self._room = self._reserve
        if self._at_most > self._cap:
            self._at_most = sum(size for size, _ in self._written())
        if self._at_most <= self._cap:
            return ""
        if self._cap == self._room:
            return f"wrote {self._cap / GB:.3g} GB, which left the disk with less than half of MIN_FREE_GB"
        return f"wrote more than {self._cap / GB:.3g} GB to the disk (MAX_RUN_DISK_GB)"

    def delete_largest(self) -> list[str]:
        """Delete the run's largest files until half the cap is free, and name them. None of its processes may be alive.

        They would keep other runs from starting, and git would store them again. No file of a size to push is touched.
        """
        deleted: list[str] = []
        if self._at_most <= self._cap:
            return deleted
        for size, path in sorted((file for file in self._written() if file[0] > limits.FILE_BYTES), reverse=True):
            if self._at_most > self._cap / 2:
                with suppress(OSError):
                    Path(path).unlink()
                    self._at_most -= size
                    deleted.append(Path(path).name)
        return deleted

    def _written(self) -> Iterator[tuple[int, str]]:
        waiting = [str(folder) for folder in tuple(self.folders) if not folder.is_symlink()]
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    with suppress(OSError):  # The run is still at work.
                        details = entry.stat(follow_symlinks=False)
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(entry.path)
                        elif details.st_ctime >= self._since:
                            yield details.st_blocks * 512 // max(details.st_nlink, 1), entry.path
