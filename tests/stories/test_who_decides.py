"""What a person is told before they merge or approve, and what their word then covers."""

from tests.harness.agent import BUILD, write
from tests.harness.reviewers import all_report
from tests.stories.test_gates import checked


def test_a_hold_stops_an_auto_merge_and_merge_names_it(foundry, ci_repo, agent):
    foundry.env["AUTO_MERGE_LOW_RISK"] = "true"
    agent.on(BUILD, write("docs/tax.md"))
    pr = foundry.work_until_pr(ci_repo.open_issue("Explain tax"))
    pr.labels.append("DO NOT MERGE")
    pr.comment("/hold")
    all_report(pr)
    checked(foundry)
    refusal = foundry("merge", "shop", code=None).err
    assert pr.state == "OPEN" and '"DO NOT MERGE" on the PR' in refusal and "maria's `/hold`" in refusal

    pr.labels.clear()
    pr.comment("/hold cancel")
    assert checked(foundry).state == "merged"


def test_merge_says_so_if_someone_merged_another_commit(foundry, ci_repo):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)
    shown = checked(foundry).head
    pr.push({"other.py": "x = 1\n"})
    pr.merge()
    for _ in range(2):
        result = foundry("merge", "shop-issue-1", "--sha", shown, code=None)
        assert result.code and "A different commit was merged" in result.err
    assert f"A different commit was merged: {pr.head[:7]}, not {shown[:7]}." in foundry.status().reason


def test_an_approval_of_an_older_question_waives_no_new_finding(foundry, ci_repo):
    foundry.env |= {"MAX_RETRIES": "1", "MAX_REVIEW_FIXES": "0"}
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, claude="It is slow.")
    head = checked(foundry).head
    all_report(pr, claude="It leaks the key.")
    checked(foundry)

    refusal = foundry("approve", "shop", "--sha", head, code=None)
    assert refusal.code and "It leaks the key." in refusal.err
    question = refusal.err.split("--question ")[1][:15]
    assert "It leaks the key." in foundry("approve", "shop", "--question", question).out
    assert foundry.status().state == "ready"
