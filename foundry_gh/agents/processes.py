"""Finding and ending all that a run started, and nothing else."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import psutil

from foundry_gh.core.run import Process

TAG_VARIABLE = "FOUNDRY_RUN_TAG"
_GRACE_SECONDS = 1
_TIMEOUT_SECONDS = 10


def identify(pid: int) -> Process:
    """Identify a process by its id and start time. One that has gone gets a start time that matches nothing."""
    try:
        return Process(pid, round(_start_time(psutil.Process(pid)), 2))
    except psutil.Error:
        return Process(pid, -1)


def _start_time(process: psutil.Process) -> float:
    """Give a start time that stays the same when the clock is set."""
    if psutil.MACOS:
        # The public method shifts the kernel's record by however far the clock has moved since psutil was imported.
        return float(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
    # Linux derives the date from its boot time, which moves with the clock.
    return process.create_time() - psutil.boot_time()


def is_alive(process: Process) -> bool:
    with suppress(psutil.Error):
        return _is_same(process) and psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE
    return False


def descendants(process: Process) -> list[Process]:
    with suppress(psutil.Error):
        return [identify(child.pid) for child in psutil.Process(process.pid).children(recursive=True)]
    return []


def end_all(tag: str, groups: Iterable[Process]) -> None:
    """End the given processes, the groups that they lead, all that carry the tag, and the descendants of each."""
    leaders = _live_pids(groups)
    began = time.monotonic()
    found: set[psutil.Process] = set()
    while time.monotonic() - began < _TIMEOUT_SECONDS:
        # Remembered, because a child whose parent has just died can no longer be traced.
        known = found
        found = _survivors(tag, leaders, found, psutil.pids())
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                if time.monotonic() - began > _GRACE_SECONDS:
                    process.kill()
                elif process not in known:
                    process.terminate()
        time.sleep(0.02)


def find_all(
    tag: str, groups: Iterable[Process], known: set[psutil.Process], *, among: Iterable[int]
) -> set[psutil.Process]:
    """Find those of some processes that `end_all` would end. The `known` ones were found before."""
    return _survivors(tag, _live_pids(groups), known, among)


def _live_pids(processes: Iterable[Process]) -> set[int]:
    return {process.pid for process in processes if _is_same(process)}


def _is_same(process: Process) -> bool:
    return process.started >= 0 and identify(process.pid) == process


def _survivors(tag: str, leaders: set[int], known: set[psutil.Process], pids: Iterable[int]) -> set[psutil.Process]:
    """Each process is read once, since a runaway may have thousands."""
    found = []
    children = defaultdict(list)
    for pid in set(pids) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            children[process.ppid()].append(process)
            in_group = process in known or leaders & {pid, os.getpgid(pid)}
            if in_group or (tag and process.environ().get(TAG_VARIABLE) == tag):
                found.append(process)
    for process in found:
        found.extend(children.pop(process.pid, ()))
    return set(found)
