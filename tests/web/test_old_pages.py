import re

import requests

from tests.harness.reviewers import all_report
from tests.web.test_requests import origin


def test_approve_on_an_old_page_waives_no_new_finding(foundry, ci_repo, web):
    foundry.env |= {"MAX_RETRIES": "1", "MAX_REVIEW_FIXES": "0"}
    ci_repo.commit({".foundry.yml": "reviewers: [claude, codex]\n"})
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    link = web.start("--port", 0)
    page, questions = f"{link}tasks/shop-issue-1", []
    for finding in ("It is slow.", "It leaks the key."):
        all_report(pr, claude=finding)
        foundry.run("check")
        questions += re.findall(r'name="question" value="(.*?)"', requests.get(page).text)

    def approve(**named):
        press = {"action": "approve", "sha": pr.head, **named}
        return requests.post(f"{page}/do", json=press, headers={"Origin": origin(link)})

    for refusal in (approve(question=questions[0]), approve()):
        assert refusal.status_code == 409 and "It leaks the key." in refusal.text
    assert approve(question=questions[1]).ok
    assert "Gates passed: CI, Claude, Codex, In sync" in requests.get(link).text
    assert "CRK-S" in foundry.run("status").out and foundry.status().gates == "CRKGS"
