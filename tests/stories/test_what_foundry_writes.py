import json

from tests.harness.agent import BUILD, FIX, report, write


def edits_the_pr(**keys):
    return {"say": json.dumps({"title": "Mend it", "summary": "Mended.", "answers": [], **keys})}


def test_a_title_check_is_mended_with_no_commit_and_the_squash_says_what_was_merged(foundry, repo, agent):
    agent.on(BUILD, write("tax.py"), report("Add tax", "Adds 2%.\n\nRun `npm i @types/node`.\n\nFixes #1"))
    agent.on(FIX, edits_the_pr(pr_title="feat: add tax", pr_description="Adds 20%.\n\nRun `npm i @types/node`."))
    repo.on_rerun = lambda check: repo.check(check.commit, check.name, "failure", workflow="Title")
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    head = pr.head
    pr.body = pr.body.replace("Adds 2%.", "Adds 2%.\r\n\r\nAgreed with @finance.")
    pr.check("test")
    pr.check("title", "failure", workflow="Title")
    foundry("check")
    assert (pr.title, pr.head, foundry.status().state) == ("feat: add tax", head, "reviewing")
    assert pr.body.startswith("Fixes #1\n\nAdds 20%.\n\nAgreed with @finance.\n\nRun `npm i @types/node`.\n\n<sub>")
    assert "<!-- foundry:pr " in pr.body

    pr.check("title", workflow="Title")
    foundry("check")
    assert (foundry.status().state, len(agent.prompts(FIX))) == ("ready", 1)
    pr.push({"notes.md": "Tax."})
    pr.check("test")
    foundry("check")
    foundry("merge", "shop-issue-1")
    message, credit = repo.git("log", "-1", "--format=%B", pr.base).strip().rsplit("\n\n", 1)
    assert (
        message == "feat: add tax (#2)\n\nAdds 20%.\n\nAgreed with `@finance`.\n\nRun `npm i @types/node`.\n\nFixes #1"
    )
    assert credit.startswith("Co-authored-by: maria") and "\n" not in credit


def test_a_title_check_that_no_edit_starts_is_run_again(foundry, repo, agent, clock):
    agent.on(FIX, edits_the_pr(pr_title="feat: add tax"))
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    repo.on_rerun = lambda check: repo.check(check.commit, check.name, "success" if ":" in pr.title else "failure")
    pr.check("test", "failure")
    foundry("check")
    clock.advance(121)
    foundry("check")
    assert (foundry.status().state, len(agent.prompts(FIX))) == ("ready", 1)


def test_a_rounds_reviews_are_one_with_inline_comments_and_a_persons_title_stays(foundry, github, repo, agent):
    agent.on(BUILD, write("tax.py"), report())
    agent.reviewer("claude", "The rate is wrong.", path="tax.py")
    agent.reviewer("codex", "This file is not in the diff.", path="app.py")
    issue = repo.open_issue("Add tax")
    with agent.pausing(FIX, then=[write("tax.py", "RATE = 20\n"), edits_the_pr(pr_title="The agent's")]) as arrived:
        foundry.run("orchestrate")
        arrived()
        (pr,) = issue.pulls
        (review,), (thread,) = pr.reviews, pr.threads
        pr.title = "Maria's"
    foundry.settle()
    assert all(words in review.body for words in ("Claude", "Codex", "Gemini", "not in the diff"))
    assert (thread.path, thread.line) == ("tax.py", 1) and "The rate is wrong." in thread.comments[0].body

    (fix,) = agent.prompts(FIX)
    assert "(maintainer)" not in fix and thread.resolved and pr.title == "Maria's"
