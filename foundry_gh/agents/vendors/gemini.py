"""Gemini CLI, with --acp."""

import json
import os
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from foundry_gh.agents.state import SignIn, StateFile, user_text
from foundry_gh.agents.vendors import Launch, is_on, pick, unsupported
from foundry_gh.config.environment import user_home
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import Outcome
from foundry_gh.core.settings import Settings

_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS")
_VARIABLES = (
    "CODE_ASSIST_ENDPOINT",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
)
_TOKENS = ("access_token", "refresh_token", "id_token", "expiry_date", "scope", "token_type")
_SUBSCRIPTION = "oauth-personal"
_VERTEX = "vertex-ai"
_INSTRUCTIONS = ("GEMINI.md", "AGENTS.md", "CLAUDE.md")


def adapt(launch: Launch, settings: Settings, cwd: Path, state_dir: Path) -> Launch:
    own = Path(settings.environ.get("GEMINI_CLI_HOME") or user_home(settings.environ)) / ".gemini"
    saved = re.findall(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']+)""", user_text(own / ".env"), re.MULTILINE)
    given = dict(saved) | dict(settings.environ)
    env = pick(given, *_VARIABLES)
    env |= {"GEMINI_CLI_HOME": str(state_dir / "gemini"), "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "1"}

    # Searched for, not parsed: the file may hold comments.
    chosen = re.search(r'^(?:(?!//).)*"selectedType"\s*:\s*"([\w-]+)"', user_text(own / "settings.json"), re.MULTILINE)
    usual = _VERTEX if is_on(given.get("GOOGLE_GENAI_USE_VERTEXAI")) else _SUBSCRIPTION
    method = chosen[1] if chosen else usual
    tokens = StateFile(state_dir, "gemini/.gemini/oauth_creds.json")
    sign_in = SignIn(own / "oauth_creds.json", tokens, _TOKENS, ("refresh_token",), ("expiry_date",))
    if method == _SUBSCRIPTION and sign_in.exists() and not launch.use_key:
        # Gemini renews its token before it answers, so silence means that it could not.
        launch = replace(launch, sign_in=sign_in, silent_start=Outcome.SIGNED_OUT)
        launch = replace(launch, spare_key=bool(given.get("GEMINI_API_KEY")))
    else:
        tokens.remove()
        env |= pick(given, *_KEYS)
        method = "gemini-api-key" if method == _SUBSCRIPTION else method
    if method == _VERTEX and not pick(env, "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"):
        launch = replace(launch, unsupported=unsupported("gemini", "Vertex AI through gcloud", "GOOGLE_API_KEY"))

    config = {
        "security": {"auth": {"selectedType": method}, "folderTrust": {"enabled": True}},
        "context": {"fileName": _INSTRUCTIONS},
        "advanced": {"ignoreLocalEnv": True},
        "hooksConfig": {"enabled": False},
        "general": {"enableAutoUpdate": False, "maxAttempts": 3},
        "privacy": {"usageStatisticsEnabled": False},
    }
    StateFile(state_dir, "gemini/.gemini/settings.json").write(json.dumps(config))
    for folder in (".gemini/agents", ".gemini/skills", ".agents/skills"):
        # As the user's own, these need neither trust nor a person to acknowledge each subagent.
        StateFile(state_dir, f"gemini/{folder}").link_to(launch.guidance / folder)
    argv = launch.argv + (("-m", launch.model) if launch.model else ())
    return _with_trust(replace(launch, argv=argv, env=env, model_at_launch=True), settings, cwd / ".gemini")


def _with_trust(launch: Launch, settings: Settings, folder: Path) -> Launch:
    """Have Gemini trust the checkout, unless it would then obey the settings in `folder`.

    Without trust it reads no instructions and starts no MCP server.
    """
    trusting = replace(launch, argv=(*launch.argv, "--skip-trust"), loads=_INSTRUCTIONS)
    obeyed = [name for name in ("settings.json", ".env") if os.path.lexists(folder / name)]
    if not obeyed:
        return trusting
    # Seatbelt cannot make a folder look empty, and a link may lead to one that has to stay in view.
    if settings.sandbox and sys.platform == "linux" and not folder.is_symlink():
        return replace(trusting, hidden=(folder,))
    if launch.mcp_servers:
        raise FoundryError(
            f"Gemini cannot use MCP servers without also obeying this repo's .gemini/{obeyed[0]}. "
            f"Choose another agent, or remove the MCP_ lines from {settings.local_file}."
        )
    return launch
