"""A real Temporal server on loopback, and workers that share no folder with the controller."""

import contextlib
import os
import signal
import socket
import subprocess

import psutil

from tests.harness.agent import until
from tests.harness.foundry import Clock, Foundry


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def temporal(folder, port=None):
    log = folder / "temporal.log"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    # The server picks several free ports before it binds them, and dies if a connection has taken one meanwhile.
    for _ in range(3):
        chosen = port or free_port()
        command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(chosen)]
        with log.open("w") as file, subprocess.Popen(command, env=env, stdout=file, stderr=file) as server:
            try:
                if _has_started(server, log, chosen):
                    yield f"127.0.0.1:{chosen}"
                    return
            finally:
                server.kill()
    raise AssertionError(log.read_text())


def _has_started(server, log, port):
    until(lambda: f":{port}" in log.read_text() or server.poll() is not None)
    return server.poll() is None


class Fleet:
    def __init__(self, controller, agent, address):
        self.controller, self._agent, self.workers = controller, agent, {}
        self.settings = {"TEMPORAL_ADDRESS": address, "ENABLED_BACKENDS": "codex"}
        controller.env |= self.settings | {"CODEX_COMMAND": "not-installed-here", "MAX_OPEN_PRS": "100"}

    def add(self, *names, slots=1, **settings):
        for name in names:
            folder = self.controller.folder / f"machine-{name}"
            folder.mkdir()
            Clock(folder)
            machine = Foundry(folder, self.controller.address, self.controller.github, self._agent)
            machine.env |= self.settings | {"KNOWN_PROJECTS": ""} | settings
            self.workers[name] = machine.start("worker", "--name", name, "--slots", slots)
        for name in names:
            worker = self.workers[name]
            until(lambda worker=worker: "offers" in worker.printed() or worker.printed(1))
            assert not worker.printed(1), worker.printed(1)

    def signal(self, name, number):
        """To the worker and its agents, as when the whole machine dies or sleeps."""
        worker = psutil.Process(self.workers[name].pid)
        for process in [worker, *worker.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)

    def stop(self, name):
        worker = self.workers.pop(name)
        os.kill(worker.pid, signal.SIGTERM)
        result = worker.wait()
        assert (result.code, result.err) == (0, "")

    def close(self):
        for name in self.workers:
            with contextlib.suppress(psutil.Error):
                self.signal(name, signal.SIGKILL)
        self.controller.end_processes()
