"""Why Linux refused bubblewrap its namespaces, and the commands that mend it."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

_REFUSED = re.compile(r"bwrap: .*(namespace|Permission denied|not permitted)")
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv")
# Docker's seccomp profile denies the namespace, its AppArmor profile the mounts, and its masked paths a new /proc.
_DOCKER_OPTIONS = " ".join(f"--security-opt {name}=unconfined" for name in ("seccomp", "apparmor", "systempaths"))
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}


def advice(fault: str, bwrap: Path, root: Path = Path("/")) -> str:
    """Say what to do about a failed self-test, on the machine whose files are under `root`."""
    if not _REFUSED.search(fault):
        return f"Check that {bwrap} is a working bubblewrap"
    restricted = _sysctl(root, "kernel.apparmor_restrict_unprivileged_userns") == "1"
    # A container sees its host's switches, but cannot change them.
    if any((root / mark).exists() for mark in _CONTAINER_MARKS):
        # Once Docker's profile is off, the host's restriction holds for a process that has none.
        on_host = f". Its host restricts them too: there, run `{apparmor_command(bwrap)}`" if restricted else ""
        return f"This container forbids namespaces. Start it with `docker run {_DOCKER_OPTIONS}`{on_host}"
    for name, value in _SWITCHES.items():
        if _sysctl(root, name) == "0":
            command = f"echo {name}={value} | sudo tee -a /etc/sysctl.d/60-foundry.conf && sudo sysctl --system"
            return f"User namespaces are switched off. Run `{command}`"
    if restricted:
        return f"AppArmor denies bwrap a user namespace. Run `{apparmor_command(bwrap)}`"
    return "Run Foundry outside any other sandbox, on a kernel that allows user namespaces (WSL 1 has none)"


def apparmor_command(bwrap: Path) -> str:
    """Build the command that lets this one program make user namespaces, now and after a restart."""
    real = bwrap.resolve()  # AppArmor knows a program by the path that its links lead to.
    pattern = re.sub(r'([][*?{}^"\\])', r"\\\1", str(real))
    profile = f'abi <abi/4.0>, profile foundry-bwrap "{pattern}" flags=(unconfined) {{ userns, }}'
    file = "/etc/apparmor.d/foundry-bwrap"
    return f"echo {shlex.quote(profile)} | sudo tee {file} && sudo apparmor_parser -r {file}"


def _sysctl(root: Path, name: str) -> str:
    with suppress(OSError):  # Each distribution has switches of its own.
        return root.joinpath("proc/sys", *name.split(".")).read_text().strip()
    return ""
