import pytest

from tests.harness.agent import FIX
from tests.harness.reviewers import all_report
from tests.stories.test_gates import checked


@pytest.fixture
def pr(foundry, ci_repo):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, ci=None)
    return pr


def test_a_flaky_job_costs_one_rerun_and_foundrys_own_jobs_are_not_ci(foundry, pr, agent):
    pr.check("gemini reviews", "failure", workflow="Foundry gemini review")
    pr.check("foundry/gemini", "error", workflow="")
    for number in range(120):
        pr.check(f"shard {number}")
    pr.check("test", "failure")
    assert checked(foundry).reason == "Waiting for CI to finish test."
    pr.check("test")
    assert (checked(foundry).state, len(pr.repo.reruns), agent.prompts(FIX)) == ("ready", 1, [])


def test_a_check_with_no_result_is_neither_green_nor_a_fix(foundry, pr, agent, clock):
    pr.check("test", "action_required")
    assert "needs a maintainer's approval" in checked(foundry).reason
    pr.check("test", "in_progress")
    assert checked(foundry).state == "reviewing"
    clock.advance(7300)
    assert "did not finish test within CI_TIMEOUT" in checked(foundry).reason
    for _ in range(2):
        pr.check("test", "cancelled")
        task = checked(foundry)
    assert (task.state, task.gates, len(pr.repo.reruns)) == ("attention", ".RKGS", 1)
    assert "CI cancelled test" in task.reason and not agent.prompts(FIX)


def test_a_check_that_starts_again_days_later_gets_a_deadline_of_its_own(foundry, pr, clock):
    pr.check()
    assert checked(foundry).state == "ready"
    clock.advance(3 * 86400)
    pr.check("test", "in_progress")
    assert [checked(foundry).state for _ in range(2)] == ["reviewing"] * 2
    clock.advance(7300)
    assert checked(foundry).state == "attention"


def test_a_required_check_that_never_reports_is_named_until_the_rule_goes(foundry, pr, clock):
    pr.repo.rules.required_checks = ["e2e"]
    pr.check()
    assert checked(foundry).reason == "Waiting for the required check e2e to begin."
    clock.advance(1000)
    assert "e2e never reported" in checked(foundry).reason
    pr.repo.rules.required_checks = []
    assert checked(foundry).state == "ready"


def test_a_failure_deep_in_a_50_mb_log_reaches_the_agent_on_a_free_plan_with_no_checks_api(foundry, pr, agent):
    pr.repo.checks_readable, pr.repo.free_plan = False, True
    noise = f"2026-01-01T00:00:00.0Z {'compiling ' * 22}\n" * 103_000
    log = f"{noise}AssertionError: 2 != 20\n{noise}##[error]Process completed with exit code 1.\n"
    for _ in range(2):
        pr.check("test", "failure", log=log)
        foundry("check")
    (fix,) = agent.prompts(FIX)
    assert "AssertionError: 2 != 20" in fix and len(fix) < 20_000

    all_report(pr)
    foundry("check")
    foundry("merge", "shop-issue-1")
    assert pr.state == "MERGED"


def test_a_repo_with_no_ci_passes_after_two_minutes_and_says_so(foundry, ci_repo, clock):
    ci_repo.commit({".github/workflows/ci.yml": None})
    all_report(foundry.work_until_pr(ci_repo.open_issue("Add tax")), ci=None)
    assert checked(foundry).reason == "Waiting for CI to begin."
    clock.advance(121)
    task = checked(foundry)
    assert task.state == "ready" and "nothing was tested" in task.reason


def test_a_red_base_costs_one_notice_and_no_fix_and_work_goes_on_when_it_recovers(foundry, ci_repo, agent):
    ci_repo.check(ci_repo.tip("trunk"), "test", "failure")
    for title in ("Add tax", "Add fees", "Add tips"):
        ci_repo.open_issue(title)
    foundry("orchestrate")
    *reviewed, late = ci_repo.pulls
    for pr in reviewed:
        all_report(pr, ci="failure")
    late.check("test", "failure")
    foundry("check")
    assert "test failed on trunk too" in foundry.status(reviewed[0]).reason

    heads, mended = [pr.head for pr in ci_repo.pulls], ci_repo.commit({"app.py": "TOTAL = 2\n"})
    ci_repo.check(mended, "lint", "in_progress")
    foundry("check")
    assert [pr.head for pr in ci_repo.pulls] == heads

    for name in ("lint", "test"):
        ci_repo.check(mended, name, "success")
    all_report(late, ci=None)
    foundry("check")
    for pr in ci_repo.pulls:
        assert pr.file("app.py") == "TOTAL = 2\n"
        pr.check()
    foundry("check")
    assert [task["state"] for task in foundry.json("status")] == ["ready"] * 3
    assert sum("on trunk too" in notice for notice in foundry.notices()) == 1
    assert not agent.prompts(FIX) and not ci_repo.reruns


def test_the_same_failure_after_each_fix_ends_the_loop(foundry, pr, agent):
    foundry.env["ESCALATION_LADDER"] = "codex"
    for _ in range(3):
        all_report(pr, ci=None)
        pr.check("jenkins", "failure", workflow="", log="2 tests failed")
        task = checked(foundry)
    assert (task.state, len(agent.prompts(FIX))) == ("attention", 2)
    assert "no progress on the failed check jenkins" in task.reason
