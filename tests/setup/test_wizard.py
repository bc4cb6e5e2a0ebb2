import json
import re
import subprocess

import pytest

from foundry_gh.config.policy import read_policy
from tests.harness.agent import until
from tests.setup.terminal import CTRL_C, Terminal
from tests.telegram.standin import MARIA, STRANGER

PACKAGE = json.dumps({"scripts": {"test": "vitest", "lint": "eslint ."}})


@pytest.fixture
def newcomer(foundry, github, machine, agent, telegram):
    """No token, no repo and no agent; OpenClaw, npm and systemd. Gives each question with its answer."""
    for name in ("GH_TOKEN", "KNOWN_PROJECTS", "CODEX_COMMAND"):
        del foundry.env[name]
    foundry.env["ENABLED_BACKENDS"] = "codex"
    (foundry.user_home / ".openclaw").mkdir()
    machine.program("systemctl")
    codex = machine.bin / "codex-acp"
    install = f"printf '#!/bin/sh\\nexec %s\\n' '{agent.command('codex')}' > {codex}; chmod +x {codex}"
    machine.program(
        "npm", f'if [ "$1" = prefix ]; then echo {machine.bin}; elif [ "$2" = --global ]; then {install}; fi'
    )
    return {
        "GitHub token": github.token,
        "Repos to add": "1",
        "adds AGENTS.md and .foundry.yml to acme/shop?": "",
        "Install codex with npm?": "",
        "Report to Telegram": "y",
        "The bot's token": telegram.token,
        "Waiting...": None,
        "Is that you?": "y",
        "Review acme/shop in GitHub Actions": "n",
        "OpenClaw use Foundry?": "y",
        "Keep Foundry running with": "",
        "for unattended runs?": "",
    }


def go_through(terminal, answers, telegram):
    for question, answer in answers.items():
        terminal.wait_for(question)
        if answer is None:
            telegram.say("/start")
        else:
            terminal.type(f"{answer}\n")


def test_a_newcomer_answers_the_wizard_and_reaches_a_merged_pr(
    foundry, github, repo, newcomer, machine, telegram, agent
):
    repo.commit({"package.json": PACKAGE, "package-lock.json": "{}"})
    terminal = Terminal(foundry, "setup")
    go_through(terminal, newcomer, telegram)
    assert terminal.finish() == 0, terminal.screen

    assert github.token not in terminal.screen and telegram.token not in terminal.screen
    assert (foundry.home / "config.local.env").stat().st_mode & 0o777 == 0o600
    assert github.account.labels == [("acme/shop", "foundry")]
    (guide,) = repo.pulls
    assert "- Test: `npm run test`" in repo.file("AGENTS.md", guide.head)
    assert read_policy(repo.file(".foundry.yml", guide.head), ()).verify == ("npm run lint", "npm run test")
    assert "npm install --global @agentclientprotocol/codex-acp" in machine.calls
    assert not agent.prompts(), "checking an agent costs nothing"
    assert telegram.sent("Foundry will report here.")
    assert "name: foundry" in (foundry.user_home / ".openclaw/skills/foundry/SKILL.md").read_text()
    assert "systemctl --user restart foundry.service" in machine.calls

    foundry.env = {name: foundry.env[name] for name in ("PATH", "HOME", "FOUNDRY_HOME")}
    assert foundry.json("config")["TG_ALLOWED_USERS"]["value"] == str(MARIA["id"])
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    pr.check("test")
    foundry("check")
    foundry("merge", "shop")
    assert pr.state == "MERGED"


def test_ctrl_c_at_any_prompt_leaves_nothing_half_written(foundry, github, repo, newcomer, telegram):
    def files():
        found = [*foundry.home.glob("config*"), *foundry.home.glob("tmp*"), *foundry.user_home.rglob("*")]
        return {path: path.read_bytes() for path in found if not path.is_dir()}

    questions = list(newcomer)
    for number, question in enumerate(questions):
        saved = foundry.json("config")
        settled = {
            "GitHub token": saved["GH_TOKEN"]["value"],
            "Install codex with npm?": (foundry.folder / "bin/codex-acp").exists(),
            **dict.fromkeys(questions[4:8], saved["TG_CHAT_ID"]["value"]),
            "OpenClaw use Foundry?": list(foundry.user_home.rglob("SKILL.md")),
        }
        terminal = Terminal(foundry, "setup")
        go_through(terminal, {key: newcomer[key] for key in questions[:number] if not settled.get(key)}, telegram)
        terminal.wait_for(question)
        before = files()
        terminal.type(CTRL_C)
        assert terminal.finish() == 130, terminal.screen
        assert files() == before
        after = foundry.json("config")
        assert bool(after["TG_BOT_TOKEN"]["value"]) == bool(after["TG_CHAT_ID"]["value"])
        if after["KNOWN_PROJECTS"]["value"]:
            newcomer["Repos to add"] = ""

    assert after["KNOWN_PROJECTS"]["value"] == "acme/shop"
    assert len(repo.pulls) == len(github.account.labels) == len(telegram.messages) == 1
    assert not list(foundry.user_home.rglob("foundry.service"))


@pytest.mark.parametrize("projects", ['"$OWNER/shop"  # the shop', "(\r\n  $OWNER/shop  # the shop\r\n)"])
def test_running_it_again_keeps_the_users_edits_and_comments(
    foundry, github, repo, machine, telegram, local_file, projects
):
    repo.commit({"CLAUDE.md": "Prices are in cents."})
    github.add_repo("acme/docs", {"AGENTS.md": "Be brief."})
    del foundry.env["KNOWN_PROJECTS"]
    foundry.env |= {"TG_BOT_TOKEN": telegram.token, "ENABLED_BACKENDS": "codex"}
    mine = f'\ufeff# Mine.\r\nOWNER=acme\r\nKNOWN_PROJECTS={projects}\r\nexport TG_CHAT_ID="5"  # old\r\nMAX_RETRIES=2'
    local_file.write_bytes(mine.encode())
    flags = ["--yes", "--repo", "acme/docs", f"--telegram-chat={telegram.chat}", "--telegram-user=7", "--run", "none"]

    foundry("setup", *flags)
    once = local_file.read_bytes().decode()
    assert once.startswith(mine.replace('"5"', str(telegram.chat)) + "\r\n")
    assert foundry.json("config")["KNOWN_PROJECTS"]["value"] == "acme/shop,acme/docs"
    foundry("setup", *flags)
    assert local_file.read_bytes().decode() == once
    assert not repo.pulls, "each has a guide, and no command to propose"


def test_a_script_is_told_what_failed_and_the_other_steps_are_still_done(foundry, github, repo, machine, telegram):
    assert "--yes" in foundry("setup", code=1).err
    github.account.scopes = "gist"
    assert "lacks the repo scope" in foundry("setup", "--yes", code=1).out

    github.account.scopes = "repo, workflow"
    del foundry.env["KNOWN_PROJECTS"]
    foundry.env |= {"TG_BOT_TOKEN": telegram.token, "ENABLED_BACKENDS": "codex"}
    telegram.say("/start", user=STRANGER)
    flags = "--yes --repo acme/typo --repo acme/shop --no-agents-md --telegram --ci --run none"
    result = foundry("setup", *flags.split(), code=1)
    assert "Not finished: acme/typo and Telegram" in result.err
    settings = foundry.json("config")
    assert (settings["KNOWN_PROJECTS"]["value"], settings["TG_ALLOWED_USERS"]["value"]) == ("acme/shop", "")
    assert ".github/workflows/codex-review.yml" in repo.pulls[0].changed_files
    assert "add the secret OPENAI_API_KEY" in result.out


@pytest.mark.parametrize("together", [True, False])
def test_several_repos_get_the_label_in_one_write_or_else_one_by_one(foundry, github, machine, together):
    names = [github.add_repo(f"acme/{name}", {"README.md": ""}).name for name in ("a", "b", "c")]
    github.account.labels.append(("acme/b", "foundry"))
    foundry.env |= {"KNOWN_PROJECTS": ",".join([*names, "acme/gone"]), "ENABLED_BACKENDS": "codex"}
    if not together:
        github.fail("mutation", 403)
    out = foundry("setup", "--yes", "--no-agents-md", "--run", "none", code=1).out

    assert re.findall(r"(\S+) is watched", out) == names and "no repo acme/gone" in out
    assert sorted(github.account.labels) == [(name, "foundry") for name in names]
    assert sum(request.writes for request in github.requests) == (1 if together else 3)


def test_the_cron_lines_take_an_issue_with_only_crons_own_environment(foundry, ci_repo, machine, agent):
    home = foundry.folder / "100% 'mine'"
    machine.program("codex-acp", f"exec {agent.command('codex')}")
    del foundry.env["CODEX_COMMAND"]
    foundry.env |= {"FOUNDRY_HOME": str(home), "ENABLED_BACKENDS": "codex"}
    lines = re.findall(r"^(?:[\d*/]+ ){5}(.*)", foundry("setup", "--yes", "--no-agents-md").out, re.MULTILINE)
    issue = ci_repo.open_issue("Add tax")

    assert len(lines) == 2
    for line in lines:
        assert not re.search(r"(?<!\\)%", line), "cron ends a command at a bare %"
        bare = {"PATH": "/usr/bin:/bin", "HOME": str(foundry.user_home)}
        subprocess.run(["/bin/sh", "-c", line.replace(r"\%", "%")], env=bare, cwd=foundry.user_home, check=True)
    until(lambda: issue.pulls and foundry.status().state == "reviewing")
