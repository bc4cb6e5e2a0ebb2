import os
import signal

import pytest

from tests.harness.agent import until
from tests.harness.forks import Forked
from tests.telegram.standin import Telegram


@pytest.fixture
def telegram(foundry, clock):
    with Telegram(clock.now) as telegram:
        foundry.env |= telegram.settings
        yield telegram
        foundry.settle()


class Phone:
    """Each action waits for the bot's answer, and gives its text."""

    def __init__(self, foundry, telegram):
        self._foundry, self._telegram, self.process = foundry, telegram, None
        self.log = foundry.folder / "bot.log"

    def start(self):
        foundry = self._foundry
        with self.log.open("a") as log:
            self.process = Forked(
                foundry.address, "tests.telegram.bot_process", [], foundry.env, foundry.folder, [log, log]
            )

    def stop(self):
        os.kill(self.process.pid, signal.SIGTERM)
        assert self.process.wait() == 0
        self.process = None

    def answers(self, message_id):
        return [message.text for message in self._telegram.messages if message.reply_to == message_id]

    def answer_to(self, update):
        return until(lambda: self.answers(update["message"]["message_id"]))[0]

    def say(self, text, **how):
        return self.answer_to(self._telegram.say(text, **how))

    def press(self, message, button):
        before = len(self.answers(message.id))
        self._telegram.press(message, button)
        return until(lambda: self.answers(message.id)[before:])[0]


@pytest.fixture
def phone(foundry, telegram):
    phone = Phone(foundry, telegram)
    yield phone
    if phone.process:
        phone.stop()
    assert "Traceback" not in (log := phone.log.read_text()) and telegram.token not in log, log
