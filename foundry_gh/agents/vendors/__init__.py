"""What differs by vendor. Each module's `adapt` takes the launch that would do for any ACP agent and completes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.agents.relay import Upstream
from foundry_gh.core.run import Outcome
from foundry_gh.core.settings import Price

EFFORT = "high"


class Launch(Struct, frozen=True, kw_only=True):
    name: str
    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    """The agent's own variables only."""
    own_keys: bool = False
    """Foundry does not know this agent's model calls, so its keys have to go into the sandbox."""
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Folders of the checkout that the agent would obey."""
    model: str = ""
    model_at_launch: bool = False
    """Whether `argv` or `env` names the model, so that it is no fault if the session cannot be told."""
    effort: str = ""
    mode: str = ""
    read_only: bool = False
    """The run must change nothing and no sandbox sees to that, so permission is given only to look."""
    mcp_servers: Mapping[str, tuple[str, ...]] = {}
    session_meta: Mapping[str, Any] = {}
    guidance: Path
    """A read-only folder with the default branch's skills and subagents, and none of its settings."""
    loads: tuple[str, ...] = ()
    """The repo's instruction files that the agent's program reads by itself."""
    relay_url: str
    placeholder: str
    """The base URL and the credential that the agent is given in place of the real ones."""
    upstream: Upstream | None = None
    """Where the relay sends the agent's model calls. An agent with none is signed out, or signs its own calls."""
    use_key: bool = False
    """The subscription has failed, so the vendor's key is to be used."""
    spare_key: bool = False
    """A key is held back, because the agent uses a subscription."""
    unsupported: str = ""
    """What in the user's set-up cannot work. It is the reason given if the agent does not reach its model."""
    price: Price | None = None

    @property
    def subscribed(self) -> bool:
        names = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_SECURESTORAGE_CONFIG_DIR")
        return bool(self.upstream and self.upstream.sign_in) or any(name in self.env for name in names)

    def needs_spare_key(self, outcome: Outcome) -> bool:
        """Tell whether the subscription was refused, or could not be renewed. A limit or an outage is waited out."""
        return self.spare_key and outcome is Outcome.SIGNED_OUT


def pick(values: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: values[name] for name in names if values.get(name)}


def is_on(variable: object) -> bool:
    return str(variable).lower() in ("1", "true", "yes", "on")


def unsupported(agent: str, way: str, key: str) -> str:
    return (
        f"{agent} is set up to use {way}, which Foundry does not support. "
        f"Set {key} in config.local.env, or take {agent} out of ENABLED_BACKENDS."
    )
