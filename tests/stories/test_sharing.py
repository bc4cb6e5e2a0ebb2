import subprocess

import pytest

from tests.harness.agent import BUILD, FIX, report, until, write
from tests.harness.reviewers import all_report


@pytest.fixture
def checkout(foundry, ci_repo):
    path = foundry.user_home / "my projects/the shop"
    subprocess.run(["git", "clone", "-q", ci_repo.path, path], check=True)
    subprocess.run(["git", "-C", path, "remote", "set-url", "origin", "git@work:acme/shop.git"], check=True)
    (foundry.user_home / ".gitconfig").write_text("[user]\nname = Olga\nemail = olga@example.com\n")
    foundry.env["KNOWN_PROJECTS"] = str(path)
    return path


def add_hook(checkout, script):
    hook = checkout / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def test_every_policy_key_and_a_formatter_hook_apply_and_the_checkout_is_untouched(foundry, ci_repo, agent, checkout):
    policy = [
        "\ufeffBase: develop",
        "setup: test -e .env",
        "verify: [test -e src/a.py, test ! -e docs/a.md]",
        "copy: .env",
        "sparse: src",
        "routing: {gemini: [Tax]}",
        "reviewers: claude",
        "commit: {sign-off: yes, conventional: true}",
    ]
    ci_repo.commit({".foundry.yml": "\r\n".join(policy), "src/a.py": "", "docs/a.md": ""})
    ci_repo.commit({"src/b.py": ""}, branch="develop")
    (checkout / ".env").write_text("MODE=test\n")
    add_hook(checkout, "grep -q Tidy src/tax.py || { echo Tidy > src/tax.py; exit 1; }")
    agent.on(BUILD, write("src/tax.py"), report("Add tax"))

    def users_files():
        return {path: path.read_bytes() for path in foundry.user_home.rglob("*") if path.is_file()}

    before = users_files()
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    (pr,) = ci_repo.pulls
    assert (pr.base, pr.changed_files, pr.file("src/tax.py")) == ("develop", ["src/tax.py"], "Tidy\n")
    message = ci_repo.git("log", "-1", "--format=%B", pr.head).strip()
    assert message == "feat: add tax\n\nSigned-off-by: Olga <olga@example.com>"
    assert [run["agent"] for run in agent.heard()] == ["gemini"]

    all_report(pr, codex=None, gemini=None)
    foundry("merge", "shop")
    foundry("cleanup")
    assert pr.state == "MERGED" and users_files() == before


def test_a_hook_that_always_fails_is_never_skipped_and_the_issue_gets_the_reason(foundry, ci_repo, agent, checkout):
    foundry.env["MAX_RETRIES"] = "1"
    add_hook(checkout, "echo 'No licence header'; exit 1")
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert len(agent.prompts("No licence header")) == 1  # It fails on the base too, so one repair is enough.
    assert "No licence header" in issue.comments[0].body and not ci_repo.tip("foundry/shop-issue-1")


def test_an_unusable_signing_key_stops_the_task_before_any_agent_runs(foundry, ci_repo, agent):
    ci_repo.rules.signed_commits = True
    config = "[commit]\ngpgsign = true\n[gpg]\nformat = ssh\n[user]\nsigningkey = ~/missing\n"
    (foundry.user_home / ".gitconfig").write_text(config)
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert "user.signingkey" in foundry.status().reason and not agent.prompts()


@pytest.mark.parametrize("theirs", ["theirs.py", "tax.py"])
def test_a_commit_pushed_during_a_fix_is_kept_and_the_agent_is_told(foundry, ci_repo, agent, theirs):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, claude="The rate is wrong.")
    agent.on("Someone has pushed", {"say": "Noted."})
    agent.on("## Conflicts", write("tax.py", "Ours and theirs.\n"), report())
    with agent.pausing(FIX, write("tax.py", "Ours.\n")) as arrived:
        foundry.run("check")
        arrived()
        pushed = pr.push({theirs: "Theirs.\n"})
        foundry.run("check")
        until(lambda: agent.prompts("Someone has pushed"))
    foundry.settle()
    assert pushed in ci_repo.git("rev-list", pr.head)
    assert pr.file("tax.py") == ("Ours and theirs.\n" if theirs == "tax.py" else "Ours.\n")


def test_history_rewritten_during_a_fix_waits_for_a_person_and_loses_nothing(foundry, ci_repo, agent):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, claude="The rate is wrong.")
    with agent.pausing(FIX, write("tax.py")) as arrived:
        foundry.run("check")
        arrived()
        rewritten = pr.push({"theirs.py": "Theirs.\n"}, onto=ci_repo.tip("trunk"))
    foundry.settle()
    assert pr.head == rewritten and "rewritten" in foundry.status().reason

    agent.on(FIX, report())
    foundry("respawn", "shop")
    assert pr.changed_files == ["tax.py", "theirs.py"]


def test_a_repo_on_an_enterprise_server_is_followed_through_a_rename(foundry, github, ci_repo, agent):
    foundry.env["GITHUB_API_URL"] = f"{github.url}/api/v3"
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    ci_repo.rename("acme/store")
    all_report(pr, claude="The rate is wrong.")
    foundry("orchestrate")
    all_report(pr)
    foundry("merge", pr.url)
    assert (foundry.status().repo, pr.state, len(agent.prompts())) == ("acme/store", "MERGED", 2)


def test_fifteen_issues_at_once_each_get_one_pr_while_another_repo_is_broken(foundry, github, ci_repo, agent):
    foundry.env |= {
        "KNOWN_PROJECTS": "acme/missing,acme/broken,acme/shop",
        "MAX_OPEN_PRS": "15",
        "RETRY_BACKOFF": "999",
    }
    broken = github.add_repo("acme/broken", {"README.md": ""})
    stuck = broken.open_issue("Add tax")
    (broken.path / "HEAD").unlink()
    issues = [ci_repo.open_issue(f"Task {number}") for number in range(15)]
    assert "acme/missing" in foundry("orchestrate", code=None).err
    assert [[pr.changed_files for pr in issue.pulls] for issue in issues] == [
        [[f"shop-issue-{issue.number}.py"]] for issue in issues
    ]
    assert len(agent.prompts()) == 15 and not stuck.pulls


def test_a_repo_whose_pushes_hang_holds_up_no_other(foundry, github, ci_repo, tmp_path):
    foundry.env["KNOWN_PROJECTS"] = "acme/slow,acme/shop"
    slow = github.add_repo("acme/slow", {".foundry.yml": "reviewers: claude\n"})
    (hook := slow.path / "hooks/pre-receive").parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/pushing\nuntil test -e {tmp_path}/go; do sleep 0.1; done\n")
    hook.chmod(0o755)
    waiting = slow.open_issue("Add tax")
    foundry.run("orchestrate")
    until((tmp_path / "pushing").exists)

    issue, command = ci_repo.open_issue("Add tax"), foundry.start("orchestrate")
    until(lambda: issue.pulls)
    assert not waiting.pulls
    (tmp_path / "go").touch()
    assert command.wait().code == 0
    foundry.settle()
    assert waiting.pulls
