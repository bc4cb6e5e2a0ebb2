"""Where this copy of Foundry is, how to start it with no shell behind it, and how to update it."""

import shlex
import subprocess
import sys
from pathlib import Path

from foundry_gh.config.edit import LocalFile, write_whole
from foundry_gh.config.environment import ENVIRONMENT, MOVED_BY, NETWORK_VARIABLES, TOOLCHAIN_VARIABLES
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.sandbox.registries import registry_variables

_VERSION = Path(sys.prefix)
_ROOT = _VERSION.parent.parent
_INSTALLER = _VERSION / "install.sh"
"""This file exists only if install.sh installed this copy."""
_CARRIED = (
    *("LANG", "GH_CONFIG_DIR", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "GNUPGHOME"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT"),
    *("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"),
    *(*NETWORK_VARIABLES, *TOOLCHAIN_VARIABLES, *MOVED_BY.values(), "npm_config_userconfig"),
    *("NPM_CONFIG_GLOBALCONFIG", "npm_config_globalconfig", "NPM_CONFIG_PREFIX", "npm_config_prefix"),
)


def only_in_this_shell(settings: Settings) -> dict[str, str]:
    """Return the settings that a service, cron or a runner would not see."""
    file = LocalFile(settings)
    names = [*(name for name, source in settings.sources.items() if source.origin == ENVIRONMENT), *settings.agent_env]
    known = {*file.needs, *(name for name, source in file.values.items() if source.text), "FOUNDRY_HOME", "PATH"}
    return {name: value for name in names if name not in known and (value := settings.environ.get(name))}


def carried_variables(settings: Settings) -> dict[str, str]:
    """Return the variables of this shell that git, gh, the agents and the toolchains need."""
    file = LocalFile(settings)
    names = [*(name for name in _CARRIED if name.upper() not in file.values), *sorted(file.needs)]
    on_path = [name for name in settings.environ.get("PATH", "").split(":") if name.startswith("/")]
    # fnm gives each shell a link of its own, which is gone after the next boot.
    folders = dict.fromkeys(str(Path(name).resolve()) if "fnm_multishells" in name else name for name in on_path)
    carried = {name: settings.environ[name] for name in names if settings.environ.get(name)}
    registries = registry_variables(settings.environ)
    carried |= {name: value for name, value in registries.items() if name not in (*file.values, *carried)}
    return carried | {"PATH": ":".join(folders), "FOUNDRY_HOME": str(settings.home)}


def write_launcher(settings: Settings) -> Path:
    """Write a script that runs `foundry` as this shell would. It outlasts updates."""
    current = _ROOT / "current/bin/foundry"
    program = [str(current)] if _INSTALLER.exists() else [sys.executable, "-P", "-m", "foundry_gh"]
    lines = ["#!/bin/sh", "# Written by `foundry setup` and `foundry service install`, which replace any edits."]
    for name, value in carried_variables(settings).items():
        if not name.isidentifier():
            # A shell cannot export npm's names for scopes, such as npm_config_@acme:registry.
            program = ["/usr/bin/env", f"{name}={value}", *program]
            continue
        # A socket's address changes at each login, so the one that a service is given comes first.
        unless_set = "" if name in ("PATH", "FOUNDRY_HOME", *TOOLCHAIN_VARIABLES) else f'[ -n "${name}" ] || '
        lines.append(f"{unless_set}export {name}={shlex.quote(value)}")
    launcher = settings.home / "bin/foundry"
    write_whole(launcher, "\n".join([*lines, f'exec {shlex.join(program)} "$@"\n']), 0o700)
    return launcher


def update() -> None:
    if not _INSTALLER.exists():
        raise FoundryError(
            "This Foundry was not installed by install.sh. Let its agents finish, then upgrade it as you installed it."
        )
    source = (_ROOT / "source").read_text().removesuffix("\n")
    git = ["git", "-C", source]
    follows_a_remote = subprocess.run([*git, "rev-parse", "@{upstream}"], capture_output=True).returncode == 0
    is_checkout = follows_a_remote and Path(source, ".git").exists()
    if is_checkout and subprocess.run([*git, "pull", "--quiet", "--ff-only", "--no-rebase"]).returncode:
        raise FoundryError(f"git could not pull in {source}. Bring it up to date, then run its install.sh.")
    if subprocess.run(["bash", _INSTALLER, source]).returncode:
        raise FoundryError("The update did not finish, for the reason above. Mend that, then try again.")
