import pytest
from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.routing import Route, named_route, route
from foundry_gh.core.settings import AgentModel, AgentSettings
from tests.rules import builder

ALL = ("claude", "codex", "gemini")
SETTINGS = replace(
    builder.SETTINGS,
    default_model=AgentModel("codex", "big"),
    enabled_backends=ALL,
    agents={name: AgentSettings(name, (f"{name}-acp", "--flag")) for name in ALL},
)
WORDS = {
    "claude": "frontend react component css ui",
    "codex:big": "api backend database migration",
    "gemini": "design theme token style",
}
DEFAULT = "no keyword matched, so it is the default"


def routed(title="", spec="", labels=(), keywords=(), usable=ALL):
    return route(title, spec, labels, dict(keywords), SETTINGS, usable)


@pytest.mark.parametrize(("agent", "word"), [(agent, word) for agent in WORDS for word in WORDS[agent].split()])
def test_a_keyword_chooses_its_agent(agent, word):
    assert routed(spec=f"The {word.upper()}.") == Route(AgentModel.parse(agent), f"the spec mentions {word}")


@pytest.mark.parametrize(
    ("given", "agent", "why"),
    [
        ({"spec": "build rapid uis"}, "codex:big", DEFAULT),
        ({"spec": "修复UI问题"}, "claude", "the spec mentions ui"),
        ({"spec": "css api theme"}, "codex:big", "the spec mentions api"),
        ({"spec": "css ui api"}, "claude", "the spec mentions css and ui"),
        ({"title": "css", "spec": "api backend"}, "claude", "the spec mentions css"),
        ({"title": "css", "spec": "api backend database"}, "codex:big", "the spec mentions api, backend and database"),
        ({"spec": "css c++", "keywords": {"claude": ("C++",)}}, "claude", "the spec mentions C++"),
        (
            {"spec": "api", "usable": ["gemini", "claude"]},
            "gemini",
            "no keyword matched, so it is the first usable agent",
        ),
        ({"usable": ["other"]}, "other", "no keyword matched, so it is the first usable agent"),
        ({"spec": "agent: smith\nAsk agent: claude"}, "codex:big", DEFAULT),
        (
            {"spec": "agent: claude\nagent: gemini", "usable": ["codex"]},
            "codex:big",
            f"{DEFAULT}; claude was asked for but is not usable; gemini was asked for but is not usable",
        ),
    ],
)
def test_whole_words_are_weighed_and_a_tie_goes_to_the_default(given, agent, why):
    assert routed(**given) == Route(AgentModel.parse(agent), why, pinned=False)


@pytest.mark.parametrize(
    ("labels", "spec", "agent"),
    [([], "api\n Agent: Claude:opus[1m] \nMore", "claude:opus[1m]"), (["agent:gemini"], "agent: claude", "gemini")],
)
def test_an_agent_that_the_issue_asks_for_is_pinned(labels, spec, agent):
    assert routed(spec=spec, labels=labels) == Route(AgentModel.parse(agent), f"the issue asks for {agent}", True)


def test_a_named_agent_is_pinned():
    assert named_route("claude:opus", SETTINGS, ALL) == Route(AgentModel("claude", "opus"), "you named it", True)


@pytest.mark.parametrize(
    ("name", "told"),
    [
        (
            "smith",
            "'smith' is not an enabled agent. Choose one of claude, codex, gemini, or add it to ENABLED_BACKENDS",
        ),
        ("claude", "claude is not installed: PATH has no claude-acp. Install it, or set CLAUDE_COMMAND"),
    ],
)
def test_a_named_agent_must_be_enabled_and_installed(name, told):
    with pytest.raises(FoundryError) as error:
        named_route(name, SETTINGS, ["codex"])
    assert str(error.value) == f"{told} in {SETTINGS.local_file}."


def test_with_no_agent_the_error_says_how_to_get_one():
    with pytest.raises(FoundryError) as error:
        routed(usable=[])
    assert str(error.value) == (
        "No agent is installed: PATH has none of claude-acp, codex-acp and gemini-acp. Install one, for example with "
        "`npm install -g @agentclientprotocol/claude-agent-acp`."
    )
