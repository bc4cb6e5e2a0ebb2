import pytest

from tests.harness.agent import BUILD, FIX, REVIEW, report, write
from tests.harness.reviewers import all_report, says
from tests.stories.test_gates import checked


@pytest.fixture
def pr(foundry, ci_repo):
    return foundry.work_until_pr(ci_repo.open_issue("Add tax"))


def refusal(foundry):
    result = foundry("merge", "shop-issue-1", code=None)
    assert result.code
    return result.err


def test_a_conflict_is_resolved_with_no_wait_for_checks_and_the_result_is_reviewed(foundry, ci_repo, agent):
    agent.on(BUILD, write("app.py", "TOTAL = 2\n"), report())
    agent.on(FIX, write("app.py", "TOTAL = 5\n"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, ci=None)
    ci_repo.commit({"app.py": "TOTAL = 3\n"})
    assert (checked(foundry).gates, pr.file("app.py")) == ("....S", "TOTAL = 5\n")


def test_only_the_oldest_pr_is_updated_and_only_if_required_and_it_keeps_its_reviews(foundry, ci_repo, agent, clock):
    for title in ("Add tax", "Add fees"):
        ci_repo.open_issue(title)
    foundry("orchestrate")
    first, second = ci_repo.pulls
    for pr in ci_repo.pulls:
        all_report(pr, gemini=None)
    clock.advance(601)
    ci_repo.commit({"news.md": "News."})
    assert checked(foundry, first).state == "ready" and not first.file("news.md")

    ci_repo.rules.up_to_date = True
    assert checked(foundry, first).gates == ".RKGS"
    assert f"after PR #{first.number}" in checked(foundry, second).reason
    assert first.file("news.md") and not second.file("news.md")

    first.check()
    foundry("merge", foundry.status(first).id)
    assert checked(foundry, second).gates == ".RKGS" and not agent.prompts(REVIEW)


def test_the_repos_merge_methods_are_followed_as_they_stand_now(foundry, pr):
    all_report(pr)
    foundry("check")
    pr.repo.merge_methods, pr.repo.rules.merge_methods = ["merge"], ["squash", "rebase"]
    assert "No merge method" in refusal(foundry)
    pr.repo.merge_methods = ["merge", "rebase"]
    foundry("merge", "shop-issue-1")
    assert pr.merged_with == "rebase"


def test_an_admins_token_waits_for_a_required_approval_and_says_so_once(foundry, pr, clock):
    pr.repo.rules.approvals = 1
    all_report(pr)
    foundry("check")
    clock.advance(86400)
    pr.computing = True
    assert checked(foundry).state == "reviewing"
    pr.computing = False
    assert "a person's approval" in refusal(foundry)
    assert sum("a person's approval" in notice for notice in foundry.notices()) == 1

    pr.review(state="APPROVED")
    foundry("merge", "shop-issue-1")
    assert pr.state == "MERGED"


def test_our_threads_are_resolved_and_a_persons_is_answered_and_named(foundry, pr):
    pr.repo.rules.resolve_threads = True
    all_report(pr, claude="The rate is wrong.", codex="No test covers it.")
    pr.review(inline=[("app.py", 1, "Name the constant.")])
    foundry("check")
    all_report(pr, claude=says(minor=["Rename it."]))

    assert "Still open: maria's on app.py" in refusal(foundry)
    assert [(t.resolved, len(t.comments)) for t in pr.threads] == [(True, 2), (True, 2), (False, 2), (True, 2)]
    pr.threads[2].resolved = True
    assert checked(foundry).state == "ready"


def test_a_required_review_status_that_is_red_is_named_at_once(foundry, pr):
    pr.repo.rules.required_checks = ["foundry/claude"]
    all_report(pr)
    pr.check("foundry/claude", "error", workflow="")
    task = checked(foundry)
    assert task.state == "attention" and "foundry/claude has not passed" in task.reason


def test_a_pr_that_the_merge_queue_drops_is_never_shown_as_merged(foundry, pr, clock):
    pr.repo.rules.merge_queue = True
    all_report(pr)
    foundry("merge", "shop-issue-1")
    assert pr.in_queue and "in the merge queue" in checked(foundry).reason

    pr.eject("e2e")
    assert "e2e failed" in refusal(foundry) and foundry.status().state == "attention"
    foundry("nudge", "shop-issue-1")
    foundry("merge", "shop-issue-1")
    clock.advance(7300)
    assert "still in the merge queue" in checked(foundry).reason

    pr.eject("e2e")
    pr.push({"more.py": "MORE = 1\n"})
    all_report(pr)
    foundry("check")
    foundry("merge", "shop-issue-1")
    pr.merge()
    assert checked(foundry).state == "merged"


def test_the_wait_for_github_to_work_out_a_merge_is_quiet_and_has_a_deadline(foundry, pr, clock):
    all_report(pr)
    foundry("check")
    clock.advance(86400)
    pr.computing = True
    assert checked(foundry).state == "ready"
    clock.advance(7300)
    assert checked(foundry).state == "attention"
    pr.computing = False
    assert checked(foundry).state == "ready"


def test_a_push_in_the_last_instant_is_not_merged(foundry, pr, github):
    all_report(pr)
    foundry("check")
    github.before = lambda request: request.path.endswith("/merge") and pr.push({"late.py": "LATE = 1\n"})
    assert "modified" in refusal(foundry)
    assert (pr.state, checked(foundry).state) == ("OPEN", "reviewing")


def test_a_hold_or_a_halt_takes_a_pr_out_of_the_merge_queue(foundry, pr):
    pr.repo.rules.merge_queue = True
    all_report(pr)
    foundry("merge", "shop")
    pr.comment("/hold")
    assert "It is on hold" in checked(foundry).reason and not pr.in_queue

    pr.comment("/hold cancel")
    foundry("merge", "shop")
    assert pr.in_queue
    assert "Halted" in foundry("halt", "shop").out and not pr.in_queue
