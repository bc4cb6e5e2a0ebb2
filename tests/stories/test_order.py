"""Dependencies and priorities among issues."""

from tests.harness.agent import BUILD, write
from tests.harness.reviewers import all_report


def merge(foundry, pr):
    all_report(pr)
    foundry("merge", pr.url)


def test_a_task_waits_for_its_dependencies_and_starts_from_the_new_base(foundry, ci_repo, agent):
    agent.on([BUILD, "Add the table"], write("table.sql"), times=1)
    table = ci_repo.open_issue("Add the table")
    manual = ci_repo.open_issue("Buy the domain", labelled_by="")
    by_line = ci_repo.open_issue("Add the page", f"It needs data.\r\n\r\n- **Depends on** #1 and {manual.url}\r\n")
    by_link = ci_repo.open_issue("Add the export")
    by_link.blocked_by.append(table)

    foundry("orchestrate")
    assert len(ci_repo.pulls) == 1
    assert {task["id"]: task["waits_for"] for task in foundry.json("queue")["tasks"]} == {
        "shop-issue-3": ["shop-issue-1", "acme/shop#2"],
        "shop-issue-4": ["shop-issue-1"],
    }

    merge(foundry, table.pulls[0])
    assert by_link.pulls[0].file("table.sql") and by_link.pulls[0].changed_files == ["shop-issue-4.py"]
    assert not by_line.pulls and "acme/shop#2" in by_line.comments[0].body

    manual.close()
    foundry("check")
    assert by_line.pulls


def test_a_cycle_and_a_dependency_that_ended_unmerged_are_named(foundry, ci_repo, agent):
    first = ci_repo.open_issue("First", "Depends on #2")
    second = ci_repo.open_issue("Second", "depends on: #1")
    dropped = ci_repo.open_issue("Dropped", labelled_by="")
    dropped.state_reason = "NOT_PLANNED"
    dropped.close()
    orphan = ci_repo.open_issue("Orphan", "Depends on #3, #99")
    foundry("orchestrate")
    foundry("check")

    assert not agent.heard()
    assert "cycle: shop-issue-1 → shop-issue-2 → shop-issue-1" in foundry.status(first).reason
    assert "acme/shop#3 and acme/shop#99 (not found), which ended unmerged" in foundry.status(orphan).reason

    foundry("approve", orphan.url)
    second.edit("It can go first.")
    second.label()
    foundry("orchestrate")
    assert orphan.pulls and second.pulls and foundry.status(first).state == "queued"


def test_priority_labels_order_the_queue(foundry, ci_repo):
    foundry.env["MAX_CONCURRENT"] = "0"
    issues = [ci_repo.open_issue(f"Chore {n}") for n in range(4)]
    issues[0].label("priority: low")
    issues[2].label("Priority/High")
    foundry("orchestrate")
    issues[3].label("P0")
    foundry("check")
    order = ["shop-issue-4", "shop-issue-3", "shop-issue-2", "shop-issue-1"]
    assert [line.split()[1] for line in foundry("queue").out.splitlines()] == order

    foundry.env["MAX_CONCURRENT"] = "1"
    foundry("check")
    assert [event.task for event in foundry.events() if event.kind == "run started"] == order


def test_scan_lists_the_backlog_and_nothing_takes_it_unasked(foundry, ci_repo):
    ci_repo.commit({"specs/backlog/gift cards.md": "Add gift cards", "specs/backlog/.keep": ""})
    assert "foundry spawn acme/shop 'specs/backlog/gift cards.md'" in foundry("scan").out
    foundry("orchestrate")
    assert foundry.json("status") == []

    foundry("spawn", "acme/shop", "specs/backlog/gift cards.md")
    assert [found["task"] for found in foundry.json("scan")] == ["shop-gift-cards"]
