"""Claude Code, through claude-agent-acp."""

import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from foundry_gh.agents.relay import Upstream
from foundry_gh.agents.sign_in import AccessToken, SignIn
from foundry_gh.agents.state import StateFile, dig, json_object, user_text
from foundry_gh.agents.vendors import EFFORT, Launch, is_on, pick, unsupported
from foundry_gh.config.environment import user_home
from foundry_gh.core.settings import Settings

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_VARIABLES = (
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "CLAUDE_CODE_EXECUTABLE",
)
_MODEL_CALLS = r"POST /v1/messages(/count_tokens)?|GET /v1/models"
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
_PLAN = {"subscriptionType": "CLAUDE_CODE_SUBSCRIPTION_TYPE", "rateLimitTier": "CLAUDE_CODE_RATE_LIMIT_TIER"}
_TOOLS_THAT_NEED_A_PERSON = ["AskUserQuestion", "EnterPlanMode", "EnterWorktree"]
_TOOLS_THAT_EDIT = ["Edit", "NotebookEdit", "Write"]


def adapt(launch: Launch, settings: Settings, cwd: Path, state_dir: Path) -> Launch:
    moved = settings.environ.get("CLAUDE_CONFIG_DIR", "")
    own = Path(moved or user_home(settings.environ) / ".claude")
    preferences = json_object(user_text(own / "settings.json"))
    account = json_object(user_text(Path(moved or user_home(settings.environ)) / ".claude.json"))
    given = {"ANTHROPIC_API_KEY": account.get("primaryApiKey"), **(dig(preferences, "env") or {}), **settings.environ}
    env = pick(given, *_VARIABLES) | {
        "CLAUDE_CONFIG_DIR": str(state_dir / "claude"),
        # The usual ten retries are three minutes of silence.
        "CLAUDE_CODE_MAX_RETRIES": "4",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_EFFORT_LEVEL": EFFORT,
        "DISABLE_AUTOUPDATER": "1",
    }
    if model := launch.model or given.get("ANTHROPIC_MODEL") or preferences.get("model"):
        env["ANTHROPIC_MODEL"] = model
    StateFile(state_dir, "claude/settings.json").write("{}")

    keys = pick(given, *_KEYS)
    upstream = _upstream(given)
    saved = dig(json_object(user_text(own / ".credentials.json")), "claudeAiOauth")
    token = given.get("CLAUDE_CODE_OAUTH_TOKEN")
    in_keychain = sys.platform == "darwin" and "oauthAccount" in account and "primaryApiKey" not in account
    subscribed = not launch.use_key and bool(token or dig(saved, "refreshToken") or in_keychain)
    if subscribed and token:
        env["CLAUDE_CODE_OAUTH_TOKEN"] = launch.placeholder
        launch = replace(launch, upstream=_signed(upstream, {"ANTHROPIC_AUTH_TOKEN": token}))
    elif subscribed and dig(saved, "refreshToken"):
        env["CLAUDE_CODE_OAUTH_TOKEN"] = launch.placeholder
        # The plan decides the default model.
        env |= {variable: saved[key] for key, variable in _PLAN.items() if saved.get(key)}
        sign_in = SignIn(
            file=own / ".credentials.json",
            parse=_access_token,
            renewal=(*launch.argv, "--cli", "auth", "status"),
            env=pick(settings.environ, "CLAUDE_CONFIG_DIR") | pick(env, "CLAUDE_CODE_EXECUTABLE"),
        )
        launch = replace(launch, upstream=replace(upstream, sign_in=sign_in))
    elif subscribed:
        # This names the user's own Keychain entry, which can be reached only with SANDBOX=off.
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = moved
        env |= {} if settings.sandbox else pick(given, "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS")
    elif keys:
        env |= dict.fromkeys(keys, launch.placeholder)
        launch = replace(launch, upstream=_signed(upstream, keys))
    else:
        launch = replace(launch, unsupported=_unsupported_sign_in(given, preferences) or launch.unsupported)
    if launch.upstream:
        env["ANTHROPIC_BASE_URL"] = launch.relay_url

    options = {
        "settingSources": ["project"],
        # Settings, skills and subagents come from this folder. Instructions and rules come from the checkout.
        "projectConfigRoot": str(launch.guidance),
        "strictMcpConfig": True,
        "settings": {
            "disableAllHooks": True,
            "disableClaudeAiConnectors": True,
            "syncClaudeAiPlugins": False,
            "syncClaudeAiSkills": False,
            "pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": "claude-md-and-agents-md"}}},
        },
        # A skill's `allowed-tools` would otherwise skip the question that keeps a reviewer from writing.
        "managedSettings": {"allowManagedPermissionRulesOnly": True},
        # Otherwise `@path` in a prompt pastes in that file, wherever it is.
        "verbatimPrompts": True,
        "disallowedTools": _TOOLS_THAT_NEED_A_PERSON + (_TOOLS_THAT_EDIT if launch.read_only else []),
    }
    return replace(
        launch,
        env={name: str(value) for name, value in env.items()},
        model_at_launch=True,
        loads=("AGENTS.md", "CLAUDE.md"),
        spare_key=subscribed and bool(keys),
        # The mode that never asks is refused to root.
        mode="default" if launch.read_only else "acceptEdits",
        session_meta={"claudeCode": {"options": options}},
    )


def _upstream(given: dict[str, Any]) -> Upstream:
    lines = (line.partition(":") for line in str(given.get("ANTHROPIC_CUSTOM_HEADERS", "")).splitlines())
    return Upstream(
        url=given.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com",
        calls=_MODEL_CALLS,
        headers={name.strip().lower(): value for name, colon, value in lines if colon},
    )


def _signed(upstream: Upstream, keys: dict[str, Any]) -> Upstream:
    headers = {}
    if key := keys.get("ANTHROPIC_API_KEY"):
        headers["x-api-key"] = key
    if token := keys.get("ANTHROPIC_AUTH_TOKEN"):
        headers["authorization"] = f"Bearer {token}"
    return replace(upstream, headers={**headers, **upstream.headers})


def _access_token(saved: dict[str, Any]) -> AccessToken:
    return AccessToken.of(dig(saved, "claudeAiOauth", "accessToken"), dig(saved, "claudeAiOauth", "expiresAt"))


def _unsupported_sign_in(given: dict[str, Any], preferences: dict[str, Any]) -> str:
    ways = [cloud for name, cloud in _CLOUDS.items() if is_on(given.get(name))]
    if preferences.get("apiKeyHelper"):
        ways.append("an apiKeyHelper")
    return unsupported("claude", ways[0], "ANTHROPIC_API_KEY") if ways else ""
