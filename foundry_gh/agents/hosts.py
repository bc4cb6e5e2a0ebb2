"""The hosts that an agent's own program needs."""

import re
from pathlib import Path

from foundry_gh.agents.state import user_text
from foundry_gh.agents.vendors import Launch
from foundry_gh.core.network import Host, hosts_in

_VENDORS = {
    "claude": ("api.anthropic.com", "platform.claude.com"),
    "codex": ("api.openai.com", "chatgpt.com", "auth.openai.com"),
    "gemini": tuple(
        f"{name}.googleapis.com" for name in ("generativelanguage", "cloudcode-pa", "oauth2", "aiplatform")
    ),
}
_TELEMETRY = {
    "claude": ("*.anthropic.com", "*.claude.ai", "claude.ai", "*.datadoghq.com", "*.sentry.io"),
    "codex": ("*.chatgpt.com", "*.oaiusercontent.com"),
    "gemini": ("www.googleapis.com", "play.googleapis.com"),
}
_ADDRESS = re.compile(r".*(_URL|_ENDPOINT|_URL_OVERRIDE)")


def own_hosts(launch: Launch) -> set[Host]:
    """List the vendor's hosts, and those of the user's base URLs. An agent whose calls are relayed needs none."""
    if launch.upstream:
        return set()
    addresses = [value for name, value in launch.env.items() if _ADDRESS.fullmatch(name)]
    if location := launch.env.get("GOOGLE_CLOUD_LOCATION"):
        addresses.append(f"{location}-aiplatform.googleapis.com")
    if home := launch.env.get("CODEX_HOME"):
        addresses += re.findall(r'base_url"? = "([^"]+)"', user_text(Path(home, "config.toml")))
    return hosts_in((*_VENDORS.get(launch.name, ()), *addresses))


def telemetry_hosts(launch: Launch) -> set[Host]:
    """List the hosts that the program tries by itself and does without. They are blocked, and nobody is told."""
    return hosts_in((*_TELEMETRY.get(launch.name, ()), *_VENDORS.get(launch.name, ())))
