"""Whatever happens around a task, it goes on or can be ended, and its work is kept."""

import subprocess
from pathlib import Path

import pytest

from foundry_gh.operations.specs import names_a_file
from tests.harness.agent import BUILD, report, write

DAY = 86400


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=Paul", "-c", "user.email=paul@example.com", *words]
    return subprocess.run(command, text=True, capture_output=True, check=True).stdout


def clone_of(foundry):
    (clone,) = foundry.home.glob("repos/*.git")
    return clone


@pytest.mark.parametrize("text", ["my spec.md", "My Documents/tax spec.TXT", "add tax v2.md", "Q3 plan (final).docx"])
def test_a_name_with_spaces_is_a_file(text):
    assert names_a_file(text)


@pytest.mark.parametrize("text", ["Update README.md", "Fix the typo in README.md", "Make app.py faster", "my spec.md."])
def test_a_sentence_about_a_file_is_no_file(text):
    assert not names_a_file(text)


def test_a_commit_on_a_side_branch_outlives_the_next_run(foundry, ci_repo):
    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    tree = Path(foundry.json("peek", "shop")["worktree"])
    git(tree, "switch", "-c", "idea")
    (tree / "idea.py").write_text("Mine.\n")
    git(tree, "add", "idea.py")
    git(tree, "commit", "-m", "My idea")
    git(tree, "switch", "-")
    foundry("steer", "shop", "Go on.")
    assert "+Mine." in git(clone_of(foundry), "log", "-p", "--grep=My idea", "--glob=refs/foundry/kept")


def test_a_clone_sheds_what_was_steered_out_and_keeps_unpushed_work_for_90_days(foundry, ci_repo, agent, clock):
    def holds(text):
        listing = git(clone_of(foundry), "cat-file", "--batch-all-objects", "--batch-check")
        (foundry.folder / "blob").write_text(text)
        return git(foundry.folder, "hash-object", "blob").strip() in listing

    agent.on(BUILD, write(".foundry.yml", "# Huge.\n"), report())
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    # The worktree holds on to the files that its last run began with.
    for text in ("# Smaller.\n", "# Small.\n"):
        agent.on(BUILD, write(".foundry.yml", text), report())
        foundry("steer", "shop", "Make it small.")
    for days, huge in ((0, True), (29, True), (2, False)):
        clock.advance(days * DAY, asleep=True)
        foundry("cleanup")
        assert (holds("# Huge.\n"), holds("# Small.\n")) == (huge, True)

    foundry("close", "shop")
    for days, small in ((0, True), (89, True), (2, False)):
        clock.advance(days * DAY, asleep=True)
        foundry("cleanup")
        assert holds("# Small.\n") == small
