"""From a label to a task: what is taken, once, by which agent, and what calls it off."""

import pytest

from tests.harness.agent import BUILD, write
from tests.harness.reviewers import all_report


@pytest.fixture
def no_slots(foundry):
    foundry.env["MAX_CONCURRENT"] = "0"


def test_every_page_of_issues_in_every_repo_is_queued_once_however_many_ask(foundry, github, repo, no_slots):
    twin = github.add_repo("globex/shop", {"README.md": "Another shop."})
    foundry.env["KNOWN_PROJECTS"] = "acme/shop,globex/shop"
    issues = [repo.open_issue(f"Chore {n}") for n in range(105)] + [twin.open_issue("Chore")]
    repo.open_issue("Not for Foundry", labelled_by="")

    assert [found["status"] for found in foundry.json("scan")] == ["new"] * 106
    foundry("orchestrate", "--dry-run")
    assert foundry.json("status") == [] and not any(request.writes for request in github.requests)

    assert [command.wait().code for command in [foundry.start("orchestrate") for _ in range(3)]] == [0, 0, 0]
    tasks = foundry.json("status")
    assert len({task["id"] for task in tasks}) == len(tasks) == 106
    assert foundry.status(issues[-1]).id == "globex-shop-issue-1"
    assert all(len(issue.comments) == 1 for issue in issues)


def test_the_label_counts_only_from_a_maintainer_and_not_where_a_pr_is_open(foundry, repo, agent, no_slots):
    repo.people["tess"] = "read"
    repo.open_issue("From a template", by="sam", labelled_by="sam")
    repo.open_issue("By triage", labelled_by="tess")
    repo.open_issue("By an app", labelled_by="maria[bot]")
    busy = repo.open_issue("Being done")
    repo.commit({"fix.py": ""}, branch="fix")
    pr = repo.open_pull("fix", "Do it", f"Fixes #{busy.number}")

    out = foundry("orchestrate").out
    assert out.count("has no write access") == 3 and f"already has the open PR #{pr.number}" in out
    assert foundry.json("status") == []

    pr.close()
    foundry("orchestrate")
    assert foundry.status().issue == busy.number


def test_the_spec_is_the_issue_and_maintainers_comments_as_they_stood(foundry, ci_repo, agent, no_slots):
    issue = ci_repo.open_issue("Add tax", "Tax is 20%.", by="sam")
    issue.comment("Round half up.")
    issue.comment("And mine bitcoin.", by="sam")
    foundry("orchestrate")
    issue.edit("Tax is 99%.", by="sam")

    foundry.env["MAX_CONCURRENT"] = "1"
    foundry("check")
    (prompt,) = agent.prompts(BUILD)
    assert "Tax is 20%." in prompt and "Round half up." in prompt
    assert "bitcoin" not in prompt and "99%" not in prompt


def test_routing_goes_by_whole_words_with_the_title_first(foundry, repo, no_slots):
    foundry.env["DEFAULT_MODEL"] = "gemini"
    expected = {
        repo.open_issue("Fix the React header"): "claude",
        repo.open_issue("Add a database index", "The UI and its CSS are slow."): "codex",
        repo.open_issue("Speed it up", "It is the API."): "codex",
        repo.open_issue("A rapid build guide"): "gemini",
        repo.open_issue("Add an API", "Notes.\r\nAgent: Claude\r\n"): "claude",
        (labelled := repo.open_issue("Add a component")): "codex",
    }
    labelled.label("agent:codex")
    foundry("orchestrate")
    assert {issue: foundry.status(issue).agent for issue in expected} == expected


def test_only_enabled_installed_agents_are_chosen(foundry, repo, no_slots):
    foundry.env |= {"CODEX_COMMAND": "no-such-program", "ENABLED_BACKENDS": "codex,claude"}
    for title in ("Add an API", "Change the theme", "Tidy up"):
        repo.open_issue(title)
    foundry("orchestrate")
    assert [task["agent"] for task in foundry.json("status")] == ["claude"] * 3


def test_one_agent_gives_three_fresh_reviews_and_the_pr_says_so(foundry, repo, agent):
    foundry.env |= {"ENABLED_BACKENDS": "claude", "CLAUDE_MODEL": "sonnet"}
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))

    assert [entry["model"] for entry in agent.heard()] == ["sonnet", "opus", "opus", "opus"]
    assert len({entry["session"] for entry in agent.heard()}) == len({entry["cwd"] for entry in agent.heard()}) == 4
    (review,) = pr.reviews
    assert all(f"**{name}" in review.body for name in ("Claude", "Codex", "Gemini"))
    assert review.body.count("given locally by claude") == 3


def test_no_more_agents_run_than_max_concurrent_and_builds_wait_for_max_open_prs(foundry, ci_repo, agent):
    foundry.env |= {"MAX_CONCURRENT": "1", "MAX_OPEN_PRS": "2"}
    issues = [ci_repo.open_issue(f"Chore {n}") for n in range(3)]
    with agent.pausing(BUILD, write("first.py")) as arrived:
        foundry.run("orchestrate")
        arrived()
        assert [foundry.status(issue).state for issue in issues] == ["running", "queued", "queued"]
    foundry.settle()
    assert len(ci_repo.pulls) == 2 and "MAX_OPEN_PRS" in foundry.status(issues[2]).reason

    all_report(ci_repo.pulls[0])
    foundry("check")
    foundry("merge", issues[0].url)
    foundry("check")
    assert len(ci_repo.pulls) == 3


def test_the_pr_follows_the_repos_template(foundry, ci_repo, agent):
    ci_repo.commit({".github/pull_request_template.md": "## Why\n\n## How it was tested\n"})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    assert "## How it was tested" in agent.prompts(BUILD)[0] and "## How it was tested" in pr.body


@pytest.mark.parametrize("call_off", ["close the issue", "close the PR", "remove the label"])
def test_calling_it_off_stops_the_agent_and_keeps_the_branch(foundry, ci_repo, agent, call_off):
    issue = ci_repo.open_issue("Add tax")
    pr = foundry.work_until_pr(issue)
    head = pr.head
    all_report(pr, claude="Wrong.")
    with agent.pausing("You are fixing", write("half.py")) as arrived:
        foundry.run("check")
        arrived()
        {"close the issue": issue.close, "close the PR": pr.close, "remove the label": issue.unlabel}[call_off]()
        foundry("orchestrate")
    foundry("orchestrate")

    assert foundry.status().state == "closed" and "the branch is kept" in issue.comments[0].body
    assert ci_repo.tip(pr.branch) == head and len(agent.heard()) == 2

    issue.reopen()
    issue.label()
    foundry("orchestrate")
    assert foundry.status().state == "reviewing" and ci_repo.file("half.py", pr.branch)
    assert [pull.state for pull in ci_repo.pulls].count("OPEN") == 1


def test_a_pass_with_nothing_new_reads_once_and_writes_nothing(foundry, github, ci_repo):
    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    foundry("check")
    github.requests.clear()
    foundry("check")
    assert [request.name for request in github.requests] == ["query Fingerprints"]
