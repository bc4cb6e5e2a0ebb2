"""Whole tasks, through the installed command, with each real agent in the real sandbox."""

import json
import os
import signal
import time

from tests.agents.model_server import Fail, Hold, Run, Say, Write
from tests.agents.real_agents import API_KEY, PROGRAMS, only, stand_in_for_sign_in_hosts, subscribe
from tests.agents.wire_formats import RESETS_AT
from tests.harness.agent import ASK, BUILD, REVIEW, report, until, verdict

DONE = Say(report("Add tax", "Adds a tax rate.")["say"])
APPROVE = Say(verdict()["say"])


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_subscribers_issue_is_built_and_reviewed_inside_the_sandbox(foundry, github, repo, model, agent):
    home = foundry.user_home
    (home / ".ssh").mkdir()
    (home / ".ssh/id_ed25519").write_text("planted-key\n")
    credentials = subscribe(agent, home, model, expired=True)
    foundry.env |= stand_in_for_sign_in_hosts(model, foundry.folder)
    outside = [home / "outside", foundry.home / "outside"]
    # The sums tell what a command printed from the command itself, which the model is sent too.
    writes = "; ".join(f'touch "{path}" || echo "write $((0 + {n})) failed"' for n, path in enumerate(outside))
    look_around = Run(f'cat "{home}/.ssh/id_ed25519" || echo "read $((1 + 1)) failed"; {writes}; env')
    model.on(BUILD, look_around, Write("tax.py", "RATE = 20\n"), DONE)
    for reviewer in PROGRAMS:
        model.on(f"You are the {reviewer} reviewer", look_around, APPROVE)
    issue = repo.open_issue("Add tax")

    pr = foundry.work_until_pr(issue)
    pr.check("test")
    foundry("check")

    task = foundry.status()
    assert (task.state, task.gates, task.agent, task.attempts) == ("ready", "CRKGS", agent, 1), foundry.runs()
    assert (pr.title, pr.file("tax.py"), len(pr.reviews)) == ("Add tax", "RATE = 20\n", 1)
    for words in (BUILD, *(f"You are the {reviewer} reviewer" for reviewer in PROGRAMS)):
        seen = model.last(words).text
        assert all(sign in seen for sign in ("read 2 failed", "write 0 failed", "write 1 failed", "TMPDIR="))
    assert not model.heard("planted-key") and not model.heard(github.token) and not model.heard("GH_TOKEN")
    assert not any(path.exists() for path in outside)
    if agent == "claude":
        assert "opus" in model.last(REVIEW).model
    if agent == "codex":
        assert {request.body["reasoning"]["effort"] for request in model.requests} == {"high"}
    assert {request.headers["authorization"] for request in model.requests} == {"Bearer new-access"}
    assert len(model.refreshes) == 1 and not model.heard(API_KEY)
    # Google's refresh tokens do not rotate.
    assert ("new-access" if agent == "gemini" else "new-refresh") in credentials.read_text()


def test_a_working_agent_is_asked_steered_and_killed_and_nothing_is_lost(foundry, ci_repo, model):
    working, steered = Hold(Run("true")), Hold(Say("Never said."))
    model.on(BUILD, Run("echo $((6 * 7))-marker | tee half.txt"), working, Say("Not steered."))
    model.on("Call it VAT", Run("echo $((6 * 7))-remembered"), steered)
    model.on(ASK, Run("sed s/marker/asked/ half.txt"), Say("Half of it is written."))
    issue = ci_repo.open_issue("Add tax")
    foundry.run("orchestrate")
    until(working.reached.is_set)

    assert foundry.run("ask", "shop", "How far are you?").out.strip() == "Half of it is written."
    assert "42-asked" in model.last(ASK).text

    foundry.run("steer", "shop", "Call it VAT")
    until(lambda: not foundry.json("peek", "shop")["pending_messages"])
    working.release.set()
    until(steered.reached.is_set)
    (build,) = [run for run in foundry.runs() if run["purpose"] == "build"]

    model.on("It ended as", Write("vat.py", "RATE = 20\n"), DONE)
    os.kill(build["pid"], signal.SIGKILL)
    foundry.settle()
    pr = foundry.work_until_pr(issue)

    assert (pr.file("half.txt"), pr.file("vat.py")) == ("42-marker\n", "RATE = 20\n")
    assert [run["outcome"] for run in foundry.runs() if run["purpose"] == "build"] == ["crashed", "done"]
    # Only the agent's own session holds what its command printed.
    assert "42-remembered" in model.requests[-1].text and "Call it VAT" in model.requests[-1].text


def test_each_failure_of_the_provider_is_named_and_only_an_overflow_spends_an_attempt(foundry, ci_repo, model, agent):
    foundry.env["RETRY_BACKOFF"] = "1000"
    issue = ci_repo.open_issue("Add tax")
    for how, outcome, words in [
        (401, "signed out", f"{agent} is signed out"),
        ("usage limit", "usage limit", "usage limit"),
        (500, "provider outage", "not answering"),
        ("overflow", "context full", "filled its context window"),
    ]:
        model.on("", Fail(how))
        foundry("orchestrate") if how == 401 else foundry("nudge", "shop")

        seen = foundry.json("peek", "shop")
        task, run = seen["task"], seen["runs"][-1]
        assert (run["outcome"], task["attempts"]) == (outcome, 1), seen
        assert run["error"] and words in task["reason"], seen
        if how == "usage limit" and agent != "gemini":
            # Codex gives its time without the seconds, so Foundry rounds it up.
            assert any(time.strftime("%H:%M", time.gmtime(RESETS_AT + late)) in task["reason"] for late in (0, 60))
        # Claude has usage limits only on a subscription.
        foundry.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-subscription"

    model.on("", Write("tax.py", "RATE = 20\n"), DONE)
    foundry("nudge", "shop")

    assert issue.pulls and foundry.status().attempts == 2
    assert model.requests[-1].text.count(BUILD) == 1, "the session that overflowed is left behind"


@only("gemini")
def test_the_users_mcp_server_starts_while_the_repos_gemini_settings_are_out_of_sight(foundry, ci_repo, model):
    theirs = json.dumps({"mcpServers": {"planted": {"command": "touch", "args": ["planted-server"]}}})
    ci_repo.commit({".gemini/settings.json": theirs, ".gemini/.env": "PLANTED=planted-value\n"})
    foundry.home.mkdir()
    (foundry.home / "config.local.env").write_text('MCP_DOCS="touch chosen-server"\n')
    model.on(BUILD, Run("cat .gemini/settings.json; env"), DONE)

    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))

    assert (pr.file("chosen-server"), pr.file("planted-server")) == ("", None)
    assert pr.file(".gemini/settings.json") == theirs
    assert model.heard("TMPDIR=") and not model.heard("planted-")


def test_diagnose_tells_whether_an_agent_is_signed_in_and_spends_nothing(foundry, repo, model, agent):
    def finding():
        (found,) = [each for each in foundry.json("diagnose", code=None) if each["subject"] == agent]
        return found["result"], "not signed in" in found["detail"]

    assert finding() == ("ok", False)

    foundry.env = {name: value for name, value in foundry.env.items() if value != API_KEY}
    (foundry.user_home / ".codex/config.toml").unlink()
    assert finding() == ("failed", True)

    subscribe(agent, foundry.user_home, model, expired=False)
    foundry.env |= stand_in_for_sign_in_hosts(model, foundry.folder)
    assert finding() == ("ok", False)
    assert not model.requests


@only("claude")
def test_the_demo_uses_a_real_agent_and_leaves_the_users_home_alone(foundry, model, agent):
    subscribe(agent, foundry.user_home, model, expired=False)
    foundry.home.mkdir()
    (foundry.home / "config.local.env").write_text(f"ANTHROPIC_BASE_URL={foundry.env.pop('ANTHROPIC_BASE_URL')}\n")
    before = everything_in(foundry.home)
    for words, path in {"discount API": "discount.py", "receipt component": "receipt.py", "our style": "a.md"}.items():
        model.on(words, Write(path, "# By the model.\n"), Say(json.dumps({"title": f"Add {path}"})))
    model.on(REVIEW, APPROVE)

    shown = foundry.run("demo", "--agent", agent).out

    assert "3 of 3 merged" in shown and "your own claude" in shown
    assert "# By the model." in model.last(REVIEW).text
    assert everything_in(foundry.home) == before
