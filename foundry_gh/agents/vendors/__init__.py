"""What differs by vendor. Each module's `adapt` takes the launch that would do for any ACP agent and completes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.agents.state import SignIn
from foundry_gh.core.run import Outcome
from foundry_gh.core.settings import Price


class Launch(Struct, frozen=True, kw_only=True):
    name: str
    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    """The agent's own variables only."""
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Folders of the checkout that the agent would obey."""
    shared: tuple[Path, ...] = ()
    """Must stay writable, at their own paths."""
    model: str = ""
    model_at_launch: bool = False
    """Whether `argv` or `env` names the model, so that it is no fault if the session cannot be told."""
    effort: str = ""
    mode: str = ""
    read_only: bool = False
    """The run must change nothing and no sandbox sees to that, so permission is given only to look."""
    mcp_servers: Mapping[str, tuple[str, ...]] = {}
    session_meta: Mapping[str, Any] = {}
    sign_in: SignIn | None = None
    silent_start: Outcome = Outcome.STALLED
    """What it means when the handshake gets no answer."""
    price: Price | None = None


def pick(values: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: values[name] for name in names if values.get(name)}
