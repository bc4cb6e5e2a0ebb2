"""Starting a program inside the sandbox, and proving first that the sandbox holds on this machine."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from foundry_gh import __version__
from foundry_gh.config.web_link import dashboard_ports
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.sandbox import handover, macos, refusal
from foundry_gh.sandbox.network import Exits
from foundry_gh.sandbox.programs import bubblewrap_arguments, seatbelt_arguments
from foundry_gh.sandbox.rules import plan

_MACOS = sys.platform == "darwin"
_PROBE = """
if read -r line < secret; then echo "a hidden file could be read"; exit 1; fi 2> /dev/null
if true > readable/probe; then echo "a read-only folder could be written to"; exit 1; fi 2> /dev/null
echo written > writable/probe
"""


def wrap(
    settings: Settings,
    argv: Sequence[str],
    *,
    writable: Sequence[Path],
    readable: Sequence[Path] = (),
    hidden: Sequence[Path] = (),
    exits: Exits | None = None,
) -> list[str]:
    """Return the command line that runs `argv` in the sandbox. Only paths that already exist are given access.

    While the network is closed, the program can connect only through its `exits`.
    """
    if not settings.sandbox:
        return list(argv)
    if exits and exits.handover:
        argv = [*handover.first_program(exits.handover, exits.ports), *argv]
        readable = [*readable, exits.handover.parent, *handover.PYTHON_FILES]
    rules = plan(settings, writable=writable, readable=readable, hidden=hidden)
    if not _MACOS:
        arguments = [*(["--unshare-net"] if settings.network_closed else []), *bubblewrap_arguments(rules)]
    elif settings.network_closed:
        others = (macos.listening_ports() | dashboard_ports(settings)) - set(exits.ports if exits else ())
        arguments = seatbelt_arguments(rules, macos.closed_network(others))
    else:
        arguments = seatbelt_arguments(rules, macos.OPEN_NETWORK)
    return [_program(settings), *arguments, *argv]


def check_sandbox(settings: Settings, *, again: bool = False) -> None:
    """Raise unless the sandbox is off or holds. A pass is remembered until the program, OS or Foundry changes."""
    if not settings.sandbox:
        return
    program = Path(_program(settings))
    details = program.stat()
    tested = f"{program} {details.st_size} {details.st_mtime_ns} {os.uname().release} {__version__}"
    passed = settings.home / "sandbox-passed"
    if not again and passed.exists() and passed.read_text() == tested:
        return
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if fault := _probe(settings):
        passed.unlink(missing_ok=True)
        advice = "Run Foundry outside any other sandbox" if _MACOS else refusal.advice(fault, program)
        raise FoundryError(f"The sandbox failed its self-test: {fault}. {advice}, or {_how_to_turn_off(settings)}")
    passed.write_text(tested)


def _probe(settings: Settings) -> str:
    with tempfile.TemporaryDirectory(dir=settings.home, prefix="sandbox-test-") as name:
        folder = Path(name)
        readable = folder / "readable"
        writable = folder / "writable"
        readable.mkdir()
        writable.mkdir()
        (folder / "secret").write_text("secret\n")
        argv = wrap(settings, ["/bin/sh", "-c", _PROBE], writable=[writable], readable=[readable], hidden=[folder])
        try:
            done = subprocess.run(argv, cwd=folder, env={}, input="", capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{argv[0]} did not run ({type(error).__name__})"
        if done.returncode == 0 and (writable / "probe").exists():
            return ""
        return one_line(done.stdout + done.stderr).rstrip(".") or "a writable folder could not be written to"


def _program(settings: Settings) -> str:
    found = "/usr/bin/sandbox-exec" if _MACOS else "bwrap"
    if program := shutil.which(found, path=settings.environ.get("PATH")):
        return program
    install = "Restore it" if _MACOS else "Run `sudo apt install bubblewrap` (or dnf, or pacman -S)"
    raise FoundryError(
        f"Agents run in a sandbox, and {found} is not installed. {install}, or {_how_to_turn_off(settings)}"
    )


def _how_to_turn_off(settings: Settings) -> str:
    return f"set SANDBOX=off in {settings.local_file} to give agents all that your account can reach."
