from tests.harness.agent import BUILD, FIX, report, write
from tests.harness.reviewers import all_report
from tests.stories.test_gates import checked


def test_auto_merge_reads_the_whole_pr_afresh_before_it_merges(foundry, ci_repo, agent):
    agent.on(BUILD, write("guide.md"), report())
    agent.on(FIX, report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add a guide"))
    all_report(pr)
    pr.review(inline=[("guide.md", 1, "We must not publish this.")])
    pr.threads[0].resolved = True
    assert checked(foundry).state == "ready"

    # Reopening a thread moves nothing that Foundry polls, so only a whole read can find it.
    pr.threads[0].resolved = False
    foundry.env["AUTO_MERGE_LOW_RISK"] = "true"
    reason = checked(foundry).reason

    assert pr.state == "OPEN"
    assert "We must not publish this." in reason
