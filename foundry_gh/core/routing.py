"""Which agent a spec goes to."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import AgentModel, Settings
from foundry_gh.core.text import listed

KEYWORDS: Mapping[str, tuple[str, ...]] = {
    "claude": ("frontend", "react", "component", "css", "ui"),
    "codex": ("api", "backend", "database", "migration"),
    "gemini": ("design", "theme", "token", "style"),
}
TITLE_WEIGHT = 3

# Chinese, Japanese and Korean put no space after a borrowed word such as API.
_LETTER = r"[^\W\u2e80-\ud7ff]"
_OVERRIDE = re.compile(r"^[ \t]*agent:[ \t]*([a-z][\w-]*(?::\w[\w./:\[\]-]*)?)[ \t]*$", re.IGNORECASE | re.MULTILINE)


class Route(Struct, frozen=True):
    agent_model: AgentModel
    why: str
    pinned: bool = False


def require_an_agent(settings: Settings, usable: Sequence[str]) -> None:
    if not usable:
        programs = listed(settings.agents[name].command[0] for name in settings.enabled_backends)
        raise FoundryError(
            f"No agent is installed: PATH has none of {programs}. Install one, for example with "
            "`npm install -g @agentclientprotocol/claude-agent-acp`."
        )


def named_route(text: str, settings: Settings, usable: Sequence[str]) -> Route:
    agent_model = AgentModel.parse(text)
    if agent_model.agent not in settings.enabled_backends:
        raise FoundryError(
            f"{agent_model.agent!r} is not an enabled agent. Choose one of {', '.join(settings.enabled_backends)}, "
            f"or add it to ENABLED_BACKENDS in {settings.local_file}."
        )
    if agent_model.agent not in usable:
        raise FoundryError(
            f"{agent_model.agent} is not installed: PATH has no {settings.agents[agent_model.agent].command[0]}. "
            f"Install it, or set {agent_model.agent.upper()}_COMMAND in {settings.local_file}."
        )
    return Route(agent_model, "you named it", pinned=True)


def route(
    title: str,
    spec: str,
    labels: Sequence[str],
    keywords: Mapping[str, tuple[str, ...]],
    settings: Settings,
    usable: Sequence[str],
) -> Route:
    require_an_agent(settings, usable)
    asked = [AgentModel.parse(text) for text in _OVERRIDE.findall("\n".join([*labels, spec]))]
    for agent_model in asked:
        if agent_model.agent in usable:
            return Route(agent_model, f"the issue asks for {agent_model}", pinned=True)
    passed_over = "".join(f"; {c.agent} was asked for but is not usable" for c in asked if c.agent in settings.agents)

    default = settings.default_model if settings.default_model.agent in usable else AgentModel(usable[0])
    text = f"{title} {spec}".casefold()  # Most keywords are not in it, and a plan asks for each task.
    scores = {
        agent: {word: weight for word in words if word.casefold() in text and (weight := _weight(word, title, spec))}
        for agent, words in {**KEYWORDS, **keywords}.items()
        if agent in usable
    }
    best = max(scores, key=lambda agent: (sum(scores[agent].values()), agent == default.agent), default=None)
    if best and scores[best]:
        agent_model = default if best == default.agent else AgentModel(best)
        return Route(agent_model, f"the spec mentions {listed(scores[best])}{passed_over}")
    which = "the default" if default == settings.default_model else "the first usable agent"
    return Route(default, f"no keyword matched, so it is {which}{passed_over}")


def _weight(word: str, title: str, spec: str) -> int:
    whole_word = re.compile(rf"(?<!{_LETTER}){re.escape(word)}(?!{_LETTER})", re.IGNORECASE)
    return TITLE_WEIGHT if whole_word.search(title) else 1 if whole_word.search(spec) else 0
