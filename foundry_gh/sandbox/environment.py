"""The variables that reach an agent and the repo's commands. An allow-list, also with the sandbox off."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from foundry_gh.config.environment import (
    ACCOUNT_VARIABLES,
    FOUNDRYS_SECRETS,
    MOVED_BY,
    NETWORK_VARIABLES,
    TOOLCHAIN_VARIABLES,
)
from foundry_gh.core.settings import Settings
from foundry_gh.sandbox.macos import seatbelt_variables
from foundry_gh.sandbox.registries import registry_variables
from foundry_gh.sandbox.toolchains import MISE_SHIMS, users_place

_ALLOWED = {*ACCOUNT_VARIABLES, *NETWORK_VARIABLES, *TOOLCHAIN_VARIABLES}
_LONGEST_TEMP_PATH = 60
_INSTALLED_PROGRAMS = (".local/bin", ".gem/bin", ".cargo/bin", "go/bin")
_MODEL_KEYS = {
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENROUTER_API_KEY"),
}


def environment(settings: Settings, *, temp: Path, home: Path, model_keys: bool) -> dict[str, str]:
    """Build a sandboxed program's environment. A model's key in AGENT_ENV is left out, unless `model_keys`."""
    agents_keys = {f"{name.upper()}_API_KEY" for name in settings.agents}
    withheld = FOUNDRYS_SECRETS if model_keys else FOUNDRYS_SECRETS | _MODEL_KEYS | agents_keys
    secrets = {settings.environ.get(name) for name in withheld} - {""}
    allowed = {name: value for name, value in settings.environ.items() if name in _ALLOWED or name.startswith("LC_")}
    chosen = {name: value for name in settings.agent_env if (value := settings.environ.get(name))}
    return {
        **(seatbelt_variables(temp) if settings.sandbox and sys.platform == "darwin" else {}),
        **allowed,
        **registry_variables(settings.environ),
        **(_own_home(settings.environ, home) if settings.sandbox else _users_home(settings.environ)),
        "TERM": "xterm",  # On a "dumb" one, programs such as Node drop their line editing, and tests of it fail.
        "GIT_TERMINAL_PROMPT": "0",
        **{name: value for name, value in chosen.items() if value not in secrets},
        "TMPDIR": _temp_folder(settings, temp),
    }


def _temp_folder(settings: Settings, temp: Path) -> str:
    """Chromium makes a socket below TMPDIR, and a socket's path is short. On Linux the sandbox has its own /tmp."""
    too_long = len(bytes(temp)) > _LONGEST_TEMP_PATH
    return "/tmp" if too_long and settings.sandbox and sys.platform == "linux" else str(temp)


def _users_home(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name.upper() in MOVED_BY.values()}


def _own_home(environ: Mapping[str, str], home: Path) -> dict[str, str]:
    users_shims = str(users_place(environ, MISE_SHIMS))
    folders = [folder for folder in os.get_exec_path(environ) if folder != users_shims]
    shims = [str(home / MISE_SHIMS)] if shutil.which("mise", path=environ.get("PATH")) else []
    # An empty entry stands for RubyGems' own folders.
    gems = [*filter(None, map(environ.get, ("GEM_HOME", "GEM_PATH"))), ""]
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([*shims, *folders, *(str(home / name) for name in _INSTALLED_PROGRAMS)]),
        # These do not follow HOME: Java asks the system for the account's home, and gem installs beside Ruby.
        "JAVA_TOOL_OPTIONS": f'-Duser.home="{home}"',
        "GEM_HOME": str(home / ".gem"),
        "GEM_PATH": os.pathsep.join(gems),
        "MISE_TRUSTED_CONFIG_PATHS": "/",  # Nobody is there to answer, and the repo's code runs here anyway.
    }
