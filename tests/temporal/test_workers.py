import os
import random
import re
import shutil
import signal
import subprocess
import time
from urllib.request import urlopen

import pytest

from tests.harness.agent import ASK, BUILD, FIX, report, until, write
from tests.harness.app import become_the_app
from tests.standin.app import APP_ID, BOT


def eventually(condition):
    """For conditions that cost a command to look at."""
    return until(lambda: condition() or time.sleep(0.3), 120)


def saved_work(foundry, run):
    """The files of the work that has come home from a live run."""
    for clone in foundry.home.glob("repos/*.git"):
        command = ["git", "--git-dir", clone, "ls-tree", "--name-only", f"refs/foundry/runs/{run}"]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()
    return []


def test_twelve_issues_give_twelve_prs_though_a_worker_dies_and_the_controller_restarts(
    foundry, fleet, ci_repo, agent, tmp_path
):
    foundry.env["WORKER_TIMEOUT"] = "10"
    fleet.add("mac", "cloud", "spare", slots=2)
    eventually(lambda: len(foundry.json("workers")) == 3)
    assert [(w["name"], w["agents"]) for w in foundry.json("workers")] == [
        (name, ["codex"]) for name in ("cloud", "mac", "spare")
    ]
    first = ci_repo.open_issue("The long one")
    with agent.pausing([BUILD, "The long one"], write("half.py")):
        foundry.run("orchestrate")
        eventually(lambda: "half.py" in saved_work(foundry, 1))
        victim = foundry.status(first).host
        assert f"codex@{victim}" in foundry.run("status").out

        go = tmp_path / "go"
        agent.on([BUILD, "Change number"], {"wait_for": str(go)}, write("change.py"), report())
        issues = [first, *(ci_repo.open_issue(f"Change number {number}") for number in range(11))]
        foundry.run("orchestrate")
        eventually(lambda: len(agent.heard(BUILD)) == 6 and all(w["tasks"] for w in foundry.json("workers")))
        assert "Waiting for a worker" in foundry.run("status").out

        fleet.signal(victim, signal.SIGKILL)
        foundry.end_processes()
        go.touch()
        until(lambda: len(agent.heard(BUILD)) > 6)
    foundry("check")

    assert [len(issue.pulls) for issue in issues] == [1] * 12
    assert first.pulls[0].changed_files == ["half.py", "shop-issue-1.py"]
    assert foundry.status(first).host != victim
    assert {task["attempts"] for task in foundry.json("status")} == {1}


def test_a_change_of_twenty_megabytes_arrives_whole_and_is_held_as_a_local_one_is(
    foundry, fleet, ci_repo, agent, tmp_path
):
    (tmp_path / "large").write_bytes(content := random.Random(1).randbytes(20 * 1024 * 1024))
    agent.on(BUILD, {"run": f"cp {tmp_path}/large model.bin"}, report())
    fleet.add("mac")
    issue = ci_repo.open_issue("Add the model")
    foundry("orchestrate")
    assert "held" in foundry.status().reason and not issue.pulls

    foundry("approve", "shop")
    (clone,) = foundry.home.glob("repos/*.git")
    assert subprocess.check_output(["git", "--git-dir", clone, "show", f"{issue.pulls[0].head}:model.bin"]) == content


def test_a_remote_run_can_be_watched_asked_steered_and_killed(foundry, fleet, ci_repo, agent, tmp_path):
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("half.py"), {"say": "Half way."}, {"usd": 0.25}):
        foundry.run("orchestrate")
        eventually(lambda: "no worker offers codex" in foundry.status().reason)
        assert "no worker offers" in foundry.run("ask", "shop", "Why?", code=1).err
        foundry("halt")
        foundry.run("resume")
        fleet.add("mac")
        eventually(lambda: "half.py" in saved_work(foundry, 3))
        assert foundry.status().reason == "codex is at work on mac."

        following, web = foundry.start("logs", "-f", "shop"), foundry.start("web", "--port", "0")
        link = until(lambda: re.search(r"http://\S+", web.printed()))[0]
        until(lambda: "write half.py" in following.printed())
        with urlopen(f"{link}tasks/shop-issue-1") as page:
            assert "write half.py" in page.read().decode()
        os.kill(web.pid, signal.SIGTERM)

        agent.on(ASK, {"run": f"ls > {tmp_path}/seen"}, {"say": "Because."})
        assert "Because." in foundry.run("ask", "shop", "Why?").out
        assert "half.py" in (tmp_path / "seen").read_text()

        agent.on("Use cents.", write("cents.py"), {"run": f"touch {tmp_path}/steered"}, times=1)
        foundry.run("steer", "shop", "Use cents.")
        until((tmp_path / "steered").exists)
        foundry("kill", "shop")
        assert "Use cents." in following.wait().out and "Half way." in foundry.run("logs", "shop").out
        assert (foundry.status().usd, issue.pulls) == (0.25, [])
        assert not foundry.json("peek", "shop")["pending_messages"]
    foundry("respawn", "shop")
    assert issue.pulls[0].changed_files == ["cents.py", "half.py", "shop-issue-1.py"]


def test_the_late_result_of_a_worker_that_was_cut_off_is_never_published(foundry, fleet, ci_repo, agent):
    foundry.env["WORKER_TIMEOUT"] = "8"
    fleet.add("laptop")
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, then=[write("late.py")]) as arrived:
        foundry.run("orchestrate")
        arrived()
        fleet.signal("laptop", signal.SIGSTOP)
        fleet.add("cloud")
        eventually(lambda: len(foundry.json("peek", "shop")["runs"]) > 1)
    fleet.signal("laptop", signal.SIGCONT)
    until(lambda: "given up" in fleet.workers["laptop"].printed())
    foundry.settle()
    (pr,) = issue.pulls
    assert pr.changed_files == ["shop-issue-1.py"]


def test_a_usage_limit_rests_one_worker_and_locked_tests_and_screenshots_travel(foundry, fleet, repo, agent):
    foundry.env["TESTS_FIRST"] = "true"
    repo.commit({".foundry.yml": "reviewers: [codex]\n"})
    tests = {"say": '{"title": "Test tax", "summary": "Tests.", "test_command": "sh test_tax.sh"}'}
    image = {"run": r"mkdir .foundry-screenshots; printf '\211PNG\377' > .foundry-screenshots/tax.png"}
    agent.on(BUILD, {"delete": "test_tax.sh"}, write("tax.py"), image, report())
    agent.on(BUILD, {"error": 429, "message": "Usage limit reached"}, times=1)
    agent.on("test_command", write("test_tax.sh", "test -e tax.py\n"), tests, times=1)
    fleet.add("mac")
    issue = repo.open_issue("Add tax")
    foundry.run("orchestrate")
    eventually(lambda: "codex is unavailable on every worker" in foundry.status().reason)
    assert "codex (unavailable for now)" in foundry.run("workers").out

    fleet.add("cloud")
    foundry.settle()
    (pr,) = issue.pulls
    assert pr.changed_files == ["tax.py", "test_tax.sh"] and "tax.png" in pr.body and len(pr.reviews) == 1
    assert any(notice.startswith("On mac: codex has reached") for notice in foundry.notices())


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not on PATH. `make tools` installs it.")
def test_a_conflict_with_the_base_is_resolved_on_a_worker_and_lfs_files_come_home(foundry, fleet, ci_repo, agent):
    ci_repo.commit({".gitattributes": "*.bin filter=lfs\n"})
    agent.on(BUILD, write("app.py", "TOTAL = 2\n"), report())
    agent.on(FIX, write("app.py", "TOTAL = 5\n"), write("model.bin", "Weights.\n"), report())
    fleet.add("mac")
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    ci_repo.commit({"app.py": "TOTAL = 3\n"})
    foundry("check")
    assert pr.file("app.py") == "TOTAL = 5\n" and foundry.status().gates.endswith("S")
    assert [path.read_text() for path in foundry.home.glob("repos/*/lfs/objects/*/*/*")] == ["Weights.\n"]


def test_a_workers_own_key_never_leaves_it(foundry, fleet, ci_repo, agent):
    agent.on(BUILD, write("notes.txt", "a-key-of-this-worker\n"), {"say": "a-key-of-this-worker"}, times=1)
    fleet.add("mac", OPENAI_API_KEY="a-key-of-this-worker")
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert issue.pulls[0].changed_files == ["shop-issue-1.py"] and not saved_work(foundry, 1)
    assert "a-key-of-this-worker" not in foundry.run("logs", "shop").out


def test_a_worker_reads_as_the_app_and_the_commit_is_the_apps(foundry, fleet, ci_repo):
    become_the_app(foundry, ci_repo)
    fleet.add("mac", GH_TOKEN="", GITHUB_APP_ID=str(APP_ID), GITHUB_APP_KEY_FILE=str(foundry.home / "github-app.pem"))
    issue = ci_repo.open_issue("Add tax")
    foundry.run("orchestrate")
    (pr,) = eventually(lambda: issue.pulls)
    assert ci_repo.git.line("log", "-1", "--format=%an", pr.head) == BOT
