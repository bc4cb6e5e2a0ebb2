"""Tokens, and which variables go on to Foundry's own detached processes."""

import re

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings

ENVIRONMENT = "environment"

_SYSTEM = "PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* TMPDIR XDG_*"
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
FOR_TOOLS = re.compile(
    "|".join(f"{_SYSTEM} {_SOCKETS} {_NETWORK} {_GIT} {_TOOLCHAINS} {_SERVICES}".split()).replace("*", ".*")
)
"""The variables, in upper case, that belong to the programs that Foundry runs."""

SECRET_NAME = re.compile(r"(?:TOKEN|SECRET|PASSWORD|PASSPHRASE|_KEY|_PAT|^NOTIFY_URLS)$", re.IGNORECASE)
_SHORTEST_SECRET = 8  # Masking a placeholder such as "x" would garble every message.


def runner_environment(settings: Settings) -> dict[str, str]:
    """An allow-list: an Actions job kills every process that inherits its RUNNER_TRACKING_ID, for one."""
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
    for name in ("GH_TOKEN", "GITHUB_TOKEN"):
        if token := settings.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise FoundryError(f"{name} holds a space or an unusual character. Paste the token again.")
            return token

    import subprocess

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
    """Longest first, so that one secret inside another leaves none of it showing."""
    found = {value.strip() for name, value in settings.environ.items() if SECRET_NAME.search(name)}
    found.update(settings.notify_urls)
    return tuple(sorted((value for value in found if len(value) >= _SHORTEST_SECRET), key=len, reverse=True))
