import pytest

from tests.harness.agent import FIX, report, write
from tests.harness.reviewers import all_report
from tests.standin.actions import TIMED_OUT
from tests.stories.test_gates import checked

CI, LINT = ".github/workflows/ci.yml", ".github/workflows/lint.yml"


@pytest.fixture
def pr(foundry, ci_repo):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, ci=None)
    return pr


def test_every_kind_of_failure_reaches_the_agent_with_its_own_log(foundry, pr, agent):
    pr.check("claude reviews", workflow="Foundry claude review")
    pr.check("Report", "failure", workflow="Foundry claude review", title="1 failed", log="in the report")
    for _ in range(4):
        pr.check("test", "failure", log="in the first twin")
        pr.check("test", "failure", log="in the second twin", twin=1)
        pr.check("test", twin=2)
        pr.check("test", "failure", log=None, file="lost.yml")
        pr.check("test", "cancelled", log="waiting for a lock", file="slow.yml", annotation=TIMED_OUT)
        foundry("check")
    (fix,) = agent.prompts(FIX)
    for words in ("in the report", "the first twin", "the second twin", "has no log", "waiting for a lock", TIMED_OUT):
        assert words in fix


def test_a_workflow_that_must_report_holds_the_pr_until_it_is_disabled(foundry, ci_repo, clock):
    ci_repo.commit({LINT: "name: Lint\non: pull_request"})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, ci=None)
    pr.check("lint", workflow="Lint")
    clock.advance(1000)
    task = checked(foundry)
    assert (task.state, task.gates) == ("attention", ".RKGS") and "CI never began" in task.reason
    ci_repo.disabled_workflows = ["ci.yml"]
    foundry("nudge", task.id)
    clock.advance(121)
    assert checked(foundry).state == "ready"


def test_filters_are_read_from_the_workflows_as_the_pr_leaves_them(foundry, ci_repo):
    ci_repo.commit({CI: "name: CI\non: {pull_request: {paths: ['web/**']}}"})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))

    def after(files):
        pr.push(files)
        all_report(pr, ci=None)
        return checked(foundry).reason

    assert "No workflow runs for this change, so nothing was tested on GitHub." in after({"app.py": "TAX = 1\n"})
    assert after({"web/a.js": ""}) == "Waiting for CI to begin."
    assert after({CI: "on: [broken"}) == "Waiting for CI to begin."
    assert after({CI: None, LINT: "name: Lint\non: pull_request"}) == "Waiting for Lint to begin."


def test_an_optional_check_gets_one_run_and_can_then_be_accepted(foundry, pr, agent):
    agent.on(FIX, report())
    pr.check()
    pr.check("preview", "failure", workflow="", log="Authorization required to deploy.")
    foundry("check")
    task = checked(foundry)
    assert (task.state, len(agent.prompts(FIX))) == ("attention", 1) and "preview failed" in task.reason
    pr.comment("/foundry approve", by="eve")
    assert checked(foundry).state == "attention"
    pr.comment("/foundry approve")
    assert "A person accepted that preview failed." in checked(foundry).reason
    foundry("merge", task.id)
    assert pr.state == "MERGED"


def test_a_fix_that_does_not_start_the_failed_tests_again_is_not_ready(foundry, ci_repo, agent, clock):
    ci_repo.commit({CI: "name: CI\non: {push: {paths: ['**.py']}}"})
    agent.on(FIX, write("notes.md"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, ci=None)
    for _ in range(2):
        pr.check("test", "failure", event="push")
        foundry("check")
    all_report(pr, ci=None)
    clock.advance(130)
    task = checked(foundry)
    assert (task.state, task.gates) == ("attention", ".RKGS")
    assert task.reason.startswith(f"test failed on an earlier commit, and {pr.head[:7]} did not start it again.")
