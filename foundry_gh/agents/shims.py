"""Starting an agent without a version manager's shim, which would let the checkout choose its Node and environment."""

import re
import shutil
import subprocess
from pathlib import Path

from foundry_gh.config.environment import user_home
from foundry_gh.core.settings import Settings

_NODE_SCRIPT = re.compile(rb"#!/usr/bin/env (?:-S )?node\b([ -~]*)")


def past_shims(settings: Settings, program: Path) -> tuple[str, ...]:
    """Return the command line that runs `program` as it would run in the user's home folder."""
    program = _behind_shim(settings, program)
    with program.open("rb") as file:
        script = _NODE_SCRIPT.match(file.readline(200))
    if script and (node := shutil.which("node", path=settings.environ.get("PATH"))):
        return (str(_behind_shim(settings, Path(node))), *script[1].decode().split(), str(program))
    return (str(program),)


def _behind_shim(settings: Settings, program: Path) -> Path:
    if program.parent.name != "shims":
        return program
    manager = program.resolve() if program.resolve().name == "mise" else "asdf"
    argv = [manager, "which", program.name]
    try:
        home = user_home(settings.environ)
        found = subprocess.check_output(argv, cwd=home, env=settings.environ, stderr=subprocess.DEVNULL, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return program  # It is another manager's, or stands for no installed version.
    return Path(found.decode().strip())
