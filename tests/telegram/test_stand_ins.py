from tests.harness.agent import BUILD, REVIEW, report, write


def test_a_stand_in_is_named_everywhere_and_reviewers_hear_what_is_not_pushed(foundry, telegram, ci_repo, agent):
    foundry.env |= {"ENABLED_BACKENDS": "claude", "REVIEW_MODE": "local"}
    ci_repo.commit({".foundry.yml": "reviewers: [codex]\n", ".gitignore": "lib/\n"})
    agent.on(BUILD, write("guide.md"), write("web/lib/util.py"), report())
    agent.on("will not be pushed", report())
    foundry.work_until_pr(ci_repo.open_issue("Add a guide")).check()

    for out in (foundry("check").out, foundry("check", "--dry-run").out):
        assert "is ready" in out and "Passed: CI, the review by Claude in place of Codex" in out
    assert "web/lib/util.py" in agent.prompts(REVIEW)[0].partition("so they were not pushed")[2]
    assert "Claude in place of Codex" in telegram.sent(": ready")[0].text
    assert "Claude in place of Codex" in foundry("diagnose", "shop").out
