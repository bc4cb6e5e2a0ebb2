"""Branch names, bases, drafts, and working by hand."""

from tests.harness.agent import BUILD, FIX, report, until, write
from tests.harness.reviewers import all_report


def test_a_branch_that_cannot_be_created_costs_no_run(foundry, ci_repo, agent):
    ci_repo.commit({}, branch="foundry")
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert "beside the branch foundry" in foundry.status().reason

    foundry.env["BRANCH_PREFIX"] = "bot"
    ci_repo.rules.name_pattern = {"operator": "regex", "pattern": "^(feature|fix)/"}
    foundry("nudge", "shop-issue-1")
    assert "bot/shop-issue-1 cannot be created: a ruleset" in foundry.status().reason
    assert "must match ^(feature|fix)/" in foundry("diagnose", code=1).out
    assert not agent.prompts()

    ci_repo.commit({".foundry.yml": "branch-prefix: feature/ai-"})
    foundry("nudge", "shop-issue-1")
    assert issue.pulls[0].branch == "feature/ai-shop-issue-1"
    assert foundry("open", "feature/ai-shop-issue-1").out.strip() == issue.pulls[0].url


def test_a_label_a_line_or_a_flag_chooses_the_base(foundry, ci_repo):
    ci_repo.commit({"old.py": "OLD = 1\n"}, branch="Release/2")
    ci_repo.open_issue("By label").label("base: Release/2")
    ci_repo.open_issue("By line", "Do it.\r\n\r\nBase: `Release/2`\r\n")
    ci_repo.open_issue("Neither").comment("Base: Release/2", by="stranger")
    foundry("orchestrate")
    assert "has no branch nope" in foundry("spawn", "acme/shop", "Add some tips", "--base", "nope", code=1).err
    foundry("spawn", "acme/shop", "Add some tips", "--base", "Release/2")
    pulls = sorted(ci_repo.pulls, key=lambda pull: pull.branch)
    assert [(pull.base, bool(pull.file("old.py"))) for pull in pulls] == [*[("Release/2", True)] * 3, ("trunk", False)]


def test_a_draft_is_reviewed_then_offered_to_people_and_merged(foundry, ci_repo, clock):
    habits = "pull-request: {draft: true, labels: [Bot], request-reviews: ['@maria', owner, acme/web]}"
    ci_repo.commit({".foundry.yml": habits})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    assert (pr.draft, pr.labels, pr.requested) == (True, ["Bot"], [])
    all_report(pr)
    foundry("check")
    assert (pr.draft, pr.requested, foundry.status().state) == (False, ["maria", "web"], "reviewing")
    assert any("could not ask owner" in notice for notice in foundry.notices())
    clock.advance(61)
    foundry("merge", "shop-issue-1")
    assert pr.state == "MERGED"


def in_the_shell(foundry, script):
    shell = foundry.folder / "shell"
    shell.write_text(f"#!/bin/sh -e\n{script}\n")
    shell.chmod(0o755)
    foundry.env["SHELL"] = str(shell)
    (foundry.user_home / ".gitconfig").write_text("[user]\nname = O\nemail = o@example.com\n[core]\nhooksPath = hooks")
    return foundry.start("attach", "shop-issue-1")


def test_what_a_person_leaves_goes_on_at_resume_and_their_git_runs_nothing_of_the_agents(foundry, ci_repo, agent):
    ran = foundry.folder / "ran"
    plant = f"""mkdir hooks; printf '#!/bin/sh\\ntouch {ran}' > hooks/pre-commit; chmod +x hooks/pre-commit
        echo deps > .gitignore; git init -q deps
        for folder in . deps; do git -C $folder config alias.st '!touch {ran}'; done"""
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("tax.py", "RATE = 2\n"), {"run": plant}) as arrived:
        foundry.run("orchestrate")
        arrived()
        leave = foundry.folder / "leave"
        attach = in_the_shell(
            foundry,
            f"""git st || git -C deps st || true
            echo 'TIP = 1' >> tax.py; git add -A; git commit -qm 'By hand'; echo loose > loose.txt
            touch '{leave}'; while [ -e '{leave}' ]; do sleep 0.05; done""",
        )
        until(leave.exists)
    assert "still attached" in foundry.run("resume", "shop-issue-1", code=None).err
    leave.unlink()
    assert attach.wait().code == 0 and not ran.exists()
    assert in_the_shell(foundry, "git log -1 --format=%s").wait().out.count("By hand") == 1

    agent.on(BUILD, report())
    foundry("resume", "shop-issue-1")
    (pr,) = issue.pulls
    assert (pr.file("tax.py"), pr.file("loose.txt")) == ("RATE = 2\nTIP = 1\n", "loose\n")
    assert "edited the files by hand" in agent.prompts(BUILD)[-1]
    assert sum("made by hand are kept as refs/foundry/kept/" in event.text for event in foundry.events()) == 1


def test_only_an_edit_by_hand_to_an_open_pr_costs_a_run(foundry, ci_repo, agent):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    for script, fixes in (("git status", 0), ("echo 'TOTAL = 2' > app.py", 1)):
        assert in_the_shell(foundry, script).wait().code == 0
        foundry("resume", "shop-issue-1")
        assert len(agent.prompts(FIX)) == fixes
    assert pr.file("app.py") == "TOTAL = 2\n"
