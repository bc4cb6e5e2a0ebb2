import json
import sys

import pytest

from foundry_gh.core.run import Outcome, Purpose
from tests.conversation.desk import Desk

KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY", "gemini": "GEMINI_API_KEY"}


def installed(folder, agent):
    desk = Desk(folder, agent)
    desk.environ = {f"{agent.upper()}_COMMAND": sys.executable, **{key: f"{key}-value" for key in KEYS.values()}}
    return desk


@pytest.fixture
def codex(tmp_path):
    desk = installed(tmp_path, "codex")
    desk.put(desk.home / ".codex/auth.json", json.dumps({"tokens": {"refresh_token": "r"}, "OPENAI_API_KEY": "saved"}))
    return desk


@pytest.mark.parametrize("agent", KEYS)
def test_an_agent_gets_a_placeholder_and_its_own_vendors_key_stays_with_the_relay(tmp_path, agent):
    launch = installed(tmp_path, agent).plan()

    assert {key: launch.env[key] for key in KEYS.values() if key in launch.env} == {KEYS[agent]: launch.placeholder}
    assert [value.removeprefix("Bearer ") for value in launch.upstream.headers.values()] == [f"{KEYS[agent]}-value"]


def test_a_review_uses_the_review_model_unless_one_was_chosen(tmp_path):
    desk = installed(tmp_path, "claude")
    desk.environ["CLAUDE_MODEL"] = "sonnet"

    assert desk.plan().model == "sonnet"
    assert desk.plan(purpose=Purpose.REVIEW).model == "opus"
    assert desk.plan("haiku", Purpose.REVIEW).model == "haiku"


def test_only_a_subscriptions_cost_is_notional(tmp_path, codex):
    claude = installed(tmp_path, "claude")
    assert codex.plan().subscribed and not claude.plan().subscribed
    claude.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "token"
    assert claude.plan().subscribed


def test_a_subscriber_is_never_billed_for_a_key(codex):
    launch = codex.plan()

    assert launch.upstream.sign_in and not launch.upstream.headers and "OPENAI_API_KEY" not in launch.env
    assert "saved" not in (codex.state / "codex/auth.json").read_text()


@pytest.mark.parametrize(
    ("outcome", "needed"),
    [(Outcome.SIGNED_OUT, True), (Outcome.OUTAGE, False), (Outcome.USAGE_LIMIT, False), (Outcome.DONE, False)],
)
def test_a_key_takes_over_only_from_a_sign_in_that_failed(tmp_path, outcome, needed):
    desk = installed(tmp_path, "claude")
    tokens = {"claudeAiOauth": {"refreshToken": "old"}}
    desk.put(desk.home / ".claude/.credentials.json", json.dumps(tokens))

    assert desk.plan().needs_spare_key(outcome) == needed
    del desk.environ["ANTHROPIC_API_KEY"]
    assert not desk.plan().needs_spare_key(outcome)


@pytest.mark.parametrize(
    ("agent", "variables", "named"),
    [
        ("claude", {"CLAUDE_CODE_USE_VERTEX": "true"}, "Vertex AI"),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "0"}, ""),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, "Vertex AI"),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_API_KEY": "key"}, ""),
        ("codex", {"all_proxy": "socks5h://127.0.0.1:1080"}, "all_proxy names a SOCKS proxy"),
        ("codex", {"all_proxy": "socks5h://127.0.0.1:1080", "https_proxy": "http://127.0.0.1:3128"}, ""),
    ],
)
def test_what_cannot_work_is_named(tmp_path, agent, variables, named):
    desk = Desk(tmp_path, agent)
    desk.environ = {f"{agent.upper()}_COMMAND": sys.executable, **variables}

    unsupported = desk.plan().unsupported

    assert named in unsupported and bool(named) == bool(unsupported)


def test_tokens_that_an_earlier_release_left_for_another_agent_are_removed(tmp_path):
    desk = installed(tmp_path, "claude")
    left = [desk.put(desk.state / name, "token") for name in ("codex/auth.json", "gemini/.gemini/oauth_creds.json")]

    desk.plan()

    assert not any(file.exists() for file in left)


@pytest.mark.parametrize("link", ["codex", "codex/config.toml", "codex/auth.json"])
def test_links_left_in_the_state_folder_are_not_followed(codex, link):
    elsewhere = codex.folder / "elsewhere"
    codex.put(elsewhere / "codex/auth.json", "foreign")
    codex.put(elsewhere / "codex/config.toml", "precious")
    (codex.state / link).parent.mkdir(parents=True)
    (codex.state / link).symlink_to(elsewhere / link)

    codex.plan()

    assert (elsewhere / "codex/config.toml").read_text() == "precious"
    assert "foreign" in (elsewhere / "codex/auth.json").read_text()
    assert "foreign" not in (codex.home / ".codex/auth.json").read_text()
