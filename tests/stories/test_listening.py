"""Whatever a maintainer writes on GitHub reaches the agent, is obeyed, or is answered."""

import pytest

from tests.harness.agent import BUILD, FIX, until, write
from tests.harness.reviewers import all_report
from tests.stories.test_gates import checked


@pytest.fixture
def pr(foundry, ci_repo):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)
    assert checked(foundry).state == "ready"
    return pr


def said(item, words):
    return [comment.body for comment in item.comments if comment.author == "owner" and words in comment.body]


def test_comments_edits_and_instructions_reach_the_live_run_and_a_strangers_do_not(foundry, ci_repo, agent):
    issue = ci_repo.open_issue("Add tax", "It is 19%.")
    issue.comment("Unwanted", by="eve")
    with agent.pausing(BUILD, write("tax.py")) as arrival:
        foundry.run("orchestrate")
        arrival()
        instruction = issue.comment("/foundry use decimals")
        issue.comment("Round half up.")
        issue.edit("It is 20%.")
        foundry.run("check")
        until(lambda: all(map(agent.heard, ("use decimals", "Round half up.", "It is 20%."))))
    foundry.settle()
    all_report(issue.pulls[0])

    assert (checked(foundry).state, agent.prompts(FIX), agent.heard("Unwanted")) == ("ready", [], [])
    assert instruction in ci_repo.reactions and not said(issue, "not passed on")
    assert "withheld from you (1 here)" in agent.prompts(BUILD)[0]
    assert "To talk to Foundry" in issue.pulls[0].body


def test_a_comment_that_no_run_comes_for_is_answered_once_and_sent_with_a_review_of_some_lines(foundry, pr, agent):
    pr.comment("LGTM, thanks!")
    pr.comment("Is the rate configurable?")
    foundry("check")
    assert "have not reached the agent" in checked(foundry).reason
    assert len(said(pr, "not passed on")) == 1 and not agent.prompts(FIX)

    pr.push({"tax.py": "ONE = 1\nTWO = 2\nTHREE = 3\nFOUR = 4\n"})
    pr.review("Name things better.", by="owner", inline=[("tax.py", 3, "```suggestion\nRATE = 2\n```")])
    pr.threads[-1].start_line = 2
    all_report(pr)
    foundry("check")
    (fix,) = agent.prompts(FIX)
    wanted = ("configurable?", "Name things better.", "lines 2 to 3 of tax.py", "+TWO = 2", "+THREE = 3", "RATE = 2")
    assert all(words in fix for words in wanted) and "LGTM" not in fix and "ONE = 1" not in fix


def test_commands_are_obeyed_once_and_only_for_the_commit_that_was_seen(foundry, pr, agent, github):
    pr.comment("/foundry ask why a new file?")
    pr.comment("/foundry merge", by="eve")
    pr.comment("/foundry merge")
    pr.push({"later.py": "1\n"})
    all_report(pr)
    foundry("check")
    assert checked(foundry).state == "ready"
    assert len(said(pr, "Because it is simpler.")) == len(said(pr, f"is now at {pr.head[:7]}")) == 1

    command = pr.comment("/foundry merge")
    github.fail("mutation React", times=1)
    foundry("check", code=None)
    foundry("check")
    assert (pr.state, list(pr.repo.reactions), agent.prompts(FIX)) == ("MERGED", [command], [])


def test_stop_retry_and_close_work_before_there_is_a_pr(foundry, ci_repo, agent):
    issue = ci_repo.open_issue("Add tax")
    issue.comment("/foundry stop")
    issue.comment("/foundry merge")
    foundry("orchestrate")
    assert "Killed by maria" in foundry.status().reason and said(issue, "no commit") and not agent.prompts()

    issue.comment("/foundry retry")
    pr = foundry.work_until_pr(issue)
    pr.comment("/foundry close")
    foundry("orchestrate")
    assert (foundry.status().state, pr.state, len(ci_repo.reactions)) == ("closed", "CLOSED", 3)


def test_close_needs_no_network_and_keeps_the_work(foundry, pr, github):
    github.fail()
    assert "A later pass closes its PR" in foundry("close", "shop-issue-1").out
    assert (foundry.status().state, pr.state) == ("closed", "OPEN")

    github.faults.clear()
    foundry("orchestrate")
    assert (foundry.status().state, pr.state) == ("closed", "CLOSED")
    foundry("respawn", "shop-issue-1")
    assert pr.repo.pulls[-1].state == "OPEN" and pr.repo.pulls[-1].file("shop-issue-1.py").count("# run") == 2
