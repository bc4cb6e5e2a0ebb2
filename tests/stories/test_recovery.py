from datetime import UTC, datetime

import pytest

from tests.harness.agent import BUILD, FIX, report, write
from tests.harness.reviewers import all_report

CRASH = {"crash": 1}


def runs(foundry, task="shop-issue-1"):
    return [(run["agent"], run["outcome"]) for run in foundry.json("peek", task)["runs"]]


@pytest.mark.parametrize(
    ("step", "outcome", "resumed"),
    [
        (CRASH, "crashed", True),
        ({"sleep": 60}, "stalled", True),
        ({"error": -32603, "message": "Prompt is too long"}, "context full", False),
    ],
)
def test_a_failed_run_is_carried_on_with_its_edits_and_what_went_wrong(foundry, ci_repo, agent, step, outcome, resumed):
    foundry.env["STALL_TIMEOUT"] = "2"
    agent.on(BUILD, write("half.py"), step, times=1)
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))

    second = agent.heard(BUILD)[1]
    assert f'It ended as "{outcome}"' in second["text"] and second["resumed"] is resumed
    assert pr.file("half.py") and foundry.status().attempts == 2


def test_the_wait_after_a_failure_doubles_and_a_nudge_or_a_steer_ends_it(foundry, ci_repo, agent, clock):
    foundry.env["RETRY_BACKOFF"] = "100"
    agent.on(BUILD, CRASH)
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    for seconds, prompts in [(50, 1), (60, 2), (110, 2)]:
        clock.advance(seconds)
        foundry("check")
        assert len(agent.prompts()) == prompts
    assert "Trying again shortly" in foundry.status().reason

    foundry("nudge", "shop")
    assert len(agent.prompts()) == 3
    foundry("steer", "shop", "Try the other way.")
    assert "Try the other way." in agent.prompts()[3]


def test_crashes_after_a_fix_cycle_climb_the_ladder_and_end_with_one_notice(foundry, ci_repo, agent):
    foundry.env["MAX_RETRIES"] = "3"
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, claude="The rate is wrong.")
    foundry("check")
    agent.on(FIX, CRASH)
    all_report(pr, codex="It needs a test.")
    foundry("check")
    foundry("check")

    fixes = agent.heard("It needs a test.")
    assert [(fix["agent"], fix["resumed"]) for fix in fixes] == [("codex", True), ("codex", True), ("claude", False)]
    task = foundry.status()
    assert (task.state, task.attempts, task.fix_cycles, task.model) == ("attention", 3, 2, "opus")
    assert len([notice for notice in foundry.notices() if "MAX_RETRIES" in notice]) == 1
    found = foundry.json("diagnose", "shop")
    assert found["next_command"] == "foundry respawn shop-issue-1" and "crashed" in found["last_error"]


@pytest.mark.parametrize("how", ["edit", "label", "respawn"])
def test_a_vague_issue_is_built_once_it_is_sharpened(foundry, ci_repo, agent, how):
    foundry.env["MAX_RETRIES"] = "1"
    agent.on(BUILD, report(summary="Which tax?"), unless=["20%"])
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert "Which tax?" in foundry.status().reason

    issue.edit("Tax is 20%.")
    if how == "label":
        issue.label()
    elif how == "respawn":
        foundry("respawn", "shop")
    foundry.work_until_pr(issue)
    assert foundry.status().attempts == 1


def test_a_usage_limit_rests_the_agent_once_and_only_pinned_tasks_wait_for_the_reset(foundry, ci_repo, agent, clock):
    reset = datetime.fromtimestamp(clock.now() + 7200, UTC).isoformat()
    agent.on(BUILD, {"error": 429, "data": {"resetsAt": reset}}, agent="codex")
    free = [ci_repo.open_issue(f"Task {number}") for number in range(4)]
    pinned = [ci_repo.open_issue(f"Pinned {number}", "agent: codex") for number in range(2)]
    foundry("orchestrate")
    assert all(issue.pulls and foundry.status(issue).agent == "claude" for issue in free)
    assert all("usage limit until" in foundry.status(issue).reason for issue in pinned)
    assert not agent.prompts("did not finish")

    clock.advance(7300, asleep=True)
    before = len(agent.prompts())
    foundry("check")
    assert len(agent.prompts()) == before + 1, "one run tries the agent"

    agent.on(BUILD, write("tax.py"), report())
    clock.advance(120)
    foundry("check")
    assert all(issue.pulls for issue in pinned)
    assert {task["attempts"] for task in foundry.json("status")} == {1}
    assert len([notice for notice in foundry.notices() if "usage limit" in notice]) == 1


@pytest.mark.parametrize(("code", "words"), [(401, "codex-acp cli login"), (503, "not answering")])
def test_a_lost_sign_in_or_an_outage_gives_one_notice_and_costs_nothing(foundry, ci_repo, agent, clock, code, words):
    foundry.env |= {"ENABLED_BACKENDS": "codex", "RETRY_BACKOFF": "100"}
    agent.on(BUILD, CRASH, times=1)
    agent.on(BUILD, {"error": code}, times=2)
    issue = ci_repo.open_issue("Add tax")
    for seconds in (700, 700, 110):
        foundry("orchestrate")
        clock.advance(seconds)
    foundry.work_until_pr(issue)
    assert foundry.status().attempts == 2, "only the crash counts"
    assert len([notice for notice in foundry.notices() if words in notice]) == 1


def test_reviews_count_against_a_tasks_money_and_respawn_renews_it(foundry, repo, agent):
    foundry.env |= {"MAX_TASK_USD": "5", "MAX_CONCURRENT": "1", "CODEX_PRICE": "1,10"}
    agent.on(BUILD, write("tax.py"), {"tokens": [1_000_000, 100_000]}, report())
    agent.on("You are the claude reviewer", {"usd": 4}, {"sleep": 60}, times=1)
    foundry.work_until_pr(repo.open_issue("Add tax"))
    task = foundry.status()
    assert (task.state, task.usd, task.tokens) == ("attention", 6, 1_100_000) and "MAX_TASK_USD" in task.reason
    assert runs(foundry) == [("codex", "done"), ("claude", "stopped")]
    by_agent = foundry.json("stats")["by_agent"]
    assert (by_agent["codex"]["usd"], by_agent["claude"]["usd"]) == (2, 4)

    foundry("respawn", "shop")
    assert foundry.status().gates == ".RKGS"


def test_the_days_money_holds_new_work_until_it_frees_up(foundry, ci_repo, agent, clock):
    foundry.env |= {"MAX_DAILY_USD": "5", "MAX_CONCURRENT": "1"}
    agent.on(BUILD, write("tax.py"), {"usd": 6}, {"sleep": 60}, times=1)
    issues = [ci_repo.open_issue(title) for title in ("One", "Two")]
    foundry("orchestrate")
    assert len(agent.prompts()) == len([notice for notice in foundry.notices() if "MAX_DAILY_USD" in notice]) == 1

    clock.advance(86_500, asleep=True)
    foundry("check")
    assert issues[0].pulls[0].file("tax.py") and issues[1].pulls


def test_a_task_is_stopped_when_its_hours_are_spent_but_not_for_a_sleeping_laptop(foundry, ci_repo, agent, clock):
    foundry.env["MAX_TASK_HOURS"] = "0.25"
    ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("half.py")) as arrived:
        foundry.run("orchestrate")
        arrived()
        clock.advance(36_000, asleep=True)
        foundry.run("check")
        assert foundry.status().state == "running"
        clock.advance(1000)
        foundry.settle()
    assert "MAX_TASK_HOURS" in foundry.status().reason
