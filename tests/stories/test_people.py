import pytest

from tests.harness.agent import ASK, FIX
from tests.harness.reviewers import all_report, says
from tests.stories.test_gates import checked


@pytest.fixture
def pr(foundry, ci_repo):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)
    assert checked(foundry).state == "ready"
    return pr


def test_requested_changes_start_a_fix_and_hold_the_pr_until_they_are_lifted(foundry, pr, agent):
    pr.review("Use decimals.", "CHANGES_REQUESTED")
    foundry("check")
    all_report(pr)
    assert "maria to lift their request" in foundry("merge", "shop-issue-1", code=None).err
    (fix,) = agent.prompts(FIX)
    assert "Use decimals." in fix

    pr.review(state="APPROVED")
    assert checked(foundry).state == "ready"


def test_the_tokens_owner_is_heard_and_foundry_and_strangers_are_not(foundry, pr, agent):
    pr.comment("/Foundry round half up", by="owner")
    pr.review(by="owner", inline=[("app.py", 1, "Name the constant.")])
    pr.repo.issues[0].comment("/foundry log the rate")
    pr.comment("Nice work.")
    pr.comment("/foundry Unwanted", by="eve")
    pr.review("Unwanted", "CHANGES_REQUESTED", by="eve", inline=[("app.py", 1, "Unwanted")])
    foundry("check")
    all_report(pr)

    assert checked(foundry).state == "ready"
    (fix,) = agent.prompts(FIX)
    assert all(words in fix for words in ("round half up", "Name the constant.", "log the rate"))
    assert "Unwanted" not in fix and "Nice work." not in fix


def test_a_reply_in_a_reviewers_thread_comes_with_what_it_answers(foundry, pr, agent):
    pr.review(by="maria", inline=[("app.py", 1, "Should this be configurable?")])
    foundry("check")
    all_report(pr, claude=says(minor=["Rename it."]))
    pr.threads[0].reply("Yes, do that.")
    foundry("check")
    assert "Yes, do that." in agent.prompts(FIX)[1] and "maria: Should this be" in agent.prompts(FIX)[1]


def test_an_instruction_that_was_part_of_the_spec_starts_no_fix(foundry, ci_repo, agent):
    issue = ci_repo.open_issue("Add tax")
    issue.comment("/foundry use decimals")
    all_report(foundry.work_until_pr(issue))
    assert (checked(foundry).state, agent.prompts(FIX)) == ("ready", [])


def test_a_registered_pr_is_fixed_and_merged_and_its_settled_past_stays_settled(foundry, ci_repo, agent):
    ci_repo.commit({"tax.py": "RATE = 2\n"}, branch="tax")
    pr = ci_repo.open_pull("tax", "Add tax", "Tax is 20%.")
    pr.review("Long since done.", "CHANGES_REQUESTED")
    pr.review(state="APPROVED")
    pr.from_fork = True
    assert "fork" in foundry("register", "acme/shop", pr.number, code=None).err

    pr.from_fork, pr.draft = False, True
    all_report(pr, claude="The rate is wrong.")
    foundry("register", "acme/shop", pr.number)
    (fix,) = agent.prompts(FIX)
    assert "Tax is 20%." in fix and "Long since done." not in fix
    assert "already has the task" in foundry("register", "acme/shop", pr.number, code=None).err

    all_report(pr)
    assert "is a draft" in checked(foundry).reason
    pr.draft = False
    foundry("merge", "shop-pr-1")
    assert pr.state == "MERGED"


def test_a_question_about_some_lines_comes_with_them_and_is_answered_there(foundry, pr, agent):
    agent.on(ASK, {"say": "It is the rate."})
    pr.push({"tax.py": "ONE = 1\nTWO = 2\nTHREE = 3\n"})
    pr.review("", inline=[("tax.py", 3, "/foundry ask why is this needed?")])
    for _ in range(2):
        foundry("check")
    (prompt,) = agent.prompts(ASK)
    assert "line 3 of tax.py" in prompt and "THREE = 3" in prompt
    assert pr.threads[-1].comments[-1].body.endswith("It is the rate.") and not agent.prompts(FIX)
