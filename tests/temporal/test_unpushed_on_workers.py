import shutil
import subprocess

from tests.harness.agent import BUILD, report, write


def test_unpushed_source_comes_home_and_is_there_for_the_next_run(foundry, fleet, ci_repo, agent, tmp_path):
    ci_repo.commit({".gitignore": "lib/\n"})
    agent.on(BUILD, write("tax.py"), write("lib/util.py", "precious\n"), report())
    agent.on("Before Foundry commits your work", report())
    fleet.add("mac")
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    [clone] = foundry.home.glob("repos/*.git")
    kept = subprocess.check_output(["git", "--git-dir", clone, "log", "-p", "--glob=refs/foundry/kept"], text=True)
    assert "lib/util.py" in pr.body and "+precious" in kept

    [file] = tmp_path.rglob("lib/util.py")
    shutil.rmtree(file.parent)
    agent.on("Move it.", {"run": "mv lib/util.py util.py"}, report())
    foundry("steer", "shop", "Move it.")
    foundry("check")
    assert pr.file("util.py") == "precious\n" and "lib/util.py" not in pr.body
