"""Health: whether anything is polling GitHub, and how its last pass went."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key
from foundry_gh.registry.locks import is_locked

UNWATCHED_AFTER = 20 * 60


class LastPass(Struct, frozen=True):
    at: float
    problem: str = ""
    quota: tuple[int, int] | None = None


class Health(Struct, frozen=True):
    daemon: bool
    last_pass: float | None
    warning: str
    quota: tuple[int, int] | None
    """GitHub's GraphQL points at the last pass: those left, and the hour's limit."""


_LAST_PASS = Key("last pass", LastPass)


def daemon_lock(settings: Settings) -> Path:
    """The file that the daemon locks, which holds its process id."""
    return settings.home / "daemon.lock"


def record_pass(engine: Engine, problems: Sequence[FoundryError]) -> None:
    quota = engine.quota()
    problem = engine.redact(str(problems[0])) if problems else ""
    engine.registry.kv.set(_LAST_PASS, LastPass(engine.clock.now(), problem, quota[:2] if quota else None))


def current_health(engine: Engine) -> Health:
    daemon, last = is_locked(daemon_lock(engine.settings)), engine.registry.kv.get(_LAST_PASS)
    overdue = last is not None and engine.clock.now() - last.at > UNWATCHED_AFTER
    if not daemon and (not last or overdue):
        warning = "Nothing is watching GitHub. Run `foundry daemon`, or `foundry orchestrate` from cron."
    elif last and last.problem:
        warning = f"The last pass met a problem: {last.problem}"
    else:
        warning = "The daemon is running, but no pass has ended lately. Look at its log." if overdue else ""
    return Health(daemon, last.at if last else None, warning, last.quota if last else None)


def restart_daemon(engine: Engine) -> bool:
    """Have a running daemon start again as whatever `foundry` now is. Agents are not disturbed."""
    path = daemon_lock(engine.settings)
    if running := is_locked(path):
        os.kill(int(path.read_text()), signal.SIGUSR1)
    return running
