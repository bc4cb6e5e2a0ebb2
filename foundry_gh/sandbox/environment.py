"""The variables that reach an agent and the repo's commands. An allow-list, also with the sandbox off."""

from pathlib import Path

from foundry_gh.config.environment import ACCOUNT_VARIABLES, FOUNDRYS_SECRETS, NETWORK_VARIABLES
from foundry_gh.core.settings import Settings

_ALLOWED = {
    *ACCOUNT_VARIABLES,
    *("RUSTUP_HOME", "PYENV_ROOT", "PYENV_VERSION", "NVM_DIR", "VOLTA_HOME", "ASDF_DATA_DIR", "JAVA_HOME", "GOROOT"),
    *("UV_PYTHON_INSTALL_DIR", *NETWORK_VARIABLES),
}
_MODEL_KEYS = {
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
}
# The home folder is read-only in the sandbox, so each tool that would write there is sent to the cache.
_CACHES = {
    "XDG_CACHE_HOME": "",
    "XDG_STATE_HOME": "state",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "npm_config_devdir": "node-gyp",
    "pnpm_config_store_dir": "pnpm",
    "COREPACK_HOME": "corepack",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "PLAYWRIGHT_BROWSERS_PATH": "playwright",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "BUNDLE_USER_HOME": "bundle",
    "DOTNET_CLI_HOME": "dotnet",
}


def environment(settings: Settings, *, temp: Path, cache: Path, for_agent: bool) -> dict[str, str]:
    """Build a sandboxed program's environment. A model's key in AGENT_ENV goes only to agents, never to commands."""
    withheld = FOUNDRYS_SECRETS if for_agent else FOUNDRYS_SECRETS | _MODEL_KEYS
    secrets = {settings.environ.get(name) for name in withheld} - {""}
    allowed = {name: value for name, value in settings.environ.items() if name in _ALLOWED or name.startswith("LC_")}
    chosen = {name: value for name in settings.agent_env if (value := settings.environ.get(name))}
    return {
        **allowed,
        **{name: str(cache / folder) for name, folder in _CACHES.items()},
        "TERM": "dumb",
        "GIT_TERMINAL_PROMPT": "0",
        **{name: value for name, value in chosen.items() if value not in secrets},
        "TMPDIR": str(temp),
    }
