"""A long queue costs GitHub almost nothing, and a budget sees what it spends."""

from tests.harness.agent import BUILD, ends_with, report, write


def test_a_queued_issues_comment_stays_as_it_is_while_the_queue_moves(foundry, github, ci_repo):
    foundry.env |= {"MAX_CONCURRENT": "1", "MAX_OPEN_PRS": "1"}
    *_, last = (ci_repo.open_issue(f"Add tax {n}") for n in range(3))
    foundry("orchestrate")
    foundry("check")
    assert "MAX_OPEN_PRS" in foundry.status(last).reason
    [comment] = last.comments
    assert "Waiting for its turn" in comment.body
    assert not [request for request in github.requests if request.path.endswith(f"/comments/{comment.id}")]


def test_a_budget_holds_for_an_agent_that_reports_only_tokens(foundry, ci_repo, agent):
    foundry.env |= {"MAX_DAILY_USD": "2", "MAX_CONCURRENT": "1", "CODEX_MODEL": "gpt-5"}
    agent.on(BUILD, write("tax.py"), {"tokens": [1_000_000, 100_000]}, report())
    first, second = ci_repo.open_issue("Add tax"), ci_repo.open_issue("Add tips")
    foundry("orchestrate")
    foundry("check")
    assert foundry.status(first).usd == 2.25 and "MAX_DAILY_USD" in foundry.status(second).reason


def test_a_budget_that_knows_no_price_says_so_once_and_before_the_run(foundry, ci_repo):
    foundry.env |= {"MAX_DAILY_USD": "2", "CODEX_MODEL": "home-made"}
    issue = ci_repo.open_issue("Add tax")
    foundry.work_until_pr(issue)
    [warning] = [notice for notice in foundry.notices() if "CODEX_PRICE" in notice]
    assert "codex:home-made has no known price" in warning
    assert (foundry.status(issue).tokens, foundry.status(issue).usd) == (None, None)


def test_a_budget_counts_runs_that_crash_and_says_once_when_it_cannot(foundry, ci_repo, agent):
    foundry.env |= {"MAX_DAILY_USD": "2", "CODEX_MODEL": "gpt-5", "ENABLED_BACKENDS": "codex"}
    agent.on(BUILD, {"request": 2_000_000}, {"crash": 1})
    agent.on(BUILD, write("tax.py"), {"crash": 1}, times=2)
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert len(agent.prompts(BUILD)) == 3 and "MAX_DAILY_USD" in foundry.status().reason
    assert sum("count against no money budget" in notice for notice in foundry.notices()) == 1


def test_three_stuck_builds_pause_the_queue_until_one_gets_through(foundry, ci_repo, agent, clock):
    foundry.env["MAX_CONCURRENT"] = "1"
    for outcome, words in (("question", "Is the database up?"), ("blocked", "No database."), ("question", "Where?")):
        agent.on(BUILD, ends_with(outcome, words), times=1)
    first, *_, last = (ci_repo.open_issue(f"Add tax {n}") for n in range(4))
    foundry("orchestrate")
    assert len(agent.prompts(BUILD)) == 3 and "is paused" in foundry.status(last).reason

    agent.on(BUILD, ends_with("question", "And now?"), times=1)
    foundry("steer", foundry.status(first).id, "Try again.")
    assert len(agent.prompts(BUILD)) == 4 and not last.pulls

    clock.advance(1800)
    foundry("check")
    assert last.pulls and sum("paused" in notice for notice in foundry.notices()) == 2
