"""Tokens, and the allow-lists of environment variables for the processes that Foundry starts."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings

ENVIRONMENT = "environment"

# The allow-lists of the sandbox and of the service are built from these groups too.
ACCOUNT_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TZ", "LANG", "LANGUAGE")
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "PIP_CERT"),
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
NETWORK_VARIABLES = (*CERTIFICATES, *_PROXIES, *map(str.lower, _PROXIES))
TOOLCHAIN_VARIABLES = (
    *("JAVA_HOME", "GOROOT", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME", "DOTNET_ROOT", "SDKROOT", "DEVELOPER_DIR"),
    *("PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "SDKMAN_DIR", "ASDF_DIR", "GEM_PATH", "PKG_CONFIG_PATH"),
    *("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "LD_LIBRARY_PATH"),
)
"""These choose a toolchain, and mean the same in the sandbox."""
MOVED_BY = {
    ".rustup": "RUSTUP_HOME",
    ".cargo": "CARGO_HOME",
    ".asdf": "ASDF_DATA_DIR",
    ".gem": "GEM_HOME",
    ".gradle": "GRADLE_USER_HOME",
    ".npmrc": "NPM_CONFIG_USERCONFIG",
    ".bundle/config": "BUNDLE_USER_CONFIG",
    ".config/go/env": "GOENV",
    ".config/pip/pip.conf": "PIP_CONFIG_FILE",
    ".config/uv/uv.toml": "UV_CONFIG_FILE",
    ".config/mise/config.toml": "MISE_GLOBAL_CONFIG_FILE",
    ".config/mise": "MISE_CONFIG_DIR",
    ".config": "XDG_CONFIG_HOME",
    ".local/share/mise": "MISE_DATA_DIR",
    ".local/share/uv/python": "UV_PYTHON_INSTALL_DIR",
    ".local/share": "XDG_DATA_HOME",
}
"""The variable that moves each place out of the user's home folder, inner places first."""
REGISTRY_VARIABLES = re.compile(
    r"P?NPM_CONFIG_(@.+:)?REGISTRY|(YARN|BUN_CONFIG|COREPACK_NPM)_REGISTRY|YARN_NPM_REGISTRY_SERVER"
    r"|(PIP|UV)_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX)|PIP_TRUSTED_HOST|MVNW_REPOURL|BUNDLE_MIRROR__.+"
    r"|UV_((DEFAULT_)?INDEX|INDEX_STRATEGY|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|PYTHON_INSTALL_MIRROR)"
    r"|CARGO_REGISTRIES_.+_INDEX|CARGO_REGISTRY_DEFAULT|RUSTUP_DIST_SERVER"
    r"|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE)",
    re.IGNORECASE,
)
_GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
FOUNDRYS_SECRETS = {
    *(*_GITHUB_TOKENS, "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("TG_BOT_TOKEN", "OPENCLAW_TG_BOT_TOKEN", "OPENCLAW_HOOK_TOKEN", "NOTIFY_URLS", "TEMPORAL_API_KEY"),
    "HEARTBEAT_URL",
}

_SYSTEM = " ".join([*ACCOUNT_VARIABLES, "TERM", "LC_*", "TMPDIR", "XDG_*"])
# The sandbox hides these sockets, and so has to be told where they are.
_SOCKETS = "DBUS_SESSION_BUS_ADDRESS DOCKER_HOST CONTAINER_HOST GNOME_KEYRING_CONTROL"
_NETWORK = "*_PROXY SSL_CERT_* *_CA_BUNDLE NETRC"
# Not GIT_*: under a git hook, GIT_DIR and its like would point Foundry's git at the user's checkout.
_GIT = (
    "GIT_SSH* GIT_SSL_* GIT_CONFIG_* GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL "
    "GIT_EXEC_PATH GIT_LFS_* GIT_PROXY_* GIT_ALLOW_PROTOCOL EMAIL SSH_AUTH_SOCK SSH_AGENT_PID GNUPGHOME GPG_*"
)
_TOOLCHAINS = (
    "PYTHON* VIRTUAL_ENV PYENV_* PIP_* UV_* POETRY_* CONDA_* MAMBA_* NODE_* NPM_* NVM_* PNPM_* YARN_* VOLTA_* BUN_* "
    "DENO_* FNM_* CARGO_* RUSTUP_* GOPATH GOROOT GOBIN GOPROXY GOPRIVATE GOFLAGS JAVA_* GRADLE_* MAVEN_* SDKMAN_* "
    "ANDROID_* DOTNET_* GEM_* RBENV_* ASDF_* MISE_* NIX_* HOMEBREW_* SDKROOT DEVELOPER_DIR LD_LIBRARY_PATH"
)
_SERVICES = (
    "GH_* TG_* OPENCLAW_* ANTHROPIC_* CLAUDE_* OPENAI_* CODEX_* GEMINI_* GOOGLE_* CLOUD_ML_* CODE_ASSIST_* "
    "AWS_* AZURE_* *_API_KEY MCP_TIMEOUT MCP_TOOL_TIMEOUT"
)
_PATTERNS = f"{_SYSTEM} {_SOCKETS} {_NETWORK} {_GIT} {_TOOLCHAINS} {_SERVICES}".replace("*", ".*").split()
FOR_TOOLS = re.compile("|".join([*_PATTERNS, *TOOLCHAIN_VARIABLES, *MOVED_BY.values(), REGISTRY_VARIABLES.pattern]))
"""The variables, in upper case, that belong to the programs that Foundry runs."""

SECRET_NAME = re.compile(r"(?:TOKEN|SECRET|PASSWORD|PASSPHRASE|_KEY|_PAT|^NOTIFY_URLS|^HEARTBEAT_URL)$", re.IGNORECASE)
_SHORTEST_SECRET = 8  # Masking a placeholder such as "x" would garble every message.


def user_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def key_files(settings: Settings) -> list[Path]:
    """List the private keys that the settings name, which the sandbox hides."""
    temporal = [Path(settings.temporal_tls_key).expanduser().absolute()] if settings.temporal_tls_key else []
    return [*temporal, *filter(None, [settings.github_app_key_file])]


def runner_environment(settings: Settings) -> dict[str, str]:
    """Build a detached process's environment from an allow-list.

    An Actions job, for one, kills every process that inherits its RUNNER_TRACKING_ID.
    """
    own_prefixes = tuple(f"{name.upper()}_" for name in settings.agents)
    kept = {
        name: value
        for name, value in settings.environ.items()
        if name in settings.agent_env or name.startswith(own_prefixes) or FOR_TOOLS.fullmatch(name.upper())
    }
    for name, source in settings.sources.items():
        if source.origin == ENVIRONMENT:
            kept[name] = source.text
        elif name.startswith(own_prefixes) and name.endswith(("_COMMAND", "_MODEL", "_PRICE")):
            # The runner reads these from the file itself; as plain text they would lose their quoting.
            kept.pop(name, None)
    return kept | {"FOUNDRY_HOME": str(settings.home)}


def github_token(settings: Settings) -> str:
    for name in _GITHUB_TOKENS:
        if token := settings.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise FoundryError(f"{name} holds a space or an unusual character. Paste the token again.")
            return token

    import subprocess  # Imported here to keep commands quick.

    host = settings.github_api_url.split("/")[2]
    host = re.sub(r"^api\.(?=github\.com$|.+\.ghe\.com$)", "", host)
    try:
        command = ["gh", "auth", "token", "--hostname", host]
        output = subprocess.check_output(
            command, env=settings.environ, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True, timeout=20
        )
    except (OSError, subprocess.SubprocessError):
        output = ""
    if not output.strip():
        raise FoundryError(f"No token for {host}. Run `gh auth login`, or set GH_TOKEN in {settings.local_file}.")
    return output.strip()


def secret_values(settings: Settings) -> tuple[str, ...]:
    """List the secrets to mask, longest first, so that one inside another leaves none of it showing."""
    found = {value.strip() for name, value in settings.environ.items() if SECRET_NAME.search(name)}
    found.update(settings.notify_urls)
    # Line by line, so that the key is known without its header, or with its lines joined in any way.
    with suppress(OSError):
        found.update(re.findall(r"[A-Za-z0-9+/]{64}", settings.github_app_key.read_text(errors="replace")))
    return tuple(sorted((value for value in found if len(value) >= _SHORTEST_SECRET), key=len, reverse=True))
