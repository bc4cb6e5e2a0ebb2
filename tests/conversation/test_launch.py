import json
import os
import sys

import pytest

from foundry_gh.core.run import Purpose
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
