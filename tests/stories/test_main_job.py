from tests.harness.agent import BUILD, FIX, REVIEW, report, write
from tests.harness.reviewers import all_report


def test_a_labelled_issue_is_built_reviewed_fixed_and_merged_with_no_repo_set_up(foundry, repo, agent):
    repo.commit({"AGENTS.md": "Prices are in cents."})
    issue = repo.open_issue("Add tax to the total", "Tax is 20%.")
    agent.on(BUILD, write("tax.py", "RATE = 2\n"), report("Add tax", "Adds a tax rate."))
    agent.on(FIX, write("tax.py", "RATE = 21\n"), report("Raise the rate"))
    agent.reviewer("claude", "The rate is wrong.", path="tax.py")
    repo.on_rerun = lambda check: repo.check(check.commit, check.name, "failure", log="AssertionError: 21 != 20")

    pr = foundry.work_until_pr(issue)
    assert (pr.title, pr.base, pr.branch) == ("Add tax", "trunk", "foundry/shop-issue-1")
    assert "Fixes #1" in pr.body and "Adds a tax rate." in pr.body
    assert all(words in agent.prompts(BUILD)[0] for words in ("Tax is 20%.", "Prices are in cents."))
    (fix,) = agent.prompts(FIX)
    assert "tax.py:1" in fix and "The rate is wrong." in fix, "a finding does not wait for CI"

    agent.on(FIX, write("tax.py", "RATE = 20\n"), report("Correct the rate"))
    pr.check("test", "failure")
    foundry("check")
    assert "AssertionError: 21 != 20" in agent.prompts(FIX)[1]

    pr.check("test")
    foundry("check")
    task = foundry.status()
    assert (task.state, task.gates, task.attempts, task.fix_cycles) == ("ready", "CRKGS", 1, 2)
    assert len(agent.prompts(REVIEW)) == 9 and len(pr.reviews) == 3

    foundry("merge", "shop-issue-1")
    assert (foundry.status().state, pr.state, issue.state) == ("merged", "MERGED", "CLOSED")
    assert repo.file("tax.py") == "RATE = 20\n"
    (comment,) = issue.comments
    assert "merged" in comment.body and "✅ CI" in comment.body


def test_verdicts_from_ci_make_a_task_ready_and_no_reviewer_runs_here(foundry, ci_repo, agent):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)
    foundry("check")
    assert foundry.status().state == "ready"
    assert not agent.prompts(REVIEW)
