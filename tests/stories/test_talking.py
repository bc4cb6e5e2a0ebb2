import pytest

from tests.harness.agent import ASK, BUILD, FIX, report, until, write
from tests.harness.reviewers import all_report


@pytest.mark.parametrize("natively", [True, False])
def test_a_steer_reaches_an_agent_in_mid_turn(foundry, ci_repo, agent, natively):
    agent.steering = natively
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("half.py")) as arrived:
        agent.on("Use cents.", write("cents.py"), report(), stop=True)
        foundry.run("orchestrate")
        arrived()
        assert "Sent to codex" in foundry("steer", issue.url, "Use cents.").out
    assert issue.pulls[0].changed_files == ["cents.py", "half.py"]
    assert len(foundry.json("peek", "shop")["runs"]) == 1


def test_a_steer_that_comes_after_the_agents_last_word_is_carried_out(foundry, ci_repo, agent, tmp_path):
    wait = f"touch {tmp_path}/verifying; until test -e {tmp_path}/go; do sleep 0.05; done"
    ci_repo.commit({".foundry.yml": f"verify: {wait}\n"})
    agent.on("Use cents.", write("cents.py"), report())
    issue = ci_repo.open_issue("Add tax")
    foundry.run("orchestrate")
    until((tmp_path / "verifying").exists)
    foundry.run("steer", "shop", "Use cents.")
    assert foundry.json("peek", "shop")["pending_messages"] == ["Use cents."]
    (tmp_path / "go").touch()
    foundry.settle()
    assert issue.pulls[0].file("cents.py")


def test_a_steer_outlasts_an_outage_comes_before_a_merge_and_the_latest_holds(foundry, github, ci_repo, agent):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)
    foundry("check")
    github.fail(status=403)
    for colour in ("red", "blue", "red"):
        assert "saved" in foundry("steer", "shop", f"Make it {colour}.").out
    github.faults.clear()

    assert foundry("merge", "shop", code=None).code and pr.state == "OPEN"
    (fix,) = agent.prompts(FIX)
    assert fix.rindex("Make it red.") > fix.rindex("Make it blue.")


def test_a_busy_agent_can_be_watched_asked_and_nudged(foundry, ci_repo, agent):
    foundry.env["MAX_CONCURRENT"] = "1"
    issue = ci_repo.open_issue("Add tax")
    agent.on(ASK, write("stray.py"), {"say": "Because it is simpler."})
    with agent.pausing(BUILD, write("half.py")) as arrived:
        foundry.run("orchestrate")
        arrived()
        following = foundry.start("logs", "-f", "shop")
        until(lambda: "write half.py" in following.printed())
        assert any("half.py" in line for line in foundry.json("peek", "shop")["runs"][0]["activity"])
        assert foundry.run("ask", "shop", "Why a new file?").out == "Because it is simpler.\n"
        assert "half.py" in agent.prompts(ASK)[0] and len(agent.prompts()) == 2

        assert "to stop waiting" in foundry.run("nudge", "shop").out
        until(lambda: foundry.status().pr)
    (pr,) = issue.pulls
    assert pr.file("half.py") and not pr.file("stray.py")
    all_report(pr)
    assert "ready" in foundry.run("nudge", "acme/shop", pr.number, "--json").out
    assert "Committed" in following.wait().out


@pytest.mark.parametrize(
    ("stop", "go_on"),
    [
        (["kill", "shop"], ["respawn", "shop", "gemini"]),
        (["halt", "shop"], ["resume", "shop"]),
        (["halt", "--reason", "Release freeze"], ["resume"]),
    ],
)
def test_a_stopped_task_stays_stopped_and_then_goes_on_from_its_edits(foundry, ci_repo, agent, stop, go_on):
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("half.py")) as arrived:
        foundry.run("orchestrate")
        arrived()
        foundry(*stop)
    foundry("orchestrate")
    assert len(agent.prompts()) == 1 and f"foundry {go_on[0]}" in foundry.status().reason
    assert foundry.json("diagnose", "shop")["next_command"].startswith(f"foundry {go_on[0]}")

    foundry(*go_on)
    assert issue.pulls[0].file("half.py") and foundry.status().attempts == 1
    assert [event.by for event in foundry.events() if event.kind == stop[0]] == ["operator"]


def test_a_fourth_agent_is_one_setting_gets_the_mcp_servers_and_earns_a_record(foundry, ci_repo, agent):
    foundry.home.mkdir()
    settings = f"OPENCODE_COMMAND='{agent.command('opencode')}'\r\nMCP_BROWSER=\"cat -\"\r\n"
    (foundry.home / "config.local.env").write_text(f"\ufeff{settings}")
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax", "agent: opencode"))
    foundry("ask", "shop", "Why?")
    assert [(run["agent"], run["mcp_servers"]) for run in agent.heard()] == [
        ("opencode", ["browser"]),
        ("opencode", []),
    ]

    pr.merge()
    foundry("check")
    advice = foundry.json("recommend", "Restyle the React component")
    record = advice["records"]["opencode"]
    assert (advice["agent"], record["merge_rate"], record["usd"]) == ("claude", 1, None) and "react" in advice["why"]
    assert "opencode" in foundry("stats").out
    assert "is merged" in foundry("steer", "shop", "More.", code=None).err
