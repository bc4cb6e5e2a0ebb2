"""Keeping Foundry running: as a service of systemd or launchd, or from cron."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from foundry_gh.config.edit import write_whole
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.install.installation import write_launcher

_UNIT = """\
# Written by `foundry service install`, which replaces any edits.
[Unit]
Description=Foundry
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh "{launcher}" daemon
Restart=always
RestartSec=10
# Only the daemon is stopped. Its agents finish their work.
KillMode=process

[Install]
WantedBy=default.target
"""


def _succeeds(*argv: str) -> bool:
    return bool(shutil.which(argv[0])) and subprocess.run(argv, input=b"", capture_output=True).returncode == 0


def _run_or_raise(*argv: str) -> None:
    done = subprocess.run(argv, input="", capture_output=True, text=True)
    if done.returncode:
        raise FoundryError(
            f"`{shlex.join(argv)}` failed: {one_line(done.stderr).rstrip('.')}. "
            "Mend that, or use `foundry setup --run cron`."
        )


class Systemd:
    _CONTROL = ("systemctl", "--user")

    def __init__(self) -> None:
        self.file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user/foundry.service")
        self.log = "journalctl --user -u foundry"

    def is_available(self) -> bool:
        return _succeeds(*self._CONTROL, "show-environment")

    def is_running(self) -> bool:
        return _succeeds(*self._CONTROL, "is-active", self.file.name)

    def start(self, launcher: Path) -> str:
        escaped = re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", str(launcher)))
        write_whole(self.file, _UNIT.format(launcher=escaped))
        _run_or_raise(*self._CONTROL, "daemon-reload")
        _run_or_raise(*self._CONTROL, "enable", self.file.name)
        _run_or_raise(*self._CONTROL, "restart", self.file.name)
        if _succeeds("loginctl", "--no-ask-password", "enable-linger"):
            return "It starts at boot."
        return "It stops when you log out, until you run `sudo loginctl enable-linger $USER`."

    def stop(self) -> None:
        _run_or_raise(*self._CONTROL, "disable", "--now", self.file.name)


class Launchd:
    _LABEL = "foundry.daemon"

    def __init__(self) -> None:
        self.file = Path.home() / f"Library/LaunchAgents/{self._LABEL}.plist"
        self._log_file = Path.home() / "Library/Logs/foundry.log"
        self.log = shlex.join(["tail", str(self._log_file)])
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._LABEL}"

    def is_available(self) -> bool:
        return _succeeds("launchctl", "print", self._domain)

    def is_running(self) -> bool:
        return b"state = running" in subprocess.run(["launchctl", "print", self._target], capture_output=True).stdout

    def start(self, launcher: Path) -> str:
        job = {
            "Label": self._LABEL,
            "ProgramArguments": [str(launcher), "daemon"],
            "KeepAlive": True,
            "AbandonProcessGroup": True,  # Only the daemon is stopped. Its agents finish their work.
            "StandardOutPath": str(self._log_file),
            "StandardErrorPath": str(self._log_file),
        }
        text = plistlib.dumps(job).decode()
        # Loading a job just after unloading it can fail, so an unchanged one is only restarted.
        if not (
            self.file.exists()
            and self.file.read_text() == text
            and _succeeds("launchctl", "kickstart", "-k", self._target)
        ):
            self.stop()
            write_whole(self.file, text)
            _run_or_raise("launchctl", "bootstrap", self._domain, str(self.file))
        return "It starts when you log in."

    def stop(self) -> None:
        if _succeeds("launchctl", "print", self._target):
            _run_or_raise("launchctl", "bootout", self._target)


def manager() -> Systemd | Launchd:
    return Launchd() if shutil.which("launchctl") else Systemd()


def require_a_manager() -> Systemd | Launchd:
    if not (service := manager()).is_available():
        raise FoundryError("Neither systemd nor launchd has a session for you here. Use `foundry setup --run cron`.")
    return service


def install(settings: Settings) -> str:
    service = require_a_manager()
    remark = service.start(write_launcher(settings))
    return f"The service is installed and started. {remark} For its log: {service.log}"


def uninstall() -> str:
    service = manager()
    if not service.file.exists():
        return "No service is installed."
    service.stop()
    service.file.unlink()
    return "The service is removed. Agents that were running finish their work."


def cron_lines(settings: Settings) -> list[str]:
    """Return the crontab's lines. Each log holds only the latest run, so that neither grows."""
    launcher = shlex.quote(str(write_launcher(settings)))
    lines = (
        f"{when} {launcher} {command} > {shlex.quote(str(settings.home / f'cron-{command}.log'))} 2>&1"
        for when, command in (("*/2 * * * *", "orchestrate"), ("17 3 * * *", "cleanup"))
    )
    return [line.replace("%", r"\%") for line in lines]
