"""A person at a pseudo-terminal. Run as a module, this is `foundry` with that terminal as its own."""

import os
import select
import signal
import sys
from contextlib import suppress

import psutil

from tests.harness import forks
from tests.harness.agent import until

CTRL_C = "\x03"


class Terminal:
    def __init__(self, foundry, *arguments, cwd=None):
        self._master, slave = os.openpty()
        with forks.busy(foundry.folder) as held:
            files = [slave, slave, held]
            self._process = forks.Forked(
                foundry.address, __name__, arguments, foundry.env, cwd or foundry.user_home, files
            )
        os.close(slave)
        self.screen, self._read = "", 0

    def _more(self):
        assert select.select([self._master], [], [], 30)[0], self.screen
        with suppress(OSError):  # How Linux says that the other end has closed.
            chunk = os.read(self._master, 65536)
            self.screen += chunk.decode()
            return bool(chunk)
        return False

    def wait_for(self, words):
        while (at := self.screen.find(words, self._read)) < 0:
            assert self._more(), f"{words!r} never came:\n{self.screen}"
        self._read = at + len(words)
        while not self.screen.rstrip("\r\n").endswith((": ", "...")):
            assert self._more(), self.screen

    def type(self, keys):
        # Python misses a Ctrl-C that lands between printing a prompt and starting to read. No person is that quick.
        until(lambda: psutil.Process(self._process.pid).status() == psutil.STATUS_SLEEPING)
        os.write(self._master, keys.encode())

    def finish(self):
        while self._more():
            pass
        code = self._process.wait()
        os.close(self._master)
        assert "Traceback" not in self.screen, self.screen
        return code


if __name__ == "__main__":
    from foundry_gh.cli import main

    os.login_tty(os.dup(1))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdin = os.fdopen(0, closefd=False)
    main()
