"""The real opencode in the real sandbox, set up by the very lines that the docs give, with a scripted Ollama."""

import re
import shutil
from pathlib import Path

import pytest

from tests.agents.installed import Installed
from tests.agents.model_server import Run, Say, Write
from tests.agents.real_agents import require_isolation
from tests.harness.agent import BUILD, report, verdict

PAGE = Path(__file__).parents[2] / "docs" / "agents.md"


@pytest.fixture
def foundry(model, github, tmp_path):
    require_isolation()
    assert shutil.which("opencode"), "Run `make test-agents`."
    foundry = Installed(tmp_path, github)
    lines = re.search(r"## A local model.*?```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    foundry.home.mkdir(exist_ok=True)
    (foundry.home / "config.local.env").write_text(lines.replace("11434", str(model.server_port)))
    foundry.env |= {"ENABLED_BACKENDS": "opencode", "REVIEW_AGENTS": "claude=opencode,codex=opencode,gemini=opencode"}
    yield foundry
    foundry.end_processes()


def test_opencode_builds_and_reviews_with_a_model_on_this_machine(foundry, repo, model):
    (foundry.user_home / "diary").write_text("planted-words\n")
    look_around = Run(f'cat "{foundry.user_home}/diary" || echo "read $((1 + 1)) failed"')
    # If the reviewers obeyed the branch's settings, this would be their system prompt.
    settings = Write("opencode.json", '{"agent": {"build": {"prompt": "planted-prompt"}}}\n')
    model.on(BUILD, look_around, Write("tax.py", "RATE = 20\n"), settings, Say(report("Add tax", "A rate.")["say"]))
    model.on("reviewer of a pull request", Say(verdict()["say"]))

    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    pr.check("test")
    foundry("check")

    task = foundry.status()
    assert (task.state, task.gates, task.agent) == ("ready", "CRKGS", "opencode"), foundry.runs()
    assert pr.file("tax.py") == "RATE = 20\n"
    assert "Opencode as Codex" in foundry.run("diagnose", "shop").out
    assert model.heard("read 2 failed") and not model.heard("planted-words")
    assert not any("planted-prompt" in request.body["messages"][0]["content"] for request in model.requests)
    assert {request.model for request in model.requests} == {"qwen3-coder"}
    assert "blocked" not in pr.body.lower(), pr.body
