import pytest

from foundry_gh.core.verdict import ERROR, Verdict, marker
from tests.harness.agent import BUILD, FIX, REVIEW, report, write
from tests.harness.reviewers import all_report, says

NO_VERDICT = Verdict(ERROR, "There was no reply.")


@pytest.fixture
def pr(foundry, ci_repo):
    foundry.env["REVIEW_MODE"] = "ci"
    return foundry.work_until_pr(ci_repo.open_issue("Add tax"))


def checked(foundry, item=None):
    foundry("check")
    return foundry.status(item)


def test_a_pr_that_nothing_reports_on_is_not_ready_and_the_deadline_names_who_never_came(foundry, pr, clock):
    assert foundry.status().reason == (
        f"Waiting for claude, codex and gemini to review {pr.head[:7]}, and for CI to begin."
    )
    assert "Waiting for claude" in foundry("merge", "shop-issue-1", code=None).err
    clock.advance(10_000, asleep=True)
    assert checked(foundry).state == "reviewing"

    clock.advance(2000)
    task = checked(foundry)
    assert (task.state, pr.state) == ("attention", "OPEN")
    assert "claude never reported" in task.reason and "codex never reported" in task.reason

    all_report(pr, ci=None)
    assert "CI never began" in checked(foundry).reason
    pr.check()
    assert checked(foundry).state == "ready"


def test_approvals_and_merges_count_for_one_commit(foundry, pr):
    all_report(pr)
    assert checked(foundry).state == "ready"
    first, second = pr.head, pr.push({"more.py": "MORE = 1\n"})
    pr.check()

    assert f"is now at {second[:7]}, not {first[:7]}" in foundry("merge", "shop-issue-1", code=None).err
    assert foundry.status().gates == "C...S"
    all_report(pr)
    assert "is now at" in foundry("merge", "shop-issue-1", "--sha", first, code=None).err
    assert pr.state == "OPEN"
    foundry("merge", "shop-issue-1", "--sha", second[:7])
    assert pr.state == "MERGED"


def test_a_person_called_claude_gives_no_verdict(foundry, pr):
    pr.repo.people |= {"claude": "write", "github-actions": "write"}
    all_report(pr, claude=None)
    pr.review("Fine.", "APPROVED", by="claude")
    for login in ("claude", "github-actions", "claude[bot]", "owner"):
        pr.review(marker("claude", "approve", pr.head), by=login)
    pr.review("Looks good to me!", by="github-actions[bot]")
    assert checked(foundry).gates == "C.KGS"


@pytest.mark.parametrize("mode", ["ci", "auto"])
@pytest.mark.parametrize("failure", ["error", "silence"])
def test_a_failing_reviewer_is_retried_then_run_here_or_named(foundry, pr, agent, clock, mode, failure):
    def fail():
        pr.check("codex reviews", workflow="Foundry codex review")
        pr.verdict("codex", NO_VERDICT) if failure == "error" else clock.advance(1900)
        return checked(foundry)

    foundry.env["REVIEW_MODE"] = mode
    all_report(pr, codex=None)
    assert (fail().state, len(pr.repo.reruns), agent.prompts(REVIEW)) == ("reviewing", 1, [])

    task = fail()
    assert len(pr.repo.reruns) == 1
    if mode == "auto":
        assert (task.state, len(agent.prompts(REVIEW))) == ("ready", 1)
    else:
        assert task.state == "attention" and task.reason.startswith("codex ")
        foundry("nudge", task.id)
        assert len(pr.repo.reruns) == 2


def test_a_local_reviewer_that_only_writes_prose_is_retried_then_named(foundry, ci_repo, agent):
    foundry.env["REVIEW_MODE"] = "local"
    ci_repo.commit({".foundry.yml": "reviewers: [codex]\n"})
    agent.on(REVIEW, {"say": "Looks good to me!"})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)

    task = checked(foundry)
    assert (task.state, task.gates) == ("attention", "CR.GS")
    assert "codex could not review" in task.reason


def test_a_vendors_workflow_of_the_same_file_name_is_not_waited_for(foundry, ci_repo):
    ci_repo.commit({".github/workflows/claude-code-review.yml": "name: Claude Code Review\non: [pull_request]\n"})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr, claude=None)
    pr.check("claude-review", workflow="Claude Code Review")
    assert checked(foundry).state == "ready"


def test_an_outage_changes_nothing_and_merges_nothing(foundry, ci_repo, github, agent):
    foundry.env["AUTO_MERGE_LOW_RISK"] = "true"
    agent.on(BUILD, write("guide.md"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add a guide"))
    all_report(pr, ci="failure")
    before = foundry.status()
    github.fail()

    result = foundry("check", code=None)
    assert result.code and len(result.err.splitlines()) == 1
    assert (foundry.status().reason, pr.state) == (before.reason, "OPEN")


def test_a_ready_pr_does_not_keep_the_next_from_its_fix(foundry, ci_repo, agent):
    issues = [ci_repo.open_issue("Add tax"), ci_repo.open_issue("Add fees")]
    foundry("orchestrate")
    first, second = ci_repo.pulls
    all_report(first)
    all_report(second, claude=says("It is wrong."))
    foundry("check")
    assert (foundry.status(first).state, foundry.status(second).fix_cycles) == ("ready", 1)
    assert len(agent.prompts(FIX)) == 1 and all(issue.state == "OPEN" for issue in issues)


def test_ci_install_opens_one_pr_wired_to_the_repos_workflows_and_lists_missing_secrets(foundry, repo):
    gate = ".github/workflows/foundry-gate.yml"
    repo.secrets = ["ANTHROPIC_API_KEY"]
    assert foundry.json("ci", "install", "acme/shop")["missing_secrets"] == ["OPENAI_API_KEY", "GEMINI_API_KEY"]
    foundry("ci", "install", "acme/shop")
    (pr,) = repo.pulls
    assert '["CI", "Foundry Claude review"' in pr.file(gate)

    pr.merge()
    assert foundry.json("ci", "install", "acme/shop")["pr_url"] is None
    repo.commit({gate: "name: Edited\n"})
    foundry("ci", "install", "acme/shop")
    assert repo.pulls[1].changed_files == [gate]


def test_a_public_repo_gets_no_gate(foundry, repo):
    repo.private = False
    assert "foundry daemon" in foundry("ci", "install", "acme/shop", "--gate", code=None).err
    assert not repo.pulls
    foundry("ci", "install", "acme/shop")
    assert not [path for path in repo.pulls[0].changed_files if "gate" in path]
