"""The installed `foundry` command, with the real agents and the sandbox, as a user has them."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.harness.agent import until
from tests.harness.foundry import Foundry, Result


class _NoScript:
    def command(self, name):
        return ""


class Installed(Foundry):
    def __init__(self, folder, github):
        super().__init__(folder, None, github, _NoScript())
        self.env = {name: value for name, value in self.env.items() if value} | {"SANDBOX": "on"}

    def run(self, *arguments, code=0):
        command = [Path(sys.executable).with_name("foundry"), *arguments]
        done = subprocess.run(command, env=self.env, cwd=self.user_home, capture_output=True, text=True, timeout=300)
        result = Result(done.returncode, done.stdout, done.stderr)
        assert code in (None, result.code) and "Traceback" not in result.err, result
        return result

    def runs(self):
        return self.json("peek", "shop")["runs"]

    def settle(self):
        # Twice, because one runner may start the next and end while the processes are being listed.
        until(lambda: not self.runners() and not self.runners(), 300)
        for log in self.home.glob("runs/*/runner.log"):
            assert "Traceback" not in log.read_text(), log.read_text()

    def runners(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] * (process.cwd() == str(self.home))
        return found

    def end_processes(self):
        """Each sandbox dies with its runner."""
        for runner in self.runners():
            with suppress(psutil.Error):
                runner.kill()
