"""Tasks go on, and nothing is dropped, where the real GitHub differs from its schema."""

import pytest

from foundry_gh.demo.standin.store import OWNER
from tests.harness.agent import BUILD, FIX, report, write
from tests.harness.reviewers import all_report


@pytest.fixture
def pr(foundry, ci_repo):
    return foundry.work_until_pr(ci_repo.open_issue("Add tax"))


@pytest.mark.parametrize("kind", ["pulls", "issues"])
def test_what_is_not_found_is_gone_only_once_that_lasts(foundry, github, ci_repo, pr, clock, kind):
    for _ in range(2):
        github.not_found = getattr(ci_repo, kind)
        assert "looks again" in foundry("check", code=3).err
        github.not_found = []
        clock.advance(130)
        foundry("check")
        assert foundry.status().state == "reviewing"

    github.not_found = getattr(ci_repo, kind)
    foundry("check", code=3)
    clock.advance(130)
    foundry("check")
    assert sum("was deleted or moved" in notice for notice in foundry.notices()) == 1
    assert foundry.status().state == ("closed" if kind == "pulls" else "reviewing")
    if kind == "pulls":
        github.not_found = [pr]
        pr.close()
        foundry("respawn", "shop")
    all_report(ci_repo.pulls[-1])
    foundry("check")
    assert foundry.status().state == "ready"


def test_github_is_asked_whether_a_pr_can_merge_when_it_stays_unknown(foundry, pr):
    all_report(pr)
    pr.computing = pr.computes_when_asked = True
    foundry("check")
    assert pr.computing
    foundry("check")
    assert foundry.status().state == "ready"


@pytest.mark.parametrize("fault", ["resource limits", "timeout"])
def test_a_batch_is_split_and_what_still_fails_stops_no_other_task(foundry, github, ci_repo, fault):
    for title in ("Add tax", "Add fees", "Add tips"):
        ci_repo.open_issue(title)
    foundry("orchestrate")
    heavy, *others = ci_repo.pulls
    for pr in others:
        all_report(pr)
    if fault == "timeout":
        github.times_out = lambda ids: len(set(ids)) > 1 or f"node:{heavy.id}" in ids
    else:
        github.most_nodes, github.unreadable = 2, [heavy]

    foundry("check", code=3)
    assert [foundry.status(pr).state for pr in ci_repo.pulls] == ["reviewing", "ready", "ready"]


def test_a_repo_behind_saml_is_named_and_stops_no_other(foundry, github, ci_repo):
    walled = github.add_repo("globex/bank", {"README.md": "A bank."})
    foundry.env |= {"KNOWN_PROJECTS": "globex/bank,acme/shop", "MAX_CONCURRENT": "0"}
    walled.open_issue("Add interest")
    foundry("orchestrate")
    walled.needs_saml = True
    issue = ci_repo.open_issue("Add tax")

    assert "SAML" in foundry("orchestrate", code=1).err
    foundry.env["MAX_CONCURRENT"] = "1"
    assert "bars the token from globex/bank" in foundry("check", code=1).err
    assert issue.pulls and foundry.status(walled.issues[0]).state == "queued"


@pytest.mark.parametrize("has_links", [True, False])
def test_a_link_that_is_added_swapped_or_removed_is_noticed(foundry, github, ci_repo, has_links):
    foundry.env["MAX_CONCURRENT"], github.has_issue_links = "0", has_links
    issue = ci_repo.open_issue("Add tax")
    first, second = (ci_repo.open_issue(title, labelled_by="") for title in ("Add rates", "Add regions"))
    foundry("orchestrate")
    for issue.blocked_by in ([], [first], [second], []):
        for _ in range(2):
            foundry("check")
        named = [other for other in (first, second) if f"#{other.number}" in foundry.status().reason]
        assert named == (issue.blocked_by if has_links else [])


def test_a_label_whose_event_comes_late_starts_a_task_and_starts_it_again(foundry, ci_repo):
    foundry.env["MAX_CONCURRENT"] = "0"
    issue = ci_repo.open_issue("Add tax", labelled_by="sam")
    for _ in range(2):
        issue.label_with_late_event()
        foundry("orchestrate")
        assert not any(task["state"] == "queued" for task in foundry.json("status"))
        issue.show_late_events()
        foundry("orchestrate")
        assert foundry.status().state == "queued"
        foundry("kill", "shop-issue-1")


def test_nothing_lands_in_the_owners_pending_review(foundry, repo, agent):
    agent.on(FIX, write("tax.py"), report())
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    draft = pr.review("My notes so far.", "PENDING", by=OWNER)
    pr.review("", "CHANGES_REQUESTED", inline=[("app.py", 1, "Round it up.")])
    for _ in range(2):
        pr.check()
        foundry("check")

    assert foundry.status().state == "reviewing" and "Waiting for maria" in foundry.status().reason
    said = "\n".join(comment.body for comment in pr.comments)
    assert f"Claude review of {pr.head[:7]}" in said and "Round it up." in said
    assert draft.body == "My notes so far."


def test_a_conflict_that_lingers_after_it_is_resolved_costs_no_further_run(foundry, ci_repo, agent):
    agent.on(BUILD, write("app.py", "TOTAL = 2\n"), report())
    agent.on(FIX, write("app.py", "TOTAL = 5\n"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    ci_repo.commit({"app.py": "TOTAL = 3\n"})
    pr.dirty_lingers = True
    foundry("check")
    ci_repo.commit({"news.md": "News."})
    foundry("check")
    assert len(agent.prompts(FIX)) == 1 and "git finds none" in foundry.status().reason

    pr.dirty_lingers = False
    all_report(pr)
    foundry("check")
    assert foundry.status().state == "ready"


def test_a_code_owner_rule_is_named_and_waited_for_with_no_deadline(foundry, ci_repo, pr, clock):
    ci_repo.rules.code_owner = "maria"
    all_report(pr)
    for _ in range(2):
        foundry("check")
        clock.advance(86_400)
    assert foundry.status().state == "reviewing" and "a code owner's approval" in foundry.status().reason

    pr.review(state="APPROVED")
    foundry("check")
    assert foundry.status().state == "ready"
