"""Sending the bot's replies to commands."""

import logging
import threading
from contextlib import suppress

from msgspec import Struct

from foundry_gh.core.text import one_line
from foundry_gh.notify.errors import MessageRejected, TooFast, Undelivered
from foundry_gh.notify.telegram.chat import Chat, Shown
from foundry_gh.notify.telegram.client import Telegram

SEND_TRIES = 8
PART_CHARACTERS = 2000
"""Even if every one is an emoji, this many fit in a message."""

log = logging.getLogger(__name__)


class BotReply(Struct, frozen=True):
    text: str
    shows: tuple[Shown, ...] = ()


class ReplySender:
    """Answers one command, in its topic and as a reply to its message."""

    def __init__(self, telegram: Telegram, stop: threading.Event, verb: str, message: int, topic: int | None) -> None:
        self._telegram = telegram
        self._stop = stop
        self._verb = verb
        self._message = message
        self._topic = topic

    def acknowledge_press(self, press: str, refusal: str) -> None:
        """Ends a button's spinner, and shows the refusal if there is one."""
        with suppress(Undelivered):
            self._telegram.run(self._telegram.bot.answer_callback_query(press, one_line(refusal)))

    def send(self, chat: Chat, reply: BotReply) -> None:
        """Sends the reply in parts, and records what they showed."""
        for start in range(0, len(reply.text), PART_CHARACTERS):
            end = start + PART_CHARACTERS
            sent = self._send_part(chat, reply.text[start:end])
            if not sent:
                return
            if len(reply.shows) == 1:
                chat.record_shown(sent, reply.shows[0])
            elif end >= len(reply.text):
                for shown in reply.shows:
                    chat.record_offer(sent, shown)

    def _send_part(self, chat: Chat, text: str) -> int | None:
        topic = self._topic
        reply_to: int | None = self._message
        for tries in range(SEND_TRIES):
            try:
                return self._telegram.send(chat.id, text, topic=topic, reply_to=reply_to)
            except MessageRejected:  # As when the topic has closed with the task that was just merged.
                topic = reply_to = None
            except Undelivered as failure:
                pause = failure.seconds if isinstance(failure, TooFast) else 2**tries
                if self._stop.wait(pause):
                    break
        log.warning("The answer to /%s could not be sent.", self._verb)
        return None
