"""The real engine, with everything outside it replaced from this side."""

import os
import shutil
import tempfile
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from foundry_gh.config import load_settings
from foundry_gh.core.run import Process
from foundry_gh.engine import clock, launcher, loop, runs, work
from foundry_gh.engine.context import Engine
from foundry_gh.execute import salvage
from foundry_gh.github import actions, blockers, reads, referred, writes
from foundry_gh.operations import control
from foundry_gh.workspace import secrets
from tests.simulation.github import NAME

RAM_DISK = Path("/dev/shm")


class Wiring:
    """One engine serves history after history, since opening a registry costs more than playing one."""

    def __init__(self, home):
        environ = {"PATH": os.environ["PATH"], "HOME": home, "FOUNDRY_HOME": home, "KNOWN_PROJECTS": NAME}
        self.settings = load_settings(environ | {"MIN_FREE_GB": "0"})
        self.engine, self.history = Engine(self.settings), None
        self.engine.token, self.engine.usable = "token", self.settings.enabled_backends
        self.engine.clone = lambda repo, checkout: self.history.git
        self.db = self.engine.registry._db
        self.db.execute("PRAGMA synchronous = OFF")
        self._rows, self.engine.registry.rows = self.engine.registry.rows, self._crash_or_execute
        self._locks, real_lock = [], self.engine.lock
        self.engine.lock = lambda task_id: self._noted(real_lock(task_id))

    def begin(self, history, settings):
        self.history, self.engine.settings, self.engine.github = history, settings, history.github
        shutil.rmtree(settings.home / "runs", ignore_errors=True)
        tables = ("tasks", "runs", "messages", "events", "memory")
        self.db.conn.executescript("".join(f"DELETE FROM {table};" for table in tables))
        self.engine.clock = clock.Clock(self.engine.registry)

    def _crash_or_execute(self, sql, *values):
        if sql == "COMMIT":
            self.history.luck.before_an_effect()
            self.history.luck.commits += 1
        return self._rows(sql, *values)

    def _noted(self, lock):
        self._locks = [*(held for held in self._locks if not held.closed), lock]
        return lock

    def holds_a_lock(self):
        return self.db.conn.in_transaction or not all(lock.closed for lock in self._locks)

    def replacements(self):
        def github(name):
            return lambda client, *arguments, **options: getattr(client, name)(*arguments, **options)

        def agents(name):
            return lambda *arguments: getattr(self.history.agents, name)(*arguments)

        time = SimpleNamespace(monotonic=lambda: self.history.luck.awake, sleep=lambda _: self.history.let_runs_stop())
        for name in ("fetch_fingerprints", "repos", "labelled_issues", "branch_rules", "job_log"):
            yield reads, name, github(name)
        yield from [
            (reads, "ask_for_mergeability", github("ask_for_mergeability")),
            (work, "require_creatable", lambda *_: None),
            (reads, "repos_by_id", github("repos")),
            (reads, "issues", github("details")),
            (reads, "pull_requests", github("details")),
            (actions, "disabled_workflows", github("disabled_workflows")),
            (actions, "timeout_message", github("timeout_message")),
            (blockers, "blocked_by", github("blocked_by")),
            (blockers, "numbered", github("numbered")),
            (reads, "pull_request", github("pull_request")),
            (referred, "read", lambda *_: None),
            (writes, "react", github("react")),
            (writes, "in_repo", github("in_repo")),
            (writes, "with_all_pages", lambda client, node: node),
            (secrets, "find_secrets", lambda *_: []),
            (launcher, "detach", agents("launch")),
            (work, "execute", agents("execute")),
            (work, "identify", lambda pid: Process(pid, -1)),
            (salvage, "salvage", agents("salvage")),
            (clock, "wall", lambda: self.history.luck.now),
            (clock, "uptime", lambda: self.history.luck.awake),
            (runs, "time", time),
            (work, "time", time),
            (control, "time", time),
            # Threads would make a seed mean a different history each time.
            (loop, "ThreadPoolExecutor", lambda _: nullcontext(SimpleNamespace(submit=_at_once))),
        ]


def _at_once(job, *arguments):
    future = Future()
    future.set_result(job(*arguments))
    return future


@contextmanager
def wired():
    with tempfile.TemporaryDirectory(dir=RAM_DISK if RAM_DISK.is_dir() else None) as home, ExitStack() as patches:
        wiring = Wiring(home)
        for module, name, replacement in wiring.replacements():
            patches.enter_context(patch.object(module, name, replacement))
        yield wiring
