"""Running Foundry in every way at once, and killing its processes."""

import time
from collections import Counter
from contextlib import suppress

import psutil

# On the stand-in these are children of Foundry's git, but they play GitHub's servers.
SERVERS = ("receive-pack", "upload-pack")
COMMANDS_AT_ONCE = 3


class Fleet:
    """The daemon, kept up as a service manager would, and the commands that are under way."""

    def __init__(self, foundry):
        self.foundry, self.daemon = foundry, None
        self.running, self.started, self.bugs = {}, Counter(), []
        (self.fork_server,) = [child for child in psutil.Process().children() if foundry.address in child.cmdline()]

    def start(self, *arguments):
        command = self.foundry.start(*arguments)
        self.running[command.pid] = command
        self.started[arguments[0]] += 1
        return command.pid

    def has_room(self):
        return len(self.running) <= COMMANDS_AT_ONCE

    def keep_up(self):
        self.collect([pid for pid in self.running if not psutil.pid_exists(pid)])
        if self.daemon not in self.running:
            self.daemon = self.start("daemon")

    def collect(self, pids):
        for pid in pids:
            said = self.running.pop(pid).wait().err
            if "Traceback" in said:
                self.bugs.append(said)

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            psutil.Process(self.daemon).terminate()
        self.collect(list(self.running))

    def kind_of(self, pid):
        """None for anything that does not descend from this test's own fork server."""
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if pid in self.running:
                return "daemon" if pid == self.daemon else "command"
            if process.ppid() == self.fork_server.pid:
                return "runner" if process.cwd() == str(self.foundry.home) else None
            if process.name() == "git" and self.fork_server in (parents := process.parents()):
                words = " ".join(word for each in (process, parents[0]) for word in each.cmdline())
                return None if any(server in words for server in SERVERS) else "git"
        return None


def kill_one(fleet, kind, dice):
    """False if no such process turned up in time. Most gits live for milliseconds, so each pid is asked about once."""
    deadline, seen = time.monotonic() + 0.3, set()
    while time.monotonic() < deadline:
        new = sorted(set(psutil.pids()) - seen)
        seen.update(new)
        for pid in dice.sample(new, len(new)):
            with suppress(psutil.NoSuchProcess):
                if fleet.kind_of(pid) == kind and (victim := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    victim.kill()
                    return True
        time.sleep(0.004)
    return False
