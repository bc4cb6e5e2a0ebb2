"""A systemd scope around a run's program, in which the kernel slows a runaway until the watchdog has ended it."""

import shutil
import subprocess
from contextlib import suppress

import psutil

from foundry_gh.core.settings import Settings

GB = 10**9
# The kernel's limits lie above the caps, so that it is the watchdog that ends the run, and can say why.
_MEMORY_MARGIN = 1.25
_THREADS_PER_PROCESS = 16


def memory_cap(settings: Settings) -> float:
    return settings.max_run_memory_gb * GB if settings.max_run_memory_gb else 0.75 * psutil.virtual_memory().total


def scope_prefix(settings: Settings) -> list[str]:
    """Return the words that start a command in a scope of its own, or none where this user has no systemd."""
    runtime = settings.environ.get("XDG_RUNTIME_DIR")
    program = shutil.which("systemd-run", path=settings.environ.get("PATH"))
    if not (runtime and program):
        return []
    start = ["/usr/bin/env", f"XDG_RUNTIME_DIR={runtime}", program, "--user", "--scope", "--quiet", "--collect"]
    start += [f"--property=MemoryHigh={int(memory_cap(settings) * _MEMORY_MARGIN)}"]
    start += [f"--property=TasksMax={settings.max_run_processes * _THREADS_PER_PROCESS}"]
    # A new systemd would expand the $NAMEs in a command. One before 254 does not, and refuses the option.
    for options in (["--expand-environment=no"], []):
        prefix = [*start, *options, "--", "/usr/bin/env", "-u", "XDG_RUNTIME_DIR"]
        with suppress(OSError, subprocess.SubprocessError):
            trial = subprocess.run([*prefix, "/bin/echo", "${A}"], env={}, input=b"", capture_output=True, timeout=5)
            if trial.stdout == b"${A}\n":
                return prefix
    return []
