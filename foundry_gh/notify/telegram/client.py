"""The Bot API for synchronous callers. Text is sent with no parse mode, so no character in it is markup."""

import asyncio
import logging
import threading
import warnings
from collections.abc import Coroutine, Sequence
from datetime import timedelta
from typing import Any, Self, TypeVar

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, ReplyParameters, Update, error
from telegram.constants import ForumTopicLimit, MessageLimit
from telegram.request import HTTPXRequest

from foundry_gh.core.code_spans import pieces
from foundry_gh.core.text import one_line, redact
from foundry_gh.notify.errors import ChatMoved, MessageRejected, Misconfigured, TooFast, Undelivered

T = TypeVar("T")
GENERAL_TOPIC = 1
TOPIC_GONE = ("thread not found", "topic deleted", "topic id invalid")

# At INFO it logs every URL, and the token is part of each.
logging.getLogger("httpx").setLevel(logging.WARNING)
warnings.filterwarnings("ignore", message=".*`retry_after` will be of type")


class Telegram:
    """A Bot API client for one thread. Pass `run` any call of `bot`."""

    def __init__(self, token: str, api_url: str) -> None:
        if not (token.isascii() and token.isprintable() and ":" in token):
            raise Misconfigured("That is not a bot token, which looks like 123456:ABC. Copy it from @BotFather.")
        self._token = token
        self._loop = asyncio.Runner()
        self._request = HTTPXRequest()
        self.bot = Bot(token, f"{api_url}/bot", request=self._request, get_updates_request=self._request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._loop:
            self._loop.run(self._request.shutdown())

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return self._loop.run(call)
        except error.TelegramError as failure:
            raise self._translate_error(failure) from None

    def _translate_error(self, failure: error.TelegramError) -> Undelivered:
        message = one_line(redact(failure.message, [self._token])).rstrip(".")
        match failure:
            case error.RetryAfter(retry_after=wait):
                return TooFast(wait.total_seconds() if isinstance(wait, timedelta) else wait)
            case error.ChatMigrated():
                return ChatMoved(failure.new_chat_id)
            case error.InvalidToken():
                return Misconfigured("Telegram does not know the bot token. Copy it from @BotFather again.")
            case error.Forbidden():
                return Misconfigured(f"Telegram says: {message}. Add the bot to the chat, or unblock it.")
            case error.Conflict():
                return Misconfigured(
                    "Another program, perhaps OpenClaw, takes this bot's messages. Give Foundry a bot of its own, "
                    "or set the token as OPENCLAW_TG_BOT_TOKEN to only send."
                )
            case error.BadRequest():
                return MessageRejected(f"Telegram says: {message}. Check TG_CHAT_ID and the bot's rights there.")
        return Undelivered(f"Telegram cannot be reached ({message}). Check the network.")

    def send(
        self,
        chat: int,
        text: str,
        *,
        topic: int | None = None,
        buttons: Sequence[str] = (),
        link: str = "",
        reply_to: int | None = None,
        silent: bool = False,
    ) -> int:
        """Sends a message and returns its id. A button sends its own name back; `link` adds one that opens the PR."""
        row = [InlineKeyboardButton(name.capitalize(), callback_data=name) for name in buttons]
        row += [InlineKeyboardButton("View PR", url=link)] if link else []
        call = self.bot.send_message(
            chat,
            _truncate(text, MessageLimit.MAX_TEXT_LENGTH),
            entities=_code_entities(text),
            message_thread_id=None if topic == GENERAL_TOPIC else topic,
            reply_markup=InlineKeyboardMarkup([row]) if row else None,
            reply_parameters=ReplyParameters(reply_to, allow_sending_without_reply=True) if reply_to else None,
            disable_notification=silent,
            disable_web_page_preview=True,
        )
        try:
            return self.run(call).message_id
        except MessageRejected as rejection:
            # Telegram refuses a button whose host it dislikes, as it may a company's own GitHub.
            if not link or not rejection.says("url"):
                raise
        return self.send(chat, text, topic=topic, buttons=buttons, reply_to=reply_to, silent=silent)

    def edit(self, chat: int, message: int, text: str) -> None:
        text, code = _truncate(text, MessageLimit.MAX_TEXT_LENGTH), _code_entities(text)
        self.run(self.bot.edit_message_text(text, chat, message, entities=code, disable_web_page_preview=True))

    def create_topic(self, chat: int, name: str) -> int:
        name = _truncate(name, ForumTopicLimit.MAX_NAME_LENGTH)
        return self.run(self.bot.create_forum_topic(chat, name)).message_thread_id

    def updates(self, offset: int, seconds: int, stop: threading.Event) -> Sequence[Update]:
        """Polls for updates. Unlike the library's own polling, it never deletes another program's webhook."""

        async def poll() -> Sequence[Update]:
            wanted = [Update.MESSAGE, Update.CALLBACK_QUERY]
            request = asyncio.create_task(self.bot.get_updates(offset, timeout=seconds, allowed_updates=wanted))
            while not stop.is_set():
                if (await asyncio.wait([request], timeout=0.25))[0]:
                    return request.result()
            request.cancel()
            await asyncio.gather(request, return_exceptions=True)
            return ()

        return self.run(poll())


def _code_entities(text: str) -> list[MessageEntity] | None:
    """Marks the code that Telegram would otherwise find a mention or a command in."""
    entities, start = [], 0
    sent = _units(_truncate(text, MessageLimit.MAX_TEXT_LENGTH))
    for piece, is_code in pieces(text):
        length = min(_units(piece), sent - start)
        if is_code and length > 0 and ("@" in piece or "/" in piece):
            entities.append(MessageEntity(MessageEntity.CODE, start, length))
        start += _units(piece)
    return entities or None


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _truncate(text: str, most: int) -> str:
    """Cuts text to a limit. Telegram counts UTF-16 units, of which an emoji takes two."""
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * most:
        return units.decode("utf-16-le")
    return units[: 2 * (most - 1)].decode("utf-16-le", "ignore") + "…"
