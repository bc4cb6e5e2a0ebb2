from tests.harness.agent import BUILD, until, write


def test_entries_that_were_built_on_two_workers_are_judged_on_a_third(foundry, fleet, ci_repo, agent):
    foundry.env["ENABLED_BACKENDS"], foundry.env["JUDGE"] = "codex,claude,gemini", "gemini"
    for name in ("codex", "claude", "gemini"):
        agent.on(BUILD, write(f"{name[-1]}.py"), {"say": "Done."}, agent=name)
        fleet.add(f"box-{name}", ENABLED_BACKENDS=name)
    agent.on("You are judging", {"say": '{"winner": "B", "reason": "It is simpler."}'})
    issue = ci_repo.open_issue("Add tax", labelled_by="")
    foundry.run("spawn", "acme/shop", issue.number, "--race", "codex,claude")

    (pr,) = until(lambda: issue.pulls, 180)
    (judge,) = agent.heard("You are judging")
    assert judge["agent"] == "gemini" and "x.py" in judge["text"] and "e.py" in judge["text"]
    (path,) = pr.changed_files
    assert path in judge["text"].partition("## Entry B")[2] and "It is simpler." in pr.body
    assert "+1 -0 in 1 file" in pr.body
