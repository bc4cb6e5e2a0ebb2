"""Whatever happens around a task, it goes on or can be ended, and its work is kept."""

import subprocess
from pathlib import Path

import pytest

from foundry_gh.operations.specs import names_a_file
from tests.harness.agent import BUILD, report, write
from tests.harness.reviewers import all_report

DAY = 86400


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=Paul", "-c", "user.email=paul@example.com", *words]
    return subprocess.run(command, text=True, capture_output=True, check=True).stdout


def clone_of(foundry):
    (clone,) = foundry.home.glob("repos/*.git")
    return clone


FILES = """my spec.md|My Documents/tax spec.TXT|add tax v2.md|Q3 plan (final).docx|my spec.yaml|notes on tax.md
my specs/tax.yaml|api spec.json|list of bugs.txt|plan to migrate.md|Notes from standup.txt|plan for the tax change.md"""
SENTENCES = """Update README.md|Fix the typo in README.md|Make app.py faster|my spec.md.|a typo in README.md
Bump version in package.json|Update config/app.yaml|Spell-check the guide in guide.md|Migrate to Next.js"""


@pytest.mark.parametrize("text", FILES.replace("\n", "|").split("|"))
def test_a_name_with_spaces_is_a_file(text):
    assert names_a_file(text)


@pytest.mark.parametrize("text", SENTENCES.replace("\n", "|").split("|"))
def test_a_sentence_about_a_file_is_no_file(text):
    assert not names_a_file(text)


def test_a_few_words_are_a_sentence_if_they_are_about_a_file_that_the_repo_has(foundry, ci_repo, agent):
    ci_repo.commit({"docs/guide.md": "Teh guide.\n"})
    assert "no file notes on tax.md" in foundry("spawn", "acme/shop", "notes on tax.md", code=1).err
    foundry("spawn", "acme/shop", "Typo in guide.md")
    (prompt,) = agent.prompts(BUILD)
    assert "Typo in guide.md" in prompt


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


def test_the_tasks_of_a_deleted_repo_can_be_closed_and_put_away(foundry, ci_repo, clock):
    merged, _ = (foundry.work_until_pr(ci_repo.open_issue(title)) for title in ("One", "Two"))
    merged.merge()
    foundry("check")
    ci_repo.delete()
    assert "is gone" in foundry("check", code=1).err
    foundry("close", "shop-issue-3")
    foundry("check")
    clock.advance(4 * DAY)
    foundry("cleanup")
    assert not foundry.json("status")


def test_a_task_whose_given_base_is_gone_goes_on_to_another(foundry, github, ci_repo, agent):
    ci_repo.git("branch", "develop", "trunk")
    github.fail("POST .*/pulls$", 422, times=1)
    with agent.pausing(BUILD, write("tax.py")) as arrival:
        foundry.run("spawn", "acme/shop", "Add tax to it.", "--base", "develop")
        arrival()
        ci_repo.git("branch", "--move", "develop", "dev")
    foundry.settle()
    assert "--base BRANCH" in foundry.status().reason
    assert "has no branch deb" in foundry("respawn", "shop", "--base", "deb", code=1).err

    foundry("respawn", "shop", "--base", "dev")
    (pr,) = ci_repo.pulls
    assert pr.base == "dev" and "tax.py" in pr.changed_files
    assert "Change its base on GitHub" in foundry("respawn", "shop", "--base", "trunk", code=4).err


def test_a_renamed_default_branch_is_followed_in_mid_build_and_with_a_pr(foundry, ci_repo, agent):
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("tax.py")) as arrival:
        foundry.run("orchestrate")
        arrival()
        ci_repo.rename_default_branch("main")
    foundry.settle()
    (pr,) = issue.pulls
    assert pr.base == "main"

    all_report(pr)
    ci_repo.rename_default_branch("stable")
    foundry("merge", "shop")
    assert ci_repo.file("tax.py", "stable") and len(agent.prompts()) == 1


def test_a_reopened_pr_goes_on_and_a_late_dependency_holds_its_merge(foundry, ci_repo, agent):
    issue = ci_repo.open_issue("Add tax")
    all_report(pr := foundry.work_until_pr(issue))
    pr.close()
    foundry("check")
    assert "Archived" in foundry("cleanup").out
    pr.reopen()
    foundry("check")
    assert foundry.status().state == "ready" and len(agent.prompts()) == 1

    issue.blocked_by.append(rates := ci_repo.open_issue("Add rates", labelled_by=""))
    assert "#3 to be merged" in foundry("merge", "shop", code=4).err
    rates.close()
    foundry("merge", "shop")
