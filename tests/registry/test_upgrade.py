"""The released Foundry starts some work, and this one finishes it with nothing repeated."""

import contextlib
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.harness import forks
from tests.harness.agent import BUILD, FIX, report, write
from tests.harness.reviewers import all_report

RELEASE = "278e417"
PLAN = """
goal: Sell gift cards.
tasks:
  - id: table
    title: A table for the cards
    instructions: Store the cards.
    agent: claude
    retries: 0
    acceptance: {exists: [app.py], matches: {app.py: TOTAL}, criteria: [It is named “cards”.]}
  - id: page
    instructions: Show the cards.
    depends_on: [table]
  - id: mail
    instructions: Mail the cards.
    depends_on: [table, page]
"""


@pytest.fixture(scope="module")
def released_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    with forks.server(folder) as address:
        yield address


@pytest.fixture
def released(foundry, released_server):
    @contextlib.contextmanager
    def running_the_release():
        present, foundry.address = foundry.address, released_server
        yield
        foundry.address = present

    return running_the_release


def test_a_pr_a_fix_a_halt_and_a_plan_are_finished_with_nothing_repeated(foundry, released, ci_repo, agent):
    foundry.env["MAX_OPEN_PRS"] = "9"
    (foundry.user_home / "cards.yml").write_text(PLAN)
    with released():
        ready, fixed, halted, draft = (foundry.work_until_pr(ci_repo.open_issue(f"Job {n}")) for n in range(4))
        draft.draft = True
        all_report(ready)
        all_report(draft)
        all_report(fixed, claude="The rate is wrong — by half.")
        fixed.comment("/foundry Round half up.")
        foundry("check")
        foundry("halt", halted.url)
        foundry("enqueue", "acme/shop", "cards.yml")
        foundry("respawn", "shop-cards-page", "gemini")
        before = foundry.json("status"), foundry.notices(), agent.prompts()
    assert not (foundry.home / "registry.format-1.db").exists()

    enqueued = foundry.json("enqueue", "acme/shop", "cards.yml")
    foundry("check")
    assert (foundry.home / "registry.format-1.db").exists()
    assert (enqueued["added"], enqueued["changed"], foundry.json("queue")["drift"]) == ([], [], {})
    assert [task["state"] for task in foundry.json("status")] == [task["state"] for task in before[0]]
    assert (foundry.notices(), agent.prompts()) == before[1:]

    # A ready PR that CI runs on again is the same news as before.
    ready.check("test", "in_progress")
    foundry("check")
    ready.check("test", "success")
    foundry("check")
    assert foundry.notices() == before[1]

    foundry("resume", halted.url)
    draft.draft = False
    while unmerged := [pr for pr in ci_repo.pulls if pr.state == "OPEN"]:
        for pr in unmerged:
            all_report(pr)
            foundry("merge", pr.url)
    assert Counter(task["state"] for task in foundry.json("status")) == {"merged": 7, "closed": 1}
    assert (len(ci_repo.pulls), len(agent.prompts(BUILD)), len(agent.prompts(FIX))) == (7, 7, 1)


def test_a_refused_merge_is_not_tried_again_at_once(foundry, released, ci_repo, github, agent):
    foundry.env["AUTO_MERGE_LOW_RISK"] = "true"
    agent.on(BUILD, write("notes.md"), report())
    with released():
        pr = foundry.work_until_pr(ci_repo.open_issue("Write it down"))
        all_report(pr)
        github.fail("merge$", 405, 1)
        foundry("check")
    foundry("check")
    assert foundry.status().state == "attention"
    foundry("nudge", pr.url)
    assert foundry.status().state == "merged"
