import re

import pytest

from foundry_gh.core.digest import digest
from foundry_gh.core.review.reviews import finding_id
from tests.harness.agent import FIX, REVIEW, report, write
from tests.harness.reviewers import all_report, says
from tests.stories.test_gates import checked

WRONG = "The rate is wrong."


@pytest.fixture
def pr(foundry, ci_repo):
    return foundry.work_until_pr(ci_repo.open_issue("Add tax", "Tax is 20%."))


def declining(reviewer, text, reason):
    return report(answers=[{"id": digest(reviewer, "app.py", text)[:6], "declined": True, "reply": reason}])


def test_one_fix_gets_the_whole_round_and_its_threads_are_answered_and_resolved(foundry, pr, agent):
    all_report(pr, claude=WRONG, codex=None, gemini=says(minor=["Rename it."]))
    assert "Waiting for codex" in checked(foundry).reason and not agent.prompts(FIX)

    pr.verdict("codex", says("No test covers it."))
    foundry("check")
    (fix,) = agent.prompts(FIX)
    assert all(words in fix for words in ("app.py:1", WRONG, "No test covers it.", "Rename it."))
    assert [(thread.resolved, len(thread.comments)) for thread in pr.threads] == [(True, 2)] * 3


def test_a_problem_that_two_reviewers_raise_is_declined_once_and_in_both_threads(foundry, pr, agent):
    answer = {"id": finding_id("claude", says(WRONG).points[0]), "declined": True, "reply": "The law says 20%."}
    agent.on(FIX, write("tax.py"), report(answers=[answer]))
    all_report(pr, claude=WRONG, codex=WRONG)
    foundry("check")
    (fix,) = agent.prompts(FIX)
    assert fix.count(WRONG) == 1 and "claude and codex, blocking" in fix
    assert [("The law says" in thread.comments[-1].body, thread.resolved) for thread in pr.threads] == [
        (True, False)
    ] * 2

    all_report(pr, codex=WRONG)
    reason = checked(foundry).reason
    assert "Only declined" in reason and "codex:" in reason and "claude:" not in reason


def test_a_declined_point_that_comes_back_ends_the_loop_and_a_person_decides(foundry, pr, agent):
    agent.on(FIX, write("note.py"), declining("claude", WRONG, "The law says 20%."))
    for wording in (WRONG, "The rate is still wrong."):
        all_report(pr, claude=wording)
        task = checked(foundry)

    assert (task.state, task.gates, len(agent.prompts(FIX))) == ("attention", "C.KGS", 1)
    assert "The rate is still wrong." in task.reason
    assert "Declined: The law says 20%." in pr.threads[0].comments[1].body and not pr.threads[0].resolved
    foundry("approve", task.id)
    assert "A person accepted" in foundry.status().reason


def test_a_local_reviewer_reads_the_agents_answer_and_can_be_persuaded(foundry, ci_repo, agent):
    foundry.env["REVIEW_MODE"] = "local"
    ci_repo.commit({".foundry.yml": "reviewers: [claude]\n"})
    agent.reviewer("claude", WRONG)
    agent.on(FIX, declining("claude", WRONG, "The law says 20%."))
    foundry.work_until_pr(ci_repo.open_issue("Add tax")).check()

    assert checked(foundry).state == "ready"
    assert WRONG in agent.prompts(REVIEW)[1] and "The law says 20%." in agent.prompts(REVIEW)[1]


def test_a_new_minor_point_each_round_ends_the_loop_and_is_listed(foundry, pr, agent):
    for point in ("Rename it.", "Add a comment."):
        all_report(pr, codex=says(minor=[point], word="changes"))
        task = checked(foundry)
    assert (task.state, len(agent.prompts(FIX))) == ("attention", 1)
    assert "Add a comment." in task.reason


def test_a_fix_with_no_diff_that_says_why_goes_straight_to_a_person(foundry, pr, agent):
    agent.on(FIX, report())
    all_report(pr, claude=WRONG)
    task = checked(foundry)
    assert [fix["agent"] for fix in agent.heard(FIX)] == ["codex"]
    assert task.state == "attention" and re.search(
        f"changed nothing.*It is done.*{WRONG}.*foundry approve", task.reason
    )


def test_the_same_finding_after_two_fixes_goes_to_another_agent(foundry, pr, agent):
    for _ in range(3):
        all_report(pr, claude=WRONG)
        foundry("check")
    assert [fix["agent"] for fix in agent.heard(FIX)] == ["codex", "codex", "claude"]


def test_new_blocking_points_end_with_the_budget(foundry, pr, agent):
    foundry.env |= {"MAX_REVIEW_FIXES": "1", "MAX_RETRIES": "2"}
    for point in (WRONG, "It leaks a handle.", "Nothing is logged."):
        all_report(pr, claude=point)
        task = checked(foundry)
    assert (task.state, task.attempts, len(agent.prompts(FIX))) == ("attention", 2, 2)
    assert "Nothing is logged." in task.reason


def test_advice_from_gemini_and_vendors_apps_starts_one_fix_in_a_task(foundry, pr, agent):
    for advice in ("Rename it.", "Split the function."):
        all_report(pr, gemini=advice)
        pr.review("A summary.", by="chatgpt-codex-connector[bot]", inline=[("app.py", 1, "Mind the overflow.")])
        pr.review(by="another-review-app[bot]", inline=[("app.py", 1, "Name the rate.")])
        task = checked(foundry)
    (fix,) = agent.prompts(FIX)
    assert "Rename it." in fix and "Mind the overflow." in fix and "Name the rate." in fix
    assert task.state == "ready" and "Split the function." in task.reason


def test_advice_holds_nothing_up_when_the_cycles_are_spent_or_it_is_late(foundry, pr, clock):
    foundry.env |= {"MAX_REVIEW_FIXES": "1", "MAX_RETRIES": "1"}
    all_report(pr, claude=WRONG)
    foundry("check")
    all_report(pr, gemini=None)
    assert checked(foundry).gates == "CRK.S"
    clock.advance(601)
    assert checked(foundry).state == "ready"
    pr.verdict("gemini", says("Rename it."))
    assert checked(foundry).state == "ready"


@pytest.mark.parametrize("reply_lost", [False, True])
def test_a_local_review_appears_once_whatever_becomes_of_posting_it(foundry, ci_repo, github, reply_lost):
    foundry.env["REVIEW_MODE"] = "local"
    ci_repo.commit({".foundry.yml": "reviewers: [claude]\n"})
    github.fail("POST .*/reviews", times=1, carried_out=reply_lost)
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    foundry("check")
    (review,) = pr.reviews
    assert "given locally by claude" in review.body
