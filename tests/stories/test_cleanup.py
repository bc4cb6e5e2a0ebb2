import re
import subprocess
from pathlib import Path

from tests.harness.agent import BUILD, report, write
from tests.harness.reviewers import all_report


def kept_files(said):
    """The files under each ref that `cleanup` names."""
    return {
        name
        for ref, clone in re.findall(r"(refs/foundry/\S+) in (.+?\.git)", said)
        for name in subprocess.check_output(["git", "-C", clone, "ls-tree", "--name-only", ref], text=True).split()
    }


def test_cleanup_puts_away_only_what_has_ended_and_says_where_unpushed_work_is(foundry, ci_repo, agent, clock):
    agent.on([BUILD, "Held"], write(".foundry.yml"), report())
    merged, ready, held = (ci_repo.open_issue(title) for title in ("Merged", "Ready", "Held"))
    foundry("orchestrate")
    merged.pulls[0].merge()
    all_report(ready.pulls[0])
    held.unlabel()
    foundry("check")
    worktrees = [Path(foundry.json("peek", issue.url)["worktree"]) for issue in (merged, ready, held)]
    (worktrees[0] / "by-hand.py").write_text("Mine.\n")

    assert "Would archive" in foundry("cleanup", "--dry-run").out and all(path.exists() for path in worktrees)
    assert "is ready" in foundry("cleanup", ready.url, code=None).err
    assert kept_files(foundry("cleanup").out) >= {"by-hand.py", ".foundry.yml"}
    assert [path.exists() for path in worktrees] == [False, True, False]
    assert not ci_repo.tip(merged.pulls[0].branch) and ci_repo.tip(ready.pulls[0].branch)

    merged.reopen()
    foundry("orchestrate")
    assert foundry.status().issue == ready.number and len(agent.prompts()) == 3

    clock.advance(15 * 86400, asleep=True)
    assert "logs of 2 runs" in foundry("cleanup").out
    assert "Committed" in foundry("logs", ready.url).out

    held.label()
    foundry("orchestrate")
    assert len(agent.prompts("edits of the last run are still there")) == 1


def test_a_branch_that_was_pushed_to_after_the_merge_stays(foundry, ci_repo):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    pr.merge()
    late = pr.push({"late.py": ""})
    foundry("check")
    assert "stays" in foundry("cleanup", "shop").out and ci_repo.tip(pr.branch) == late


def test_low_disk_stops_new_starts_with_one_notice(foundry, ci_repo, agent):
    foundry.env["MIN_FREE_GB"] = "1000000"
    issues = [ci_repo.open_issue(title) for title in ("One", "Two")]
    foundry("orchestrate")
    foundry("orchestrate")
    (notice,) = foundry.notices()
    assert "MIN_FREE_GB" in notice and not agent.prompts()

    foundry.env["MIN_FREE_GB"] = "0"
    foundry("check")
    assert all(issue.pulls for issue in issues)


def test_a_task_that_never_started_is_archived_too(foundry, ci_repo):
    foundry.env["MIN_FREE_GB"] = "1000000"
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    issue.close()
    foundry("check")
    assert "Archived" in foundry("cleanup").out and not foundry.json("status")
