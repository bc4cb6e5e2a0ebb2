"""Claude Code, through claude-agent-acp."""

import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from foundry_gh.agents.state import SignIn, StateFile, dig, json_object, user_text
from foundry_gh.agents.vendors import EFFORT, Launch, is_on, pick, unsupported
from foundry_gh.config.environment import user_home
from foundry_gh.core.settings import Settings

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_VARIABLES = (
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "CLAUDE_CODE_EXECUTABLE",
    "CLAUDE_CODE_OAUTH_TOKEN",
)
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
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

    # One folder for all runs: Claude takes a lock in it, so that only one of them spends the refresh token.
    tokens = StateFile(settings.home / "sign-in" / "claude", ".credentials.json")
    section = "claudeAiOauth"
    sign_in = SignIn(own / tokens.path, tokens, (section,), (section, "refreshToken"), (section, "expiresAt"))
    keys = pick(given, *_KEYS)
    if launch.use_key:
        env.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
        env |= keys
    elif "CLAUDE_CODE_OAUTH_TOKEN" in env:
        pass
    elif sign_in.exists():
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(tokens.root)
        launch = replace(launch, sign_in=sign_in, shared=(tokens.root,))
    elif sys.platform == "darwin" and "oauthAccount" in account and "primaryApiKey" not in account:
        # This names the user's own Keychain entry, which can be reached only with SANDBOX=off.
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = moved
    else:
        tokens.remove()
        env |= keys
        if not keys:
            launch = replace(launch, unsupported=_unsupported_sign_in(given, preferences) or launch.unsupported)

    options = {
        "settingSources": ["project"],
        # Settings, skills and subagents come from this folder. Instructions and rules come from the checkout.
        "projectConfigRoot": str(launch.guidance),
        "strictMcpConfig": True,
        "settings": {
            "disableAllHooks": True,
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
        spare_key=not keys.keys() <= env.keys(),
        # The mode that never asks is refused to root.
        mode="default" if launch.read_only else "acceptEdits",
        session_meta={"claudeCode": {"options": options}},
    )


def _unsupported_sign_in(given: dict[str, Any], preferences: dict[str, Any]) -> str:
    ways = [cloud for name, cloud in _CLOUDS.items() if is_on(given.get(name))]
    if preferences.get("apiKeyHelper"):
        ways.append("an apiKeyHelper")
    return unsupported("claude", ways[0], "ANTHROPIC_API_KEY") if ways else ""
