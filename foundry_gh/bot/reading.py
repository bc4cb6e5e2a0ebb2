"""From a Telegram update to who asked for what. Anything not meant for the bot gives None."""

import re

from msgspec import Struct
from telegram import CallbackQuery, Message, User

from foundry_gh.core.task import Task
from foundry_gh.engine.context import Engine
from foundry_gh.notify.telegram.chat import Chat, Shown

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
_BARE_WORDS = ("merge", "respawn")


class Request(Struct, frozen=True, kw_only=True):
    key: str
    """The same however often Telegram delivers it."""
    user: int | None
    """None for someone who writes as the group or as a channel, since all of those share one id."""
    by: str
    verb: str
    words: str = ""
    message: int
    topic: int | None = None
    age: float = 0
    press: str = ""
    """The id of the button press, if it is one."""
    about: Shown | None = None
    """What the message that was pressed or replied to showed."""
    task: Task | None = None
    """The one that is implied."""


def _name(user: User) -> str:
    return f"telegram:{user.id}" + (f" ({user.username})" if user.username else "")


def _topic(message: Message) -> int | None:
    return message.message_thread_id if message.is_topic_message else None


def of_press(engine: Engine, chat: Chat, press: CallbackQuery) -> Request | None:
    if not (message := press.message) or message.chat.id != chat.id:
        return None
    about = chat.shown_by(message.message_id)
    return Request(
        key=f"telegram:press:{press.id}",
        user=press.from_user.id,
        by=_name(press.from_user),
        verb=press.data or "",
        message=message.message_id,
        topic=_topic(message) if isinstance(message, Message) else None,
        press=press.id,
        about=about,
        task=engine.registry.find_task(about.task) if about else None,
    )


def of_message(engine: Engine, chat: Chat, message: Message, me: User) -> Request | None:
    if message.chat_id != chat.id or not message.text or not message.from_user or message.forward_origin:
        return None
    # In a topic, a message that replies to nothing is shown as a reply to the topic's creation.
    target = message.reply_to_message
    target = None if target and target.forum_topic_created else target
    to_me = target if target and target.from_user == me else None
    about = chat.shown_by(to_me.message_id) if to_me else None
    topic, text = _topic(message), message.text.strip()
    task = None
    if about:
        task = engine.registry.find_task(about.task)
    elif topic:
        task = chat.task_in(topic)
    if command := _COMMAND.fullmatch(text):
        if command[2] and command[2].lower() != (me.username or "").lower():
            return None
        verb, words = command[1].lower(), command[3] or ""
    elif task and (word := text.lower().rstrip(".!")) in _BARE_WORDS and (to_me or not target):
        verb, words = word, ""
    elif to_me:
        verb, words = "steer", f"{task.id} {text}" if task else ""
    else:
        return None
    return Request(
        key=f"telegram:{chat.id}:{me.id}:{message.message_id}",
        user=None if message.sender_chat else message.from_user.id,
        by=_name(message.from_user),
        verb=verb,
        words=words,
        message=message.message_id,
        topic=topic,
        age=engine.clock.now() - message.date.timestamp(),
        about=about,
        task=task,
    )
