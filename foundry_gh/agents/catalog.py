"""Which agents this machine has, and how a person signs in to each."""

import shutil

from foundry_gh.core.settings import Settings

_SIGN_IN = {
    "claude": "Run `claude-agent-acp --cli auth login`, or set CLAUDE_CODE_OAUTH_TOKEN (from "
    "`claude-agent-acp --cli setup-token`; the way on macOS) or ANTHROPIC_API_KEY in config.local.env.",
    "codex": "Run `codex-acp cli login`, or set OPENAI_API_KEY in config.local.env.",
    "gemini": "Set GEMINI_API_KEY in config.local.env, from https://aistudio.google.com/apikey.",
}


def find_program(settings: Settings, name: str) -> str | None:
    agent = settings.agents.get(name)
    return shutil.which(agent.command[0], path=settings.environ.get("PATH")) if agent and agent.command else None


def installed_agents(settings: Settings) -> tuple[str, ...]:
    return tuple(name for name in settings.enabled_backends if find_program(settings, name))


def sign_in_hint(name: str) -> str:
    return _SIGN_IN.get(name, f"Sign in to {name} with its own command, or name its key's variable in AGENT_ENV.")
