import pytest

from foundry_gh.core.errors import FoundryError
from foundry_gh.notify.telegram import setup
from tests.telegram.standin import ANONYMOUS, MARIA, STRANGER, Telegram


def test_setup_finds_the_chat_and_the_person_and_says_what_topics_lack():
    with Telegram() as telegram:
        bot = (telegram.token, telegram.url)
        telegram.say("hello from yesterday", user=STRANGER, age=80_000)
        telegram.say("hello", user=ANONYMOUS)
        telegram.say("/start")

        assert setup.bot_name(*bot) == "shop_foundry_bot"
        assert setup.wait_for_message(*bot, 5) == (telegram.chat, MARIA["id"], "Shop")
        assert setup.topic_problem(*bot, telegram.chat) is None
        telegram.may_manage_topics = False
        assert "Manage Topics" in setup.topic_problem(*bot, telegram.chat)
        setup.send_test(*bot, telegram.chat)
        assert telegram.sent("Foundry will report here")

        telegram.webhook = True
        with pytest.raises(FoundryError, match="OPENCLAW_TG_BOT_TOKEN"):
            setup.wait_for_message(*bot, 5)
        for wrong in ("123:mistyped", "123:mis\ntyped", "mistyped"):
            with pytest.raises(FoundryError, match="BotFather") as error:
                setup.bot_name(wrong, telegram.url)
            assert "typed" not in str(error.value)
