from pathlib import Path

import pytest
from msgspec.structs import replace

from foundry_gh.core.settings import AgentModel, ReviewMode
from tests.rules.builder import SETTINGS


@pytest.mark.parametrize(
    ("text", "parsed", "written"),
    [
        (" Claude ", AgentModel("claude"), "claude"),
        ("codex:", AgentModel("codex"), "codex"),
        ("codex:Big:2", AgentModel("codex", "Big:2"), "codex:Big:2"),
    ],
)
def test_an_agent_is_read_in_any_case_and_its_model_as_given(text, parsed, written):
    assert (AgentModel.parse(text), str(parsed)) == (parsed, written)


@pytest.mark.parametrize(
    ("own", "openclaws", "chat", "token", "listens"),
    [
        ("a", "", 1, "a", True),
        ("a", "b", 1, "a", True),
        ("a", "", None, "a", False),
        ("", "b", 1, "b", False),
        ("b", "b", 1, "b", False),
    ],
)
def test_foundry_listens_only_to_a_bot_of_its_own(own, openclaws, chat, token, listens):
    settings = replace(SETTINGS, tg_bot_token=own, openclaw_tg_bot_token=openclaws, tg_chat_id=chat)
    assert (settings.tg_token, settings.tg_listens) == (token, listens)


def test_everything_is_kept_under_the_home():
    settings = replace(SETTINGS, home=Path("home"))
    assert settings.local_file == Path("home/config.local.env")
    assert settings.clone_dir("shop") == Path("home/repos/shop.git")
    assert settings.cache_dir("shop") == Path("home/downloads/shop")
    assert settings.task_home("shop-1") == Path("home/homes/shop-1")
    assert settings.worktree_dir("shop-1") == Path("home/worktrees/shop-1")
    assert settings.agent_state_dir("shop-1") == Path("home/agent-state/shop-1")
    assert settings.run_dir(3) == Path("home/runs/3")


def test_review_modes_are_spelled_as_in_the_settings_file():
    assert list(ReviewMode) == ["auto", "ci", "local"]
