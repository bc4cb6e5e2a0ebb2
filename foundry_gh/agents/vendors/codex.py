"""Codex, through codex-acp."""

import base64
import json
import tomllib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from foundry_gh.agents.relay import Upstream
from foundry_gh.agents.sign_in import AccessToken, SignIn
from foundry_gh.agents.state import StateFile, dig, json_object, user_text
from foundry_gh.agents.vendors import EFFORT, Launch, pick, unsupported
from foundry_gh.config.environment import user_home
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings

_MODEL_CALLS = r"POST /responses(/compact)?|GET /models"
_PROVIDERS_SETTINGS = ("name", "wire_api", "request_max_retries", "stream_max_retries", "stream_idle_timeout_ms")
"""Those that hold no credential, and so go into the sandbox."""
_FEATURES = {"apps": False, "plugins": False, "skill_mcp_dependency_install": False}
"""The account's connected apps and plugins are off, and a skill cannot name MCP servers for Codex to install."""
_RENEWED_AFTER = timedelta(days=8)
"""When Codex renews a token that does not say when it ends."""


def adapt(launch: Launch, settings: Settings, cwd: Path, state_dir: Path) -> Launch:
    own = Path(settings.environ.get("CODEX_HOME") or user_home(settings.environ) / ".codex")
    try:
        preferences = tomllib.loads(user_text(own / "config.toml"))
    except tomllib.TOMLDecodeError as error:
        raise FoundryError(f"{own / 'config.toml'} is not valid TOML: {error}. Mend it, then try again.") from None
    config = pick(preferences, "model", "model_provider", "model_context_window")
    mode = "read-only" if launch.read_only else "agent-full-access"
    env = pick(settings.environ, "CODEX_PATH")
    env |= {"CODEX_HOME": str(state_dir / "codex"), "INITIAL_AGENT_MODE": mode, "NO_BROWSER": "1"}

    name = config.get("model_provider", "openai")
    openai = {"name": "OpenAI", "requires_openai_auth": True} if name == "openai" else {}
    provider = dig(preferences, "model_providers", name) or openai
    saved = json_object(user_text(own / "auth.json"))
    launch = _with_upstream(launch, settings, own, saved, {**preferences, **provider})
    if "bedrock" in name:
        launch = replace(launch, upstream=None, unsupported=unsupported("codex", "Amazon Bedrock", "OPENAI_API_KEY"))
    if launch.upstream:
        # As a provider of its own, the relay is not asked for a WebSocket first.
        relay = {key: provider[key] for key in _PROVIDERS_SETTINGS if key in provider} | {"base_url": launch.relay_url}
        config |= {"model_provider": "foundry", "model_providers": {"foundry": relay}}
        if launch.upstream.sign_in:
            relay["requires_openai_auth"] = True
            # What Codex asks about the account ends at the relay, and so does its wish for a new token.
            config |= {"chatgpt_base_url": f"{launch.relay_url}/backend-api"}
            env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{launch.relay_url}/token"
            placeholders = _placeholder_sign_in(saved["tokens"], launch.placeholder)
            StateFile(state_dir, "codex/auth.json").write(json.dumps(placeholders))
        else:
            relay["env_key"] = "OPENAI_API_KEY"
            env["OPENAI_API_KEY"] = launch.placeholder
    config["features"] = _FEATURES

    lines = (f"{key} = {_toml(value)}\n" for key, value in config.items())
    StateFile(state_dir, "codex/config.toml").write("".join(lines))
    # Codex finds skills in a checkout that it does not trust, but no subagents.
    StateFile(state_dir, "codex/agents").link_to(launch.guidance / ".codex/agents")
    env["CODEX_CONFIG"] = json.dumps(
        {
            **({"model": launch.model} if launch.model else {}),
            "model_reasoning_effort": EFFORT,
            "features": _FEATURES,
            # Trusted, Codex would start the branch's MCP servers. Untrusted, it skips AGENTS.md, so the prompt has it.
            "project_doc_max_bytes": 0,
            "projects": {str(path): {"trust_level": "untrusted"} for path in (cwd, cwd.resolve())},
        }
    )
    return replace(launch, env=env, model_at_launch=True, effort=EFFORT, mode=mode)


def _with_upstream(
    launch: Launch, settings: Settings, own: Path, saved: dict[str, Any], chosen: dict[str, Any]
) -> Launch:
    """Find the user's provider and credential. `chosen` is their config.toml, with its provider's table on top."""
    environ = settings.environ
    named = {header: environ.get(variable) for header, variable in chosen.get("env_http_headers", {}).items()}
    url = chosen.get("base_url") or chosen.get("openai_base_url") or environ.get("OPENAI_BASE_URL")
    upstream = Upstream(
        url=url or "https://api.openai.com/v1",
        calls=_MODEL_CALLS,
        headers=chosen.get("http_headers", {}) | pick(named, *named),
        query=chosen.get("query_params", {}),
    )
    key = environ.get(chosen.get("env_key", "")) or chosen.get("experimental_bearer_token")
    if chosen.get("requires_openai_auth") and not key:
        key = environ.get("CODEX_API_KEY") or environ.get("OPENAI_API_KEY") or saved.get("OPENAI_API_KEY")
        if dig(saved, "tokens", "refresh_token") and not launch.use_key:
            sign_in = SignIn(
                file=own / "auth.json",
                parse=_access_token,
                renewal=(*launch.argv, "cli", "debug", "models"),
                env=pick(environ, "CODEX_HOME", "CODEX_PATH", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"),
            )
            backend = chosen.get("chatgpt_base_url", "https://chatgpt.com/backend-api").rstrip("/")
            upstream = replace(upstream, url=url or f"{backend}/codex", sign_in=sign_in)
            return replace(launch, upstream=upstream, spare_key=bool(key))
    if key:
        return replace(
            launch, upstream=replace(upstream, headers={**upstream.headers, "authorization": f"Bearer {key}"})
        )
    needs_no_key = "base_url" in chosen and not pick(chosen, "requires_openai_auth", "env_key")
    return replace(launch, upstream=upstream if needs_no_key else None)


def _placeholder_sign_in(tokens: dict[str, Any], placeholder: str) -> dict[str, Any]:
    """Make an auth.json that names the account and its plan, and proves nothing: the ID token loses its signature."""
    unsigned = str(tokens.get("id_token")).rpartition(".")[0] + ".none"
    placeholders = {"id_token": unsigned, "access_token": placeholder, "refresh_token": placeholder}
    return {"tokens": pick(tokens, "account_id") | placeholders, "last_refresh": datetime.now(UTC).isoformat()}


def _access_token(saved: dict[str, Any]) -> AccessToken:
    token = str(dig(saved, "tokens", "access_token") or "")
    with suppress(ValueError, LookupError, TypeError):
        claims = json_object(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return AccessToken.of(token, claims["exp"] * 1000)
    with suppress(ValueError):
        renewed_at = datetime.fromisoformat(str(saved.get("last_refresh")))
        return AccessToken.of(token, (renewed_at + _RENEWED_AFTER).timestamp() * 1000)
    return AccessToken.of(token, None)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
