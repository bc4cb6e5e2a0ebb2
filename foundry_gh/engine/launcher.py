"""Where runs are carried out: the launcher interface, and the launcher that uses processes on this machine."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Protocol

from foundry_gh.config import runner_environment
from foundry_gh.core.run import Run
from foundry_gh.core.settings import Settings
from foundry_gh.registry.locks import is_locked
from foundry_gh.registry.store import Registry


class Launcher(Protocol):
    shares_cooldowns: bool
    """Whether all runs use the same agent accounts, so that one run's usage limit holds for the others."""

    def usable_agents(self) -> tuple[str, ...]:
        """Name the agents that a task may be routed to."""

    def register(self, run: Run) -> Run:
        """Take on a new run, in the transaction that claims it, and return it as it is to be stored."""

    def launch(self, run_id: int, alive: IO[bytes]) -> None:
        """Start a claimed run. A process that outlives the caller may inherit `alive`, the run's lock."""

    def keep_running(self) -> None:
        """Restart any process of the launcher's own that has died while runs depend on it."""

    def follows_remote_runs(self) -> bool:
        """Tell whether the result of a run on a worker can still arrive."""


class LocalLauncher:
    """Gives each run a detached process on this machine."""

    shares_cooldowns = True

    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._settings = settings

    def usable_agents(self) -> tuple[str, ...]:
        from foundry_gh.agents.catalog import installed_agents  # Imported here to keep commands quick.

        return installed_agents(self._settings)

    def register(self, run: Run) -> Run:
        return run

    def launch(self, run_id: int, alive: IO[bytes]) -> None:
        log_file = self._settings.run_dir(run_id) / "runner.log"
        detach(self._settings, log_file, [run_id, alive.fileno()], [alive.fileno()])

    def keep_running(self) -> None:
        """Do nothing: a run whose process has died is ended, not restarted."""

    def follows_remote_runs(self) -> bool:
        # A relay that started before the settings changed still finishes its runs.
        return is_locked(self._settings.relay_lock)


def load_launcher(settings: Settings, registry: Registry) -> Launcher:
    """Make the launcher that the settings name. It is found by name, since it may live in a layer above the engine."""
    launcher: Launcher = resolve_name(settings.launcher)(settings, registry)
    return launcher


def detach(
    settings: Settings, log_file: Path, arguments: Sequence[int], descriptors: Sequence[int], module: str = "runner"
) -> None:
    """Start one of Foundry's modules as a process that outlives a terminal, a cron line or an Actions job."""
    with log_file.open("wb") as log:
        subprocess.Popen(
            [sys.executable, "-P", "-m", f"foundry_gh.{module}", *map(str, arguments)],
            cwd=settings.home,
            env=runner_environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=descriptors,
            start_new_session=True,
        )
