import json
import os
import sys

import pytest

from foundry_gh.core.run import Outcome, Purpose
from tests.conversation.desk import Desk

KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY", "gemini": "GEMINI_API_KEY"}


def installed(folder, agent):
    desk = Desk(folder, agent)
    desk.environ = {f"{agent.upper()}_COMMAND": sys.executable, **{key: f"{key}-value" for key in KEYS.values()}}
    return desk


def save_tokens(path, token, at):
    """By renaming, as agents do."""
    draft = path.with_name("draft")
    draft.write_text(json.dumps({"tokens": {"refresh_token": token}, "OPENAI_API_KEY": f"key-beside-{token}"}))
    os.utime(draft, (at, at))
    draft.replace(path)


@pytest.fixture
def codex(tmp_path):
    desk = installed(tmp_path, "codex")
    save_tokens(desk.put(desk.home / ".codex/auth.json", ""), "first", at=1)
    return desk


@pytest.mark.parametrize("agent", KEYS)
def test_an_agent_gets_its_own_vendors_key_and_no_other(tmp_path, agent):
    assert installed(tmp_path, agent).plan().env.keys() & set(KEYS.values()) == {KEYS[agent]}


def test_a_review_uses_the_review_model_unless_one_was_chosen(tmp_path):
    desk = installed(tmp_path, "claude")
    desk.environ["CLAUDE_MODEL"] = "sonnet"

    assert desk.plan().model == "sonnet"
    assert desk.plan(purpose=Purpose.REVIEW).model == "opus"
    assert desk.plan("haiku", Purpose.REVIEW).model == "haiku"


def test_a_subscriber_is_never_billed_for_a_key(codex):
    assert "OPENAI_API_KEY" not in codex.plan().env
    assert "key-beside" not in (codex.state / "codex/auth.json").read_text()


@pytest.mark.parametrize(
    ("outcome", "expires", "needed"),
    [
        (Outcome.SIGNED_OUT, 4e12, True),
        (Outcome.OUTAGE, 1e12, True),
        (Outcome.OUTAGE, 4e12, False),
        (Outcome.USAGE_LIMIT, 1e12, False),
        (Outcome.DONE, 1e12, False),
    ],
)
def test_a_key_takes_over_only_from_a_sign_in_that_failed(tmp_path, outcome, expires, needed):
    desk = installed(tmp_path, "claude")
    tokens = {"claudeAiOauth": {"refreshToken": "old", "expiresAt": expires}}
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


def test_a_refreshed_token_reaches_the_user_and_other_runs(codex):
    runs = [codex.plan(), codex.plan(state=codex.folder / "other")]
    os.utime(codex.folder / "other/codex/auth.json", (2, 2))
    save_tokens(codex.state / "codex/auth.json", "second", at=3)

    for run in runs:
        run.sign_in.sync()

    own = json.loads((codex.home / ".codex/auth.json").read_text())
    assert own == {"tokens": {"refresh_token": "second"}, "OPENAI_API_KEY": "key-beside-first"}
    assert "second" in (codex.folder / "other/codex/auth.json").read_text()


def test_a_half_written_copy_never_signs_the_user_out(codex):
    launch = codex.plan()
    (codex.state / "codex/auth.json").write_text('{"tokens": {"refre')

    launch.sign_in.sync()
    codex.plan()

    assert "first" in (codex.home / ".codex/auth.json").read_text()
    assert "first" in (codex.state / "codex/auth.json").read_text()


@pytest.mark.parametrize("link", ["codex", "codex/config.toml", "codex/auth.json"])
def test_links_left_in_the_state_folder_are_not_followed(codex, link):
    elsewhere = codex.folder / "elsewhere"
    save_tokens(codex.put(elsewhere / "codex/auth.json", ""), "foreign", at=5)
    codex.put(elsewhere / "codex/config.toml", "precious")
    (codex.state / link).parent.mkdir(parents=True)
    (codex.state / link).symlink_to(elsewhere / link)

    codex.plan()

    assert (elsewhere / "codex/config.toml").read_text() == "precious"
    assert "foreign" in (elsewhere / "codex/auth.json").read_text()
    assert "foreign" not in (codex.home / ".codex/auth.json").read_text()
