from tests.harness.agent import BUILD, ends_with, report, write

KEY = "shop:a-key-of-the-worker"
IMAGE = r"printf '\211PNG\377%s' "


def test_no_key_comes_home_in_a_name_a_screenshot_or_a_summary(foundry, fleet, ci_repo, agent):
    fleet.add("mac", SHOP_API_KEY=KEY)
    images = f"mkdir .foundry-screenshots; cd .foundry-screenshots; {IMAGE} > tax.png; {IMAGE} > {KEY}.png"
    steps = {"run": f"{images}; {IMAGE} {KEY} > inside.png"}, {"delete": f"{KEY}.txt"}, write("tax.py")
    agent.on(BUILD, *steps, report(summary=f"The key is {KEY}."))
    agent.on(BUILD, write(f"{KEY}.txt", ""), report(), times=1)

    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))

    assert "holds one of this machine's keys" in agent.prompts(BUILD)[1]
    assert pr.changed_files == ["tax.py"]
    assert "tax.png" in pr.body and "inside.png" not in pr.body
    logs = foundry.run("logs", "shop-issue-1").out
    assert "A screenshot holds a key" in logs and "key-of-the-worker" not in pr.body + logs


def test_a_key_that_is_pasted_into_a_reply_does_not_leave_this_machine(foundry, fleet, ci_repo, agent):
    foundry.env["SHOP_API_KEY"] = KEY
    fleet.add("mac")
    agent.on(BUILD, ends_with("question", "Which account?"), times=1)
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    foundry("steer", "shop-issue-1", f"The one of {KEY}.")
    assert "The one of ***." in agent.prompts(BUILD)[1] and not agent.prompts(KEY)
