import pytest

from tests.harness.agent import FIX, report, until, write
from tests.harness.reviewers import all_report


@pytest.mark.parametrize("steering", [True, False])
def test_a_check_that_fails_during_a_fix_is_mended_in_it(foundry, ci_repo, agent, steering):
    agent.steering = steering
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, ci="in_progress", claude="The rate is wrong.")
    agent.on("assert 2 == 3", write("mended.py"), report())
    with agent.pausing(FIX, write("rate.py"), unless=["assert 2 == 3"]) as arrived:
        foundry.run("check")
        arrived()
        pr.check("test", "failure", log="assert 2 == 3")
        foundry.run("check")
        until(lambda: agent.heard("assert 2 == 3"))
    foundry.settle()

    assert {"rate.py", "mended.py"} <= set(pr.changed_files)
    all_report(pr, ci="in_progress")
    foundry("check")
    assert (foundry.status(pr).state, foundry.status(pr).fix_cycles) == ("reviewing", 1)
