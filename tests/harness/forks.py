"""Starts Foundry's processes by forking one that has already imported everything.

They are real, separate processes with their own environment, locks and exit codes. Only the two seconds of imports
that each would pay are saved, and their clock can be moved on.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
import types
from pathlib import Path

WARM = """acp github git jinja2 yaml markdown_it pathspec wakepy rich.table foundry_gh.cli.app foundry_gh.cli.tables
foundry_gh.engine.loop foundry_gh.engine.work foundry_gh.operations.control foundry_gh.operations.spawn
foundry_gh.engine.actions.git foundry_gh.agents.wire foundry_gh.workspace.secrets foundry_gh.notify.telegram.delivery
foundry_gh.bot.polling foundry_gh.daemon.process foundry_gh.operations.plans foundry_gh.config.plan
foundry_gh.engine.actions.closing foundry_gh.engine.actions.following foundry_gh.engine.actions.messages
foundry_gh.engine.actions.posting foundry_gh.engine.actions.races foundry_gh.engine.actions.remarks
foundry_gh.core.markdown foundry_gh.registry.migrations foundry_gh.runner _strptime"""


class Forked:
    """Like `subprocess.Popen`, for `python -m module`. `files` become its descriptors 1, 2 and so on."""

    def __init__(self, address, module, arguments, env, cwd, files):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(address)
        request = json.dumps([module, arguments, env, str(cwd)]).encode() + b"\n"
        socket.send_fds(self._socket, [b"."], [file if isinstance(file, int) else file.fileno() for file in files])
        self._socket.sendall(request)
        self._answers = self._socket.makefile()
        self.pid = int(self._answers.readline())

    def wait(self, timeout=120):
        self._socket.settimeout(timeout)
        with self._socket, self._answers:
            return int(self._answers.readline() or -signal.SIGKILL)


def busy(folder):
    """Every process of one story holds this shared, so the story can wait for all of them."""
    file = (Path(folder) / "busy").open("a")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


@contextlib.contextmanager
def server(checkout=None):
    """Serves this Foundry, or the one in another checkout."""
    with tempfile.TemporaryDirectory(prefix="forks") as folder:
        address = f"{folder}/socket"
        command = [sys.executable, checkout / "tests/harness/forks.py" if checkout else __file__, address]
        env = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
        with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline(), "the fork server did not start"
            yield address
            process.kill()


def _story_folder():
    return Path(os.environ["FOUNDRY_HOME"]).parent


def _adapt(address):
    from foundry_gh.engine import clock, launcher

    def skipped():
        return json.loads((_story_folder() / "clock").read_text())

    def fork_runner(argv, *, cwd, env, stdout, stderr, pass_fds, **_):
        with busy(_story_folder()) as held:
            Forked(address, argv[3], [argv[4], "4"] if pass_fds else [], env, cwd, [stdout, stderr, held, *pass_fds])

    clock.wall = lambda: time.time() + skipped()["wall"]
    clock.uptime = lambda: time.monotonic() + skipped()["awake"]
    launcher.subprocess = types.SimpleNamespace(Popen=fork_runner, DEVNULL=None)


def _become(connection):
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    received = socket.recv_fds(connection, 1, 8)[1]
    module, arguments, env, cwd = json.loads(connection.makefile().readline())
    answers, *files = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 20) for fd in (connection.detach(), *received)]
    os.closerange(0, 20)
    os.open(os.devnull, os.O_RDONLY)
    for number, file in enumerate(files, 1):
        os.dup2(file, number)
        os.close(file)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir, sys.argv, code = None, [module, *arguments], 0
    with contextlib.suppress(OSError):  # Whoever asked may have been killed since.
        os.write(answers, b"%d\n" % os.getpid())
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as end:
        code = end.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    sys.stdout.flush()
    sys.stderr.flush()
    with contextlib.suppress(OSError):
        os.write(answers, b"%d\n" % code)
    os._exit(code)


def _warm_up():
    for name in WARM.split():
        importlib.import_module(name)
    templates = importlib.import_module("foundry_gh.prompts")._environment()
    for name in templates.list_templates(extensions=["j2"]):
        templates.get_template(name)


def _serve(address):
    _warm_up()
    _adapt(address)
    gc.freeze()  # Or each fork's first collection would copy all of this process's pages.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen(64)
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            _become(connection)
        connection.close()


if __name__ == "__main__":
    sys.path.pop(0)
    _serve(sys.argv[1])
