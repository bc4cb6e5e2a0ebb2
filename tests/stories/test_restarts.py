import os
import signal

import psutil
import pytest

from tests.harness.agent import BUILD, FIX, until, write
from tests.harness.reviewers import all_report


def runner(foundry):
    return foundry.json("peek", "shop")["runs"][-1]["pid"]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_checks_that_start_together_start_one_fix(foundry, ci_repo, agent):
    all_report(foundry.work_until_pr(ci_repo.open_issue("Add tax")), claude="The rate is wrong.")
    assert [check.wait().code for check in [foundry.start("check") for _ in range(3)]] == [0, 0, 0]
    foundry.settle()
    assert len(agent.prompts(FIX)) == 1


def test_after_a_kill_9_in_mid_run_the_old_agent_is_ended_and_its_edits_go_on(foundry, ci_repo, agent):
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("half.py"), {"run": "sleep 300 & echo $! > server.pid", "detach": True}) as arrived:
        foundry.run("orchestrate")
        arrived()
        pid_file = foundry.home / foundry.json("peek", "shop")["worktree"] / "server.pid"
        server = int(until(lambda: pid_file.exists() and pid_file.read_text()))
        os.kill(runner(foundry), signal.SIGKILL)
        foundry.settle()
        foundry("check")
    first, second = agent.heard(BUILD)
    assert is_gone(first["pid"]) and is_gone(server) and second["session"] == first["session"]
    (pr,) = issue.pulls
    assert pr.file("half.py")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_9_around_opening_the_pr_leaves_one_agent_run_and_one_pr(foundry, github, ci_repo, agent, moment):
    issue, victims = ci_repo.open_issue("Add tax"), []

    def kill(request):
        if request.name == "POST /repos/acme/shop/pulls" and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    setattr(github, moment, kill)
    if moment == "before":
        github.fail("POST .*/pulls$", times=1)
    with agent.pausing(BUILD, write("tax.py")) as arrived:
        foundry.run("orchestrate")
        arrived()
        victims.append(runner(foundry))
    foundry.settle()
    assert not victims and foundry.status().pr is None

    foundry("orchestrate")
    (pr,) = ci_repo.pulls
    assert pr.file("tax.py") and foundry.status().pr == pr.number
    assert len(agent.prompts()) == len(issue.comments) == 1


def test_a_kill_9_just_as_the_push_lands_neither_loses_nor_repeats_the_fix(foundry, ci_repo, agent):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, claude="The rate is wrong.")
    with agent.pausing(FIX, write("tax.py")) as arrived:
        foundry.run("check")
        arrived()
        hook = ci_repo.path / "hooks/post-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f'#!/bin/sh\nrm "$0"\nkill -9 {runner(foundry)}\n')
        hook.chmod(0o755)
    foundry.settle()
    pushed = pr.head
    assert not hook.exists()

    all_report(pr)
    foundry("check")
    assert (foundry.status().state, pr.head, len(agent.prompts(FIX))) == ("ready", pushed, 1)


def test_a_server_left_by_a_run_that_times_out_is_ended(foundry, ci_repo, agent, tmp_path):
    foundry.env |= {"AGENT_TIMEOUT": "3", "MAX_RETRIES": "1"}
    agent.on(BUILD, {"run": f'sleep 300 & echo $! > "{tmp_path}/pid"', "detach": True}, {"sleep": 60})
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert "ran out of time" in foundry.status().reason and is_gone(int((tmp_path / "pid").read_text()))
