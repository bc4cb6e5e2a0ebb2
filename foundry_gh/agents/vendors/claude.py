"""Claude Code, through claude-agent-acp."""

import sys
from pathlib import Path

from msgspec.structs import replace

from foundry_gh.agents.state import SignIn, StateFile, dig, json_object, user_text
from foundry_gh.agents.vendors import Launch, pick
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
        "DISABLE_AUTOUPDATER": "1",
    }
    if model := launch.model or given.get("ANTHROPIC_MODEL") or preferences.get("model"):
        env["ANTHROPIC_MODEL"] = model
    StateFile(state_dir, "claude/settings.json").write("{}")

    # One folder for all runs: Claude takes a lock in it, so that only one of them spends the refresh token.
    tokens = StateFile(settings.home / "sign-in" / "claude", ".credentials.json")
    sign_in = SignIn(own / tokens.path, tokens, ("claudeAiOauth",), ("claudeAiOauth", "refreshToken"))
    if "CLAUDE_CODE_OAUTH_TOKEN" in env:
        pass
    elif sign_in.exists():
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(tokens.root)
        launch = replace(launch, sign_in=sign_in, shared=(tokens.root,))
    elif sys.platform == "darwin" and "oauthAccount" in account and "primaryApiKey" not in account:
        # This names the user's own Keychain entry, which can be reached only with SANDBOX=off.
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = moved
    else:
        tokens.remove()
        env |= pick(given, *_KEYS)

    options = {
        "settingSources": [],
        "strictMcpConfig": True,
        "settings": {"disableAllHooks": True},
        # Otherwise `@path` in a prompt pastes in that file, wherever it is.
        "verbatimPrompts": True,
        "disallowedTools": _TOOLS_THAT_NEED_A_PERSON + (_TOOLS_THAT_EDIT if launch.read_only else []),
    }
    return replace(
        launch,
        env={name: str(value) for name, value in env.items()},
        model_at_launch=True,
        # The mode that never asks is refused to root.
        mode="default" if launch.read_only else "acceptEdits",
        session_meta={"claudeCode": {"options": options}},
    )
