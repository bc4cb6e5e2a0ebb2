"""Gemini CLI, with --acp."""

import json
import os
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from foundry_gh.agents.relay import Upstream
from foundry_gh.agents.sign_in import AccessToken, SignIn
from foundry_gh.agents.state import StateFile, json_object, user_text
from foundry_gh.agents.vendors import Launch, is_on, pick, unsupported
from foundry_gh.config.environment import user_home
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings

_VARIABLES = ("GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_PROJECT")
_MODEL_CALLS = r"POST /v1\w*/([\w-]+/)*models/\w[\w.@-]*:(generateContent|streamGenerateContent|countTokens)"
# Before its first call Gemini asks for the licence, and for what the company's administrator allows.
_CODE_ASSIST_CALLS = (
    r"POST /v1internal:(generateContent|streamGenerateContent|countTokens"
    r"|loadCodeAssist|fetchAdminControls|listExperiments|retrieveUserQuota)"
)
_BY_KEY = ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com")
_BY_VERTEX_KEY = ("GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL", "https://aiplatform.googleapis.com")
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
    signed_in = json_object(user_text(own / "oauth_creds.json")).get("refresh_token")
    if method == _SUBSCRIPTION and signed_in and not launch.use_key:
        url = given.get("CODE_ASSIST_ENDPOINT") or "https://cloudcode-pa.googleapis.com"
        upstream = Upstream(url=url, calls=_CODE_ASSIST_CALLS, sign_in=_sign_in(launch, own, given))
        launch = replace(launch, upstream=upstream, spare_key=bool(given.get("GEMINI_API_KEY")))
        env |= {"CODE_ASSIST_ENDPOINT": launch.relay_url, "GOOGLE_CLOUD_ACCESS_TOKEN": launch.placeholder}
        env["GOOGLE_GENAI_USE_GCA"] = "true"
    else:
        method = "gemini-api-key" if method == _SUBSCRIPTION else method
        key, base_url, usual_url = _BY_VERTEX_KEY if method == _VERTEX else _BY_KEY
        if given.get(key):
            if method == _VERTEX and (region := given.get("GOOGLE_CLOUD_LOCATION")) in ("us", "eu"):
                usual_url = f"https://aiplatform.{region}.rep.googleapis.com"
            url = given.get(base_url) or usual_url
            upstream = Upstream(url=url, calls=_MODEL_CALLS, headers={"x-goog-api-key": given[key]})
            launch = replace(launch, upstream=upstream)
            env |= {key: launch.placeholder, base_url: launch.relay_url}
        elif given.get("GOOGLE_APPLICATION_CREDENTIALS") and not settings.sandbox:
            env |= pick(given, "GOOGLE_APPLICATION_CREDENTIALS", base_url)
        elif method == _VERTEX:
            way = "Vertex AI through gcloud or a service account"
            launch = replace(launch, unsupported=unsupported("gemini", way, "GOOGLE_API_KEY"))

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
    argv = launch.argv + ("--extensions", "none") + (("-m", launch.model) if launch.model else ())
    return _with_trust(replace(launch, argv=argv, env=env, model_at_launch=True), settings, cwd / ".gemini")


def _sign_in(launch: Launch, own: Path, given: dict[str, str]) -> SignIn:
    return SignIn(
        file=own / "oauth_creds.json",
        parse=lambda saved: AccessToken.of(saved.get("access_token"), saved.get("expiry_date")),
        # Gemini signs in before it lists them, and starts none.
        renewal=(*(word for word in launch.argv if word != "--acp"), "--list-extensions"),
        env=pick(given, "GEMINI_CLI_HOME", "CODE_ASSIST_ENDPOINT", *_VARIABLES)
        | {"GOOGLE_GENAI_USE_GCA": "true", "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "1"},
    )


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
