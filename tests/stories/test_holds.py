import shutil
import sys

import pytest

from tests.harness.agent import BUILD, PROGRAM, report, write

CHECKS_FAILED = "The repo's own checks failed."


@pytest.mark.parametrize(
    ("step", "why"),
    [
        (write(".github/workflows/ci.yml"), "it changes .github/workflows/ci.yml"),
        (write("billing/rates.py"), "it changes billing/rates.py"),
        (write("keys.py", f'TOKEN = "ghp_{"aB3dE6gH9jK2" * 3}"\n'), "a secret at keys.py"),
        ({"run": "head -c 11000000 /dev/zero > big.bin"}, "larger than 10 MB"),
    ],
)
def test_a_risky_commit_is_not_pushed_until_that_commit_is_approved(foundry, ci_repo, agent, step, why):
    ci_repo.commit({".foundry.yml": "protected: [billing/]\n"})
    agent.on(BUILD, step, report())
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    task = foundry.status()
    assert task.state == "attention" and why in task.reason and not ci_repo.tip(task.branch)
    shown = foundry("diagnose", "shop").out
    assert "diff --git" in shown and "aB3dE6gH9jK2" not in shown and "Next: foundry approve shop-issue-1" in shown

    assert foundry("approve", "shop", "--sha", "0" * 7, code=None).code
    foundry("approve", "shop", "--sha", task.reason[:7])
    assert issue.pulls[0].head.startswith(task.reason[:7])

    agent.on("Again.", write(".foundry.yml", "base: trunk\n"), report())
    foundry("steer", "shop", "Again.")
    assert "it changes .foundry.yml" in foundry.status().reason


def test_a_secret_that_the_agent_is_told_to_remove_is_in_no_pushed_commit(foundry, github, ci_repo, agent):
    agent.on(BUILD, write("tax.py"), write("keys.py", github.token), report())
    agent.on("Remove the key.", {"delete": "keys.py"}, report())
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    foundry("steer", "shop", "Remove the key.")
    assert issue.pulls[0].changed_files == ["tax.py"] and github.token not in ci_repo.git("log", "-p", "--all")


def test_a_broken_policy_names_its_line_and_work_goes_on_once_it_is_mended(foundry, ci_repo, agent):
    ci_repo.commit({".foundry.yml": "base: trunk\nverfy: make\n"})
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert "line 2" in foundry.status().reason and not agent.prompts()
    ci_repo.commit({".foundry.yml": "verify: test -e app.py\n"})
    foundry.work_until_pr(issue)


def test_with_no_working_sandbox_no_agent_starts_and_no_attempt_is_spent(foundry, ci_repo, agent, tmp_path):
    (broken := tmp_path / "bin/bwrap").parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n")
    broken.chmod(0o755)
    if sys.platform != "linux":
        pytest.skip("only Linux finds its sandbox on PATH")
    foundry.env |= {"SANDBOX": "on", "PATH": f"{broken.parent}:{foundry.env['PATH']}"}
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    task = foundry.status()
    assert task.state == "attention" and "SANDBOX=off" in task.reason and not agent.prompts()

    foundry.env["SANDBOX"] = "off"
    foundry("nudge", "shop")
    assert issue.pulls and foundry.status().attempts == 1


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not on PATH")
def test_in_the_sandbox_the_agent_its_checks_and_its_hooks_work_but_see_no_key(foundry, ci_repo, agent):
    key = foundry.user_home / ".ssh/id_ed25519"
    key.parent.mkdir()
    key.write_text("PLANTED")
    look = 'cat ~/.ssh/id_ed25519 >> seen.txt; echo "$0" >> seen.txt; touch ~/escaped; true'
    hook = '"$(git rev-parse --git-dir)/hooks/pre-commit"'
    policy = f"setup: install -m 755 look {hook}\nverify:\n  - sh ./look\n  - test -e tax.py\n"
    ci_repo.commit({"look": look, ".foundry.yml": policy})
    readable = [agent.folder, PROGRAM, sys.prefix, sys.base_prefix]
    foundry.env |= {"SANDBOX": "on", "SANDBOX_READ": ",".join(map(str, readable))}
    agent.on(BUILD, {"run": look}, report())
    agent.on(CHECKS_FAILED, write("tax.py"), report())
    agent.script.write_text(agent.script.read_text().replace('"journal"', '"no journal"'))

    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    seen = pr.file("seen.txt")
    assert "./look" in seen and "pre-commit" in seen and "PLANTED" not in seen
    assert pr.file("tax.py") and not (foundry.user_home / "escaped").exists()
