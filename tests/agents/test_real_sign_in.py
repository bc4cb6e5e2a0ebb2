"""Sign-ins that do not work, with each real agent."""

import re
import shlex
import subprocess

import pytest

from foundry_gh.agents.catalog import sign_in_hint
from foundry_gh.core.run import Outcome
from tests.agents.model_server import Write
from tests.agents.real_agents import API_KEY, only, stand_in_for_sign_in_hosts, subscribe
from tests.agents.test_real_tasks import DONE
from tests.harness.agent import BUILD


@pytest.mark.parametrize("how", ["refused", "unreachable"])
def test_a_stale_sign_in_gives_way_to_the_key_in_the_same_run(foundry, ci_repo, model, agent, how):
    subscribe(agent, foundry.user_home, model, expired=True)
    model.fresh_tokens = None
    foundry.env |= stand_in_for_sign_in_hosts(model, foundry.folder)
    if how == "unreachable":
        model.tls = None
    model.on(BUILD, Write("tax.py", "RATE = 20\n"), DONE)

    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))

    assert pr.file("tax.py") == "RATE = 20\n"
    assert [run["outcome"] for run in foundry.runs()] == ["done"] and foundry.status().attempts == 1
    assert API_KEY in str(model.last(BUILD).headers)
    assert "uses its API key" in foundry.run("logs", "shop").out


def diagnosis(foundry, agent):
    (found,) = [each for each in foundry.json("diagnose", code=None) if each["subject"] == agent]
    return found["result"], found["detail"]


@only("gemini")
def test_diagnose_says_that_the_key_takes_over(foundry, repo, model, agent):
    subscribe(agent, foundry.user_home, model, expired=True)
    model.fresh_tokens = None
    foundry.env |= stand_in_for_sign_in_hosts(model, foundry.folder)

    assert diagnosis(foundry, agent) == ("warning", "Its sign-in does not work, so its API key is billed.")


@only("claude")
def test_diagnose_names_a_cloud_sign_in_as_unsupported(foundry, repo, agent):
    del foundry.env["ANTHROPIC_API_KEY"]
    foundry.env["CLAUDE_CODE_USE_BEDROCK"] = "1"

    result, detail = diagnosis(foundry, agent)

    assert result == "failed" and "Amazon Bedrock, which Foundry does not support" in detail


def test_a_socks_proxy_is_named_when_the_agent_cannot_get_through(desk, model):
    desk.basics["HTTPS_PROXY"] = model.url.replace("http:", "socks5:")
    model.server_close()

    turn = desk.say("Add a dark theme", stall_timeout=20)

    assert turn.outcome == Outcome.BLOCKED and "HTTPS_PROXY names a SOCKS proxy" in turn.error, turn


@only("claude", "codex")
def test_the_commands_in_a_hint_come_with_the_agents_own_package(desk, agent):
    for command in re.findall(r"`(.+?)`", sign_in_hint(agent)):
        program, _, *words = argv = shlex.split(command)
        done = subprocess.run([*argv, "--help"], env=desk.basics, capture_output=True, text=True, timeout=60)
        assert program.endswith("-acp") and f"Usage: {agent} {' '.join(words)}" in done.stdout, done
