import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SIGNED_OUT = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"sessionId": "1", "state": "unauthenticated"}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def findings(foundry, result, code):
    found = foundry.json("diagnose", code=code)
    return "\n".join(f"{each['subject']}: {each['detail']}" for each in found if each["result"] == result)


def test_a_sound_installation_passes_without_a_prompt_a_message_or_a_write(foundry, github, repo, agent, telegram):
    foundry.env |= telegram.settings
    repo.rules.required_checks = ["test"]
    passed = findings(foundry, "ok", code=0)
    assert all(f"{name}: " in passed for name in ("registry", "disk", "token", "claude", "codex", "gemini", "telegram"))
    assert "trunk requires the check test" in passed
    assert not (agent.prompts() or telegram.messages or any(request.writes for request in github.requests))


def test_a_budget_that_knows_no_price_is_named(foundry, repo):
    foundry.env |= {"MAX_TASK_USD": "5", "CODEX_MODEL": "home-made", "GEMINI_MODEL": "gemini-2.5-pro"}
    warnings = findings(foundry, "warning", code=0)
    assert "codex:home-made has no known price" in warnings and "GEMINI_PRICE" not in warnings


def test_every_fault_is_named_with_its_fix_in_one_run(foundry, github, ci_repo, telegram):
    ci_repo.rules.signed_commits, ci_repo.secrets = True, ["ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
    github.add_repo("acme/theirs", {"a": "b"}).people["owner"] = "read"
    (foundry.folder / "signed_out.py").write_text(SIGNED_OUT)
    telegram.kicked = True
    foundry.env |= telegram.settings | {
        "KNOWN_PROJECTS": "acme/shop,acme/theirs",
        "MIN_FREE_GB": "999999999",
        "CLAUDE_COMMAND": f"{sys.executable} {foundry.folder}/signed_out.py",
        "CODEX_COMMAND": "false",
        "GEMINI_COMMAND": "not-installed",
    }
    result = foundry("diagnose", code=1)
    for words in (
        "foundry cleanup",
        "lacks the secret OPENAI_API_KEY",
        "git config --global commit.gpgsign true",
        "cannot push to acme/theirs",
        "claude-agent-acp --cli auth login",
        "Check CODEX_COMMAND",
        "npm install -g @google/gemini-cli",
        "failed   telegram",
        "Nothing is watching GitHub",
    ):
        assert words in result.out
    assert telegram.token not in result.out

    foundry.env["GH_TOKEN"] = "wrong"
    assert "token: GitHub does not accept the token" in findings(foundry, "failed", code=1)
    for file in foundry.home.glob("registry.db*"):
        file.write_text("This is no database. " * 99)
    assert "Move that file away" in findings(foundry, "failed", code=1)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_an_agent_is_checked_as_it_will_run_inside_the_sandbox(foundry, repo, agent):
    foundry.env |= {"SANDBOX": "on", "ENABLED_BACKENDS": "codex,claude"}
    script = foundry.user_home / "start-claude"
    script.write_text(f"exec {agent.command('claude')}")
    foundry.env |= {"CLAUDE_COMMAND": f"sh -c '. {script}'"}
    shown = foundry("diagnose", code=1).out
    assert "codex: It starts in the sandbox" in shown
    assert "failed   claude" in shown and "SANDBOX_READ" in shown


def test_config_shows_where_each_value_came_from_and_no_secret(foundry, github, local_file):
    local_file.write_text(
        "MAX_RETRIES=2\nOPENAI_API_KEY=hunter2\nHTTPS_PROXY=http://me:hunter2@localhost:1\n"
        "AGENT_ENV=DATABASE\nDATABASE=hunter2\nNOTIFY_URLS=slack://hunter2\n"
    )
    shown = foundry.json("config")
    assert shown["MAX_RETRIES"] == {"value": "2", "from": f"{local_file}, line 1"}
    assert shown["MAX_CONCURRENT"] == {"value": "4", "from": "default"}
    assert shown["GH_TOKEN"] == {"value": "***", "from": "environment"}
    printed = foundry("config").out + str(shown)
    assert "hunter2" not in printed and github.token not in printed


def test_the_shell_completes_task_ids_and_status_says_when_the_last_pass_was(foundry, ci_repo):
    assert "Nothing is watching GitHub" in foundry("status").out
    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    asking = {"_FOUNDRY_COMPLETE": "complete_bash", "COMP_WORDS": "foundry steer sh", "COMP_CWORD": "2"}
    program = Path(sys.executable).with_name("foundry")
    assert subprocess.check_output([program], env=foundry.env | asking, text=True).split() == ["shop-issue-1"]
    assert "The last pass was" in foundry("status").out


def test_update_explains_itself_when_the_script_did_not_install_this_copy(foundry):
    assert "not installed by install.sh" in foundry("update", code=1).err
