from tests.harness.agent import BUILD, ends_with
from tests.telegram.standin import STRANGER


def test_a_long_answer_arrives_whole_and_a_message_in_its_topic_is_a_reply(foundry, telegram, phone, ci_repo, agent):
    agent.on(BUILD, ends_with("answer", "\N{GRINNING FACE}" * 4000), times=1)
    issue = ci_repo.open_issue("How is tax rounded?")
    foundry("orchestrate")
    (topic,) = telegram.topics
    assert "".join(message.text for message in telegram.sent()).count("\N{GRINNING FACE}") == 4000
    assert not telegram.topics[topic].closed

    phone.start()
    assert "not in TG_ALLOWED_USERS" in phone.say("Delete it all.", topic=topic, user=STRANGER)
    assert "no run starts" in phone.say("Thanks!", topic=topic) and len(agent.prompts()) == 1
    phone.say("Make it round up.", topic=topic, age=3600)
    foundry.settle()
    assert issue.pulls and agent.heard("Make it round up.")[0]["resumed"] and not agent.heard("Delete it all.")
