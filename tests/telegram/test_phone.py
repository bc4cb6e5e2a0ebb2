from tests.harness.agent import ASK, BUILD, until, write
from tests.harness.reviewers import all_report
from tests.telegram.standin import ANONYMOUS, STRANGER


def test_only_an_allowed_person_merges_and_only_the_commit_they_were_shown(foundry, telegram, phone, ci_repo, clock):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    all_report(pr)
    foundry("check")
    (topic,), (first,) = telegram.topics, telegram.sent(": ready")
    typed_too_soon = telegram.say("merge", topic=topic)
    pr.push({"more.py": "MORE = 1\n"})
    all_report(pr)
    foundry("check")
    second = telegram.sent(": ready")[1]

    phone.start()
    assert "Look at the new commit" in phone.answer_to(typed_too_soon)
    assert "Look at the new commit" in phone.press(first, "Merge")
    clock.advance(60)
    telegram.say("/merge shop-issue-1", chat=12345)
    telegram.say("/merge@another_bot", topic=topic)
    telegram.say("we could merge this", topic=topic)
    assert "666 is not in TG_ALLOWED_USERS" in phone.say("merge", topic=topic, user=STRANGER)
    assert "anonymous" in phone.say("merge", topic=topic, user=ANONYMOUS)
    press = telegram.press(second, "Merge", user=STRANGER)["callback_query"]["id"]
    assert "not in TG_ALLOWED_USERS" in until(lambda: telegram.toasts.get(press))
    assert "60 minutes ago" in phone.say("/merge", topic=topic, age=3600)
    assert "No task matches" in phone.say("/merge other", topic=topic)
    assert pr.state == "OPEN"

    assert "was merged" in phone.say("Merge.", topic=topic) and pr.state == "MERGED"
    until(lambda: telegram.topics[topic].closed)
    assert [event.by for event in foundry.events() if event.kind == "merge"] == ["telegram:4242 (maria)"]
    assert "telegram:666" in [event.by for event in foundry.events() if event.kind == "refused command"]


def test_a_task_is_started_steered_asked_and_halted_from_the_phone(foundry, telegram, phone, ci_repo, agent, clock):
    secret = foundry.user_home / "private notes"
    secret.write_text("Not for any agent.")
    telegram.down = True
    phone.start()
    until(lambda: telegram.calls)
    telegram.down = False
    assert "not read from Telegram" in phone.say(f"/spawn shop {secret}")
    assert "KNOWN_PROJECTS" in phone.say(f"/spawn {foundry.user_home} Add tax")
    assert "shop-add-tax" in phone.say("/spawn@shop_foundry_bot shop Add tax")
    opened = until(lambda: telegram.sent("PR opened"))[0]
    foundry.settle()

    steer = telegram.say("Use cents.", topic=opened.topic, reply_to=opened)
    phone.answer_to(steer)
    foundry.settle()
    phone.stop()
    phone.start()
    telegram.push(steer)
    until(lambda: telegram.sent("delivered that twice"))
    assert len(agent.heard("Use cents.")) == 1

    clock.advance(60)
    with agent.pausing(ASK, then=[{"say": "Because of rounding."}]) as arrived:
        question = telegram.say("/ask why cents?", topic=opened.topic)
        arrived()
        assert "shop-add-tax is in review" in phone.say("/status")
        assert "Renewed" in phone.say("/nudge shop-add")
    assert "Because of rounding." in phone.answer_to(question)

    assert "No agent runs" in phone.say("/halt shop is frozen")
    assert "Halted by telegram:4242 (maria): shop is frozen" in foundry("status").out
    assert "Resumed" in phone.say("/resume")
    assert "Which task?" in phone.say("/kill")
    assert "/steer TASK" in phone.say("/help")


def test_the_buttons_on_needs_you_each_work_once(foundry, telegram, phone, ci_repo, agent, clock):
    foundry.env["MAX_RETRIES"] = "1"
    agent.on(BUILD, write(".github/workflows/ci.yml", "name: Changed\non: [pull_request]\n"))
    agent.on(BUILD, {"crash": 1}, times=1)
    issue = ci_repo.open_issue("Change CI")
    foundry("orchestrate")
    (crashed,) = telegram.sent(": needs you")
    assert list(crashed.buttons) == ["Respawn", "Kill"]

    phone.start()
    telegram.press(crashed, "Respawn")
    telegram.press(crashed, "Respawn")
    held = until(lambda: telegram.sent(": needs you")[1:])[0]
    until(lambda: telegram.sent("has moved on"))
    assert len(telegram.sent(": respawned")) == 1 and not issue.pulls

    clock.advance(60)
    assert "has moved on" in phone.press(crashed, "Kill")
    assert "Approved" in phone.press(held, "Approve") and issue.pulls
    assert "Killed by telegram:4242" in phone.say("/kill", topic=held.topic)


def test_a_halted_task_is_offered_no_button_that_leaves_it_halted(foundry, telegram, phone, ci_repo):
    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    phone.start()
    foundry("halt", "shop-issue-1")
    (halted,) = until(lambda: telegram.sent(": needs you"))
    assert "foundry resume shop-issue-1" in halted.text and list(halted.buttons) == ["View PR"]


def test_with_openclaws_token_under_either_name_foundry_never_listens(foundry, telegram, phone):
    foundry.env["OPENCLAW_TG_BOT_TOKEN"] = telegram.token
    phone.start()
    assert phone.process.wait() == 0 and not telegram.calls
    phone.process = None


def test_with_no_allowed_users_nobody_is_obeyed(foundry, telegram, phone):
    del foundry.env["TG_ALLOWED_USERS"]
    phone.start()
    assert "4242 is not in TG_ALLOWED_USERS" in phone.say("/halt")
    assert "Halted" not in foundry("status").out
