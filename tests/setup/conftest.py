import shutil

import pytest

from tests.telegram.standin import Telegram


class Machine:
    """PATH is one folder, so that no test can reach the real systemctl, launchctl, npm or gh."""

    def __init__(self, foundry):
        self.bin, self._log = foundry.folder / "bin", foundry.folder / "calls"
        self.bin.mkdir()
        self._log.touch()
        for name in ("git", "sh", "basename", "tar", "gzip", "bwrap", "chmod"):
            if path := shutil.which(name):
                (self.bin / name).symlink_to(path)
        foundry.env["PATH"] = str(self.bin)

    def program(self, name, script=""):
        (self.bin / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{self._log}"\n{script}\n')
        (self.bin / name).chmod(0o755)

    @property
    def calls(self):
        return self._log.read_text().splitlines()


@pytest.fixture
def machine(foundry):
    return Machine(foundry)


@pytest.fixture
def telegram(foundry):
    with Telegram() as telegram:
        foundry.env["TG_API_URL"] = telegram.url
        yield telegram


@pytest.fixture
def local_file(foundry):
    foundry.home.mkdir()
    return foundry.home / "config.local.env"
