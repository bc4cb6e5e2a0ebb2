from functools import partial
from urllib.parse import urlsplit

import requests

from tests.harness.agent import BUILD, ends_with, until


def test_the_page_shows_the_whole_answer_as_text_and_takes_a_reply(foundry, ci_repo, agent, web):
    agent.on(BUILD, ends_with("answer", "It rounds down. " * 100 + "<b>Always.</b>"), times=1)
    issue = ci_repo.open_issue("How is tax rounded?")
    foundry("orchestrate")
    link = web.start("--port", 0)
    page = requests.get(f"{link}tasks/shop-issue-1").text
    assert "&lt;b&gt;Always.&lt;/b&gt;</blockquote>" in page and ">Reply</button>" in page

    reply, origin = {"action": "steer", "text": "Round up."}, f"http://{urlsplit(link).netloc}"
    post = partial(requests.post, f"{link}tasks/shop-issue-1/do", headers={"Origin": origin})
    assert "asks for nothing" in post(json=reply | {"text": "Thanks!"}).text and foundry.status().state == "closed"
    assert post(json=reply).ok
    assert until(lambda: issue.pulls) and agent.heard("Round up.")[0]["resumed"]
