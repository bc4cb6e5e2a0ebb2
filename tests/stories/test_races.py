import json
import re

from tests.harness.agent import BUILD, REVIEW, ends_with, report, until, write

JUDGE = "You are judging"


def builds(agent, name, text, path="tax.py", **options):
    agent.on(
        BUILD, write(path, text), {"usd": 0.5}, report(f"Add tax {path}", f"The way of {name}."), agent=name, **options
    )


def judge_prefers(agent, word):
    """The order is arbitrary, so the script has a rule for each place."""
    for letter in "AB":
        choice = {"say": json.dumps({"reason": "It rounds to cents.", "winner": letter})}
        agent.on([JUDGE, f"## Entry {letter}\n\n```\ndiff --git a/{word}"], choice)


def test_the_judges_choice_is_the_one_pr_and_a_pick_replaces_it_under_a_persons_commit(foundry, ci_repo, agent):
    builds(agent, "codex", "# By Codex\n", "floor.py")
    builds(agent, "claude", "# By Claude\nROUND = True\n", "cents.py")
    agent.on(BUILD, write("half.py"), {"crash": 1}, agent="gemini")
    judge_prefers(agent, "cents.py")
    issue = ci_repo.open_issue("Add tax")
    issue.label("race")
    pr = foundry.work_until_pr(issue)

    assert list(pr.changed_files) == ["cents.py"] and len({each["cwd"] for each in agent.heard(BUILD)}) == 3
    (prompt,) = agent.prompts(JUDGE)
    assert "floor.py" in prompt and not re.search("codex|claude|gemini|half.py|The way of", prompt, re.IGNORECASE)
    diagnosis = foundry("diagnose", "shop").out
    for words in ("passed", "+2 -0 in", "$0.50", "crashed", "It rounds to cents."):
        assert words in pr.body and words in diagnosis
    assert foundry.json("stats")["by_agent"]["claude"]["wins"] == 1

    foundry("pick", "shop", "codex")
    assert list(pr.changed_files) == ["floor.py"] and len(agent.heard(BUILD)) == 3
    assert "The way of codex." in pr.body and "The way of claude." not in pr.body and "Written by codex" in pr.body
    assert "1 of 1" in foundry("stats").out

    pr.push({"README.md": "Tax, at last.\n"}, by="maria")
    foundry("pick", "shop", "claude")
    assert {"README.md", "cents.py"} <= set(pr.changed_files) and "floor.py" not in pr.changed_files
    pr.push({"cents.py": "ROUND = 2\n"}, by="maria")
    assert "would overwrite what maria did to cents.py" in foundry("pick", "shop", "codex", code=None).err
    assert pr.file("cents.py") == "ROUND = 2\n" and len(ci_repo.pulls) == 1

    foundry("close", "shop")
    assert foundry("cleanup").out.count("refs/foundry/runs/") == 3
    assert not list(foundry.home.glob("worktrees/*")) and not list(foundry.home.glob("agent-state/*"))


def test_with_one_slot_a_steer_reaches_each_entry_and_the_one_that_is_left_needs_no_judge(foundry, ci_repo, agent):
    foundry.env["MAX_CONCURRENT"] = "1"
    issue = ci_repo.open_issue("Add tax", labelled_by="")
    assert "2 to 8" in foundry("spawn", "acme/shop", issue.number, "--race", "codex,Codex", code=None).err
    agent.on(BUILD, ends_with("question", "Which rate?"), agent="claude")
    with agent.pausing(BUILD, write("tax.py"), agent="codex") as arrived:
        foundry.run("spawn", "acme/shop", issue.number, "--race", "codex,claude")
        arrived()
        foundry.run("steer", "shop", "Round to cents.")
        until(lambda: agent.heard("Round to cents."))
    foundry.settle()

    (pr,) = issue.pulls
    assert [each["agent"] for each in agent.heard("Round to cents.")] == ["codex", "claude"]
    assert "asked a question: Which rate?" in pr.body and "no judge was needed" in pr.body and not agent.heard(JUDGE)


def test_every_entry_the_judge_and_the_reviewers_get_the_plan_and_the_reply_to_it(foundry, repo, agent):
    agent.on("You are planning", ends_with("plan", "Use a table of rates."))
    agent.on(JUDGE, {"say": json.dumps({"reason": "It is simpler.", "winner": "A"})})
    issue = repo.open_issue("Add tax")
    issue.label("plan-first")
    issue.label("race")
    foundry("orchestrate")
    issue.comment("Go ahead, in cents.")
    foundry("check")
    prompts = [*agent.prompts(BUILD), *agent.prompts(JUDGE), *agent.prompts(REVIEW)]
    assert len(prompts) == 7 and all("Use a table of rates." in text and "in cents." in text for text in prompts)
    assert len(agent.prompts("Another agent on this task")) == 2
