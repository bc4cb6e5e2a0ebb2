from tests.harness.reviewers import all_report


def test_an_old_approve_button_waives_no_new_finding(foundry, telegram, phone, ci_repo):
    foundry.env |= {"MAX_RETRIES": "1", "MAX_REVIEW_FIXES": "0"}
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    for finding in ("It is slow.", "It leaks the key."):
        all_report(pr, claude=finding)
        foundry("check")
    old, new = telegram.sent(": needs you")

    phone.start()
    refusal = phone.press(old, "Approve")
    assert "nothing is approved" in refusal and "It leaks the key." in refusal
    assert "Approved" in phone.press(new, "Approve")
