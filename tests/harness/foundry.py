"""Running Foundry's commands as a user does, in a home of their own."""

import fcntl
import json
import os
import signal
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import psutil

from tests.harness import forks
from tests.harness.agent import until


@dataclass
class Result:
    code: int
    out: str
    err: str


class Clock:
    def __init__(self, folder):
        self._file, self._skipped = folder / "clock", {"wall": 0, "awake": 0}
        self.advance(0)

    def now(self):
        return time.time() + self._skipped["wall"]

    def advance(self, seconds, *, asleep=False):
        self._skipped["wall"] += seconds
        self._skipped["awake"] += 0 if asleep else seconds
        self._file.with_suffix(".new").write_text(json.dumps(self._skipped))
        self._file.with_suffix(".new").replace(self._file)


class Command:
    def __init__(self, foundry, arguments, cwd):
        self._files = [tempfile.TemporaryFile("a+", dir=foundry.folder) for _ in range(2)]  # noqa: SIM115
        with forks.busy(foundry.folder) as held:
            words = list(map(str, arguments))
            self._process = forks.Forked(foundry.address, "foundry_gh", words, foundry.env, cwd, [*self._files, held])
        self.pid = self._process.pid

    def printed(self, stream=0):
        return os.pread(self._files[stream].fileno(), 1 << 28, 0).decode()

    def wait(self):
        with self._files[0], self._files[1]:
            return Result(self._process.wait(), self.printed(0), self.printed(1))


class Foundry:
    """`env` holds the settings. The sandbox is off, so that the scripted agent can keep its journal."""

    def __init__(self, folder, address, github, agent):
        self.folder, self.address, self.github = folder, address, github
        self.home, self.user_home = folder / "foundry home", folder / "user"
        self.user_home.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.user_home),
            "USER": "operator",
            "LANG": "C.UTF-8",
            "FOUNDRY_HOME": str(self.home),
            "GITHUB_API_URL": github.url,
            "GH_TOKEN": github.token,
            "KNOWN_PROJECTS": "acme/shop",
            "GITHUB_WRITE_GAP": "0",
            "RETRY_BACKOFF": "0",
            "MIN_FREE_GB": "0",
            "MORNING_REPORT": "off",
            "SANDBOX": "off",
            **{f"{name.upper()}_COMMAND": agent.command(name) for name in ("claude", "codex", "gemini")},
        }

    def start(self, *arguments, cwd=None):
        return Command(self, arguments, cwd or self.user_home)

    def run(self, *arguments, code=0, cwd=None):
        """Returns when the command does, with its agents still at work."""
        result = self.start(*arguments, cwd=cwd).wait()
        assert code is None or result.code == code, result
        assert "Traceback" not in result.err, result.err
        return result

    def __call__(self, *arguments, **options):
        """Runs a command, and waits for all the runs that follow from it."""
        result = self.run(*arguments, **options)
        self.settle()
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).out)

    def settle(self):
        def idle():
            with (self.folder / "busy").open("a") as file, suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True

        until(idle, 120)
        for log in self.home.glob("runs/*/runner.log"):
            assert "Traceback" not in log.read_text(), log.read_text()

    def status(self, item=None):
        """The task of an issue or a PR, or the only task."""
        tasks = self.json("status")
        (task,) = [
            t for t in tasks if not item or (t["repo"] == item.repo.name and item.number in (t["issue"], t["pr"]))
        ]
        return SimpleNamespace(**task)

    def events(self, *arguments):
        return [
            SimpleNamespace(**json.loads(line)) for line in self.run("events", *arguments, "--json").out.splitlines()
        ]

    def notices(self):
        return [event.text for event in self.events() if event.notice]

    def work_until_pr(self, issue):
        self("orchestrate")
        assert issue.pulls, self.status(issue)
        return issue.pulls[-1]

    def end_processes(self):
        """Only this story's: each holds its `busy` file open, or descends from one that does."""
        busy = str(self.folder / "busy")
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getpid() != process.pid and any(file.path == busy for file in process.open_files()):
                    for each in [*process.children(recursive=True), process]:
                        each.send_signal(signal.SIGKILL)
