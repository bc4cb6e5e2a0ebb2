from tests.harness.agent import BUILD, report, write
from tests.harness.reviewers import all_report


def headings(telegram, topic):
    return [message.text.split("\n")[0] for message in telegram.messages if message.topic == topic]


def test_a_task_is_told_in_its_own_topic_from_start_to_merge_with_no_daemon(foundry, telegram, ci_repo, agent, clock):
    agent.on(BUILD, write("tax.py"), {"usd": 1.5}, report())
    title = "<b>Tax & *more* /kill @maria " + "🧾" * 200
    pr = foundry.work_until_pr(ci_repo.open_issue(title))
    ((number, topic),) = telegram.topics.items()
    card, line, opened = telegram.messages
    assert topic.name.startswith("shop-issue-1: <b>Tax & *more*")
    assert (card.pinned, card.topic, line.topic, opened.buttons) == (True, number, None, {"View PR": pr.url})
    assert "<b>Tax & *more*" in card.text and "/kill" not in card.text and "@maria" not in card.text

    all_report(pr, claude="The </code> rate is wrong. " + "🧾" * 5000)
    foundry("check")
    (round_,) = telegram.sent(": fixing")
    assert "Passed: CI, Codex's review, Gemini's review" in round_.text
    assert "claude: The </code> rate is wrong." in round_.text

    clock.advance(60)
    telegram.takes_links = False
    all_report(pr)
    foundry("check")
    assert list(telegram.messages[-1].buttons) == ["Merge"] and pr.head[:7] in telegram.messages[-1].text
    assert all(words in card.text for words in ("ready", "Passed: CI, Claude's review", "$1.50", pr.url))

    foundry("merge", "shop-issue-1")
    assert headings(telegram, number)[1:] == [
        f"shop-issue-1: {news}" for news in ("PR opened", "fixing", "ready", "merged")
    ]
    assert topic.closed and "\nIt is merged" in card.text and len(headings(telegram, None)) == 1


def test_without_a_topic_news_goes_to_the_main_chat(foundry, telegram, ci_repo, clock):
    foundry.env |= {"TG_AUTO_TOPICS": "off", "TG_BOT_TOKEN": "", "OPENCLAW_TG_BOT_TOKEN": telegram.token}
    foundry("spawn", "shop", "Add tax")
    assert not telegram.topics and telegram.sent("shop-add-tax: PR opened")

    foundry("spawn", "shop", "Add fees", "--topic")
    (number,) = telegram.topics
    foundry("spawn", "shop", "Add tips", "--topic-id", number)
    assert {"shop-add-fees: PR opened", "shop-add-tips: PR opened"} < set(headings(telegram, number))

    clock.advance(60)
    del telegram.topics[number]
    all_report(ci_repo.pulls[-1])
    foundry("check")
    (ready,) = telegram.sent("shop-add-tips: ready")
    assert ready.topic is None and list(ready.buttons) == ["View PR"], "a press would go to OpenClaw"

    telegram.may_manage_topics = False
    telegram.become_supergroup()
    foundry("spawn", "shop", "Add vat", "--topic")
    assert "shop-add-vat: PR opened" in headings(telegram, None)
    assert "getUpdates" not in telegram.calls


def test_an_outage_holds_up_nothing_and_ends_in_one_summary_and_what_needs_a_person(foundry, telegram, ci_repo, clock):
    telegram.down = True
    issues = [ci_repo.open_issue(f"Change {number}") for number in range(4)]
    foundry("orchestrate")
    all_report(issues[0].pulls[0])
    foundry("check")
    assert foundry.status(issues[0]).state == "ready" and len(telegram.calls) <= 3

    telegram.down = False
    clock.advance(3600)
    foundry("check")
    assert "While messages could not be sent" in (summary := telegram.messages[0].text)
    assert summary.count("PR opened") == len(telegram.sent("PR opened")) * 4 == len(telegram.topics) == 4
    assert "Merge" in telegram.sent("shop-issue-1: ready")[0].buttons


def test_a_burst_keeps_its_order_and_stays_under_the_groups_limit(foundry, telegram, clock):
    from foundry_gh.config import load_settings
    from foundry_gh.engine.context import Engine

    engine = Engine(load_settings(foundry.env))
    for number in range(25):
        engine.log("", "note", f"Notice {number}. " + "🧾" * 5000, notice=True)
    for command in [foundry.start("check") for _ in range(3)]:
        assert command.wait().code == 0
    assert len(telegram.messages) < 20
    clock.advance(61)
    foundry("check")

    assert [message.text.split()[2] for message in telegram.messages] == [f"{number}." for number in range(25)]
    assert not telegram.refusals


def test_a_wrong_token_is_logged_without_itself_and_what_waited_is_sent_once_it_is_mended(foundry, telegram, ci_repo):
    foundry.env["TG_BOT_TOKEN"] = wrong = "7000000001:mistyped-token"
    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    log = foundry("events").out
    assert "BotFather" in log and wrong not in log and len(telegram.calls) == 1

    foundry.env["TG_BOT_TOKEN"] = telegram.token
    foundry("check")
    assert telegram.sent("PR opened")
