"""`spawn` and `status`, and what a person is told when something is amiss."""

import os
import signal
import subprocess
import sys

import pytest

from foundry_gh import __version__
from foundry_gh.cli.common import who
from tests.harness.agent import BUILD, until
from tests.harness.reviewers import all_report


@pytest.fixture
def checkout(foundry, ci_repo):
    folder = foundry.user_home / "my shop"
    subprocess.run(["git", "clone", "-q", ci_repo.path, folder], check=True)
    return folder


def test_a_spec_is_an_issue_a_file_or_a_sentence(foundry, ci_repo, agent, checkout):
    issues = [ci_repo.open_issue(f"Chore {n}", f"Detail {n}.", labelled_by="") for n in range(4)]
    (foundry.user_home / "here.md").write_bytes("\ufeff# From here\r\n\r\nDetail here.\r\n".encode())
    (checkout / "there.md").write_text("From there")
    ci_repo.commit({"specs/pushed.md": "From the remote"})
    foundry.env["MAX_CONCURRENT"] = "0"

    def spawn(repo, *arguments):
        task = foundry.json("spawn", repo, *arguments)
        return task["id"], task["issue"], task["title"]

    assert spawn("acme/shop", "1") == ("shop-issue-1", 1, "Chore 0")
    assert spawn("shop", issues[1].url) == ("shop-issue-2", 2, "Chore 1")
    assert spawn(checkout, "Finish issue #3 today") == ("shop-issue-3", 3, "Finish issue #3 today")
    assert spawn(checkout, "here.md", "--issue-number", "4") == ("shop-issue-4", 4, "From here")
    assert spawn(checkout, "there.md") == ("shop-there", None, "From there")
    assert spawn("acme/shop", "specs/pushed.md")[2] == "From the remote"
    assert spawn("acme/shop", "Update README.md", "claude:haiku") == ("shop-update-readme-md", None, "Update README.md")
    assert "no file specs/" in foundry("spawn", "acme/shop", "specs/", code=1).err

    foundry.env["MAX_CONCURRENT"] = "2"
    foundry("check")
    assert "# From here\n\nDetail here.\n" in agent.prompts("Detail 3.")[0]
    assert [(entry["agent"], entry["model"]) for entry in agent.heard("Update README.md")] == [("claude", "haiku")]
    assert [len(issue.pulls) for issue in issues] == [1] * 4 and len(ci_repo.pulls) == 7


def test_a_repo_is_named_by_any_folder_of_its_checkout_or_any_of_its_addresses(foundry, ci_repo, checkout):
    checkout = checkout.rename(checkout.with_name("work"))
    (checkout / "acme/shop").mkdir(parents=True)
    (checkout / "top.md").write_text("A new theme")

    def agent_for(spec, repo, cwd=None):
        advice = foundry.json("recommend", spec, "--repo", repo, cwd=cwd)
        assert advice["repo"] == "acme/shop"
        return advice["agent"]

    assert agent_for("top.md", "work/acme") == agent_for("top.md", ".", checkout / "acme") == "gemini"
    for address in ("git@github.com:acme/shop.git", "github.com/Acme/Shop/", "https://github.com/acme/shop/issues?q=x"):
        assert agent_for("購入/販売のUIを追加する", address) == "claude"


def test_ctrl_c_ends_the_wait_and_says_that_the_task_goes_on(foundry, ci_repo):
    foundry.env["MAX_CONCURRENT"] = "0"
    waiting = foundry.start("spawn", "acme/shop", "Café menü 🛒", "--wait")
    until(waiting.printed)
    os.kill(waiting.pid, signal.SIGINT)
    result = waiting.wait()
    assert result.code == 130 and "foundry kill shop-cafe-menu" in result.err

    latin = foundry.env | {"PYTHONIOENCODING": "latin-1"}
    ci_repo.open_issue("Café 🛒")
    assert b"Caf\xe9 ?" in subprocess.check_output([sys.executable, "-m", "foundry_gh", "scan"], env=latin)


def test_spawn_wait_shows_progress_until_the_task_is_ready_or_needs_a_person(foundry, ci_repo, agent):
    foundry.env |= {"POLL_SECONDS": "0.2", "MAX_RETRIES": "1"}
    waiting = foundry.start("spawn", "acme/shop", "Add tax", "--wait")
    until(lambda: "pr opened" in waiting.printed())
    all_report(ci_repo.pulls[0])
    result = waiting.wait()
    assert result.code == 0 and "shop-add-tax is ready" in result.out

    agent.on(BUILD, {"crash": 1})
    assert "needs you" in foundry("spawn", "acme/shop", "Add shipping", "--wait", code=6).out


def test_status_fits_80_columns_and_needs_no_network(foundry, github, ci_repo):
    ci_repo.rename("acme/a-repo-with-a-rather-long-name")
    foundry("spawn", "acme/shop", "Internationalise the extraordinarily complicated [bold]checkout")
    github.fail()
    del foundry.env["GH_TOKEN"]

    lines = foundry("status").out.splitlines()
    assert lines[0].split() == ["TASK", "STATE", "AGENT", "CRKGS", "PR", "AGE"]
    assert "C is CI, R is Claude's review" in " ".join(lines)
    assert max(map(len, lines)) <= 80 and foundry.status().id in lines
    assert any(line.split()[:4] == ["reviewing", "codex", "....S", "#1"] for line in lines)


def test_a_task_is_named_by_id_prefix_branch_number_or_url(foundry, ci_repo):
    issue = ci_repo.open_issue("Add tax")
    pr = foundry.work_until_pr(issue)
    for name in ("shop-issue-1", "shop-i", pr.branch, "ACME/shop#1", "acme/shop#2", issue.url, f"{pr.url}/files"):
        assert foundry.json("check", name, "--dry-run")[0]["id"] == "shop-issue-1"


@pytest.mark.parametrize(
    ("settings", "arguments", "code", "words"),
    [
        ({"GH_TOKEN": ""}, ["orchestrate"], 1, "set GH_TOKEN"),
        ({"GH_TOKEN": "wrong"}, ["scan"], 1, "does not accept the token"),
        ({"GITHUB_API_URL": "http://127.0.0.1:1"}, ["scan"], 3, "Cannot reach GitHub"),
        ({"ENABLED_BACKENDS": "codex", "CODEX_COMMAND": "nothing"}, ["spawn", "acme/shop", "Do it"], 1, "npm install"),
        ({"KNOWN_PROJECTS": ""}, ["orchestrate"], 1, "set KNOWN_PROJECTS"),
        ({"MAX_CONCURRENT": "many"}, ["status"], 1, "MAX_CONCURRENT is 'many'"),
        ({}, ["orchestrate", "acme/nothing"], 1, "no repo acme/nothing"),
        ({}, ["scan", "/no/such/folder"], 1, "neither a folder"),
        ({}, ["spawn", "~nobody9/shop", "Do it"], 1, "neither a folder"),
        ({}, ["spawn", "acme/shop", "claude"], 1, "no file claude"),
        ({}, ["merge", "nothing"], 5, "No task matches"),
        ({}, ["spawn", "acme/shop", "specs/missing.md"], 1, "no file specs/missing.md"),
        ({}, ["spawn", "acme/shop", "missing.md"], 1, "no file missing.md"),
        ({}, ["spawn", "acme/shop", "7"], 1, "no issue #7"),
        ({}, ["spawn", "acme/shop", "  "], 1, "is empty"),
        ({}, ["spawn", "acme/shop", "Do it", "cursor"], 1, "not an enabled agent"),
    ],
)
def test_a_mistake_gets_one_line_with_its_fix(foundry, repo, settings, arguments, code, words):
    foundry.env |= settings
    (line,) = foundry(*arguments, code=code).err.splitlines()
    assert words in line


def test_the_same_work_is_not_spawned_twice(foundry, repo):
    foundry.env["MAX_CONCURRENT"] = "0"
    repo.open_issue("Add tax")
    for spec in ("1", "Add shipping"):
        foundry("spawn", "acme/shop", spec)
        assert "already" in foundry("spawn", "acme/shop", spec, code=4).err
    foundry("orchestrate")
    assert len(foundry.json("status")) == 2


def test_the_version_is_shown(foundry):
    assert foundry("--version").out == f"foundry {__version__}\n"


def test_a_user_without_a_name_is_known_by_their_id(monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 987654)
    assert who() == "user 987654"
