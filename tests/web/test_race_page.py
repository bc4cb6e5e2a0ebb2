from urllib.parse import urlsplit

import requests

from tests.harness.agent import BUILD, until, write


def test_the_page_shows_the_scoreboard_and_picks_an_entry_that_had_not_finished(foundry, ci_repo, agent, web):
    agent.on(BUILD, write("half.py"), {"error": -32603, "message": "<b>Broke.</b>"}, agent="claude")
    issue = ci_repo.open_issue("Add tax", labelled_by="")
    foundry("spawn", "acme/shop", issue.number, "--race", "codex,claude")
    link = web.start("--port", 0)
    page = requests.get(f"{link}tasks/shop-issue-1").text
    assert "&lt;b&gt;Broke." in page and "codex wins." in page and 'name="agent" value="claude"' in page

    press, origin = {"action": "pick", "agent": "claude"}, f"http://{urlsplit(link).netloc}"
    assert requests.post(f"{link}tasks/shop-issue-1/do", json=press, headers={"Origin": origin}).ok
    until(lambda: "half.py" in issue.pulls[0].changed_files)
    (finishing,) = agent.heard("a maintainer has picked your work")
    assert finishing["agent"] == "claude"
