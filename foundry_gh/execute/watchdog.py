"""Ending a run's program once it takes more memory, processes or disk than the settings allow."""

import shutil
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from foundry_gh.agents.processes import end_all, find_all
from foundry_gh.core.run import Process
from foundry_gh.core.settings import Settings
from foundry_gh.execute.disk import DiskMeter
from foundry_gh.sandbox.scope import GB, memory_cap

_POLL_SECONDS = 0.5


class Watchdog:
    """Watches for as long as its block lasts. `groups` may grow meanwhile."""

    def __init__(self, settings: Settings, tag: str, groups: Sequence[Process], disk: DiskMeter) -> None:
        self._settings = settings
        self._tag = tag
        self._groups = groups
        self._disk = disk
        self._older = set(psutil.pids())
        self._processes: set[psutil.Process] = set()
        self._over = threading.Event()
        # Each check has a thread, since reading the folders can take seconds in which memory must still be watched.
        self._threads = [threading.Thread(target=self._watch, args=(check,)) for check in (self._excess, disk.excess)]
        self.excess = ""
        """What the program did that ended it."""

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        for thread in self._threads:
            thread.join()
        # A program can fill the disk and be gone between two checks.
        self.excess = self.excess or self._disk.excess()

    def _watch(self, check: Callable[[], str]) -> None:
        while not self._over.wait(_POLL_SECONDS):
            with suppress(OSError):  # A machine that is short of memory may refuse one look.
                if excess := check():
                    self.excess = excess
                    end_all(self._tag, self._groups)
                    return

    def _excess(self) -> str:
        pids = set(psutil.pids())
        self._older &= pids
        self._processes = find_all(self._tag, self._groups, self._processes, among=pids - self._older)
        if len(self._processes) > self._settings.max_run_processes:
            return f"had more than {self._settings.max_run_processes} processes at once (MAX_RUN_PROCESSES)"
        cap = memory_cap(self._settings)
        room = cap - _files_in_memory(self._processes)
        if sum(map(_resident, self._processes)) > room and sum(map(_own_share, self._processes)) > room:
            return f"used more than {cap / GB:.3g} GB of memory (MAX_RUN_MEMORY_GB)"
        return ""


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _own_share(process: psutil.Process) -> int:
    """Count a page that processes share, as a browser's do, once in all. It is slow, and only Linux can."""
    with suppress(psutil.Error, AttributeError):
        return int(process.memory_full_info().pss)
    return _resident(process)


def _files_in_memory(processes: Collection[psutil.Process]) -> int:
    """Measure the /tmp and /dev/shm that bubblewrap gives a sandbox, which are kept in memory."""
    used: dict[int, int] = {}
    for folder in ("/tmp", "/dev/shm"):
        for process in processes:
            with suppress(OSError):
                inside = Path(f"/proc/{process.pid}/root{folder}")
                if (device := inside.stat().st_dev) not in (*used, Path(folder).stat().st_dev):
                    used[device] = shutil.disk_usage(inside).used
    return sum(used.values())
