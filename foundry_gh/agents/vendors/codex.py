"""Codex, through codex-acp."""

import json
import tomllib
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from foundry_gh.agents.state import SignIn, StateFile, dig, json_object, user_text
from foundry_gh.agents.vendors import EFFORT, Launch, pick, unsupported
from foundry_gh.config.environment import user_home
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings

_CARRIED = ("model", "model_provider", "model_context_window", "openai_base_url", "chatgpt_base_url")


def adapt(launch: Launch, settings: Settings, cwd: Path, state_dir: Path) -> Launch:
    own = Path(settings.environ.get("CODEX_HOME") or user_home(settings.environ) / ".codex")
    try:
        preferences = tomllib.loads(user_text(own / "config.toml"))
    except tomllib.TOMLDecodeError as error:
        raise FoundryError(f"{own / 'config.toml'} is not valid TOML: {error}. Mend it, then try again.") from None
    config = pick({"openai_base_url": settings.environ.get("OPENAI_BASE_URL")} | preferences, *_CARRIED)
    mode = "read-only" if launch.read_only else "agent-full-access"
    env = pick(settings.environ, "CODEX_PATH", "CODEX_REFRESH_TOKEN_URL_OVERRIDE")
    env |= {"CODEX_HOME": str(state_dir / "codex"), "INITIAL_AGENT_MODE": mode, "NO_BROWSER": "1"}

    provider = dig(preferences, "model_providers", config.get("model_provider", "")) or {}
    if provider:
        config["model_providers"] = {config["model_provider"]: provider}
        env |= pick(settings.environ, provider.get("env_key", ""), *provider.get("env_http_headers", {}).values())
    tokens = StateFile(state_dir, "codex/auth.json")
    sign_in = SignIn(own / "auth.json", tokens, ("auth_mode", "tokens", "last_refresh"), ("tokens", "refresh_token"))
    needs_openai = not provider or provider.get("requires_openai_auth")
    keys = pick(json_object(user_text(sign_in.own)) | dict(settings.environ), "OPENAI_API_KEY", "CODEX_API_KEY")
    if "bedrock" in config.get("model_provider", ""):
        launch = replace(launch, unsupported=unsupported("codex", "Amazon Bedrock", "OPENAI_API_KEY"))
    if needs_openai and sign_in.exists() and not launch.use_key:
        launch = replace(launch, sign_in=sign_in, spare_key=bool(keys))
    else:
        tokens.remove()
        # Codex would otherwise save the key in auth.json.
        config["cli_auth_credentials_store"] = "ephemeral"
        if needs_openai and keys:
            env |= keys | {"DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"})}

    lines = (f"{key} = {_toml(value)}\n" for key, value in config.items())
    StateFile(state_dir, "codex/config.toml").write("".join(lines))
    # Codex finds skills in a checkout that it does not trust, but no subagents.
    StateFile(state_dir, "codex/agents").link_to(launch.guidance / ".codex/agents")
    env["CODEX_CONFIG"] = json.dumps(
        {
            **({"model": launch.model} if launch.model else {}),
            "model_reasoning_effort": EFFORT,
            # A skill can name MCP servers for Codex to install.
            "features": {"skill_mcp_dependency_install": False},
            # Trusted, Codex would start the branch's MCP servers. Untrusted, it skips AGENTS.md, so the prompt has it.
            "project_doc_max_bytes": 0,
            "projects": {str(path): {"trust_level": "untrusted"} for path in (cwd, cwd.resolve())},
        }
    )
    return replace(launch, env=env, model_at_launch=True, effort=EFFORT, mode=mode)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
