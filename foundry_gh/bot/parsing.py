"""From a Telegram update to who asked for what. Anything not meant for the bot gives None."""

import re

from msgspec import Struct
from telegram import CallbackQuery, Message, User

from foundry_gh.core.task import Task
from foundry_gh.engine.context import Engine
from foundry_gh.notify.telegram.chat import Chat, Shown

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
_BARE_WORDS = ("merge", "respawn")


class BotRequest(Struct, frozen=True, kw_only=True):
    key: str
    """Identifies the request, however often Telegram delivers it."""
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
    """The task that the topic, or the message that was pressed or replied to, implies."""


def _name(user: User) -> str:
    return f"telegram:{user.id}" + (f" ({user.username})" if user.username else "")


def _topic(message: Message) -> int | None:
    return message.message_thread_id if message.is_topic_message else None


def _replied_to(message: Message) -> Message | None:
    # In a topic, a message that replies to nothing is shown as a reply to the topic's creation.
    target = message.reply_to_message
    return None if target and target.forum_topic_created else target


def _verb_and_words(text: str, replied_to: Message | None, task: Task | None, me: User) -> tuple[str, str] | None:
    """A command is a /verb or a bare word such as "merge". Any other reply to the bot, or to its agent, steers."""
    if command := _COMMAND.fullmatch(text):
        verb, addressee, words = command.groups("")
        if addressee and addressee.lower() != (me.username or "").lower():
            return None
        return verb.lower(), words
    replies_to_bot = replied_to is not None and replied_to.from_user == me
    word = text.lower().rstrip(".!")
    if task and word in _BARE_WORDS and (replies_to_bot or not replied_to):
        return word, ""
    if replies_to_bot or (task and task.awaits_reply and not replied_to):
        return "steer", f"{task.id} {text}" if task else ""
    return None


def parse_press(engine: Engine, chat: Chat, press: CallbackQuery) -> BotRequest | None:
    if not (message := press.message) or message.chat.id != chat.id:
        return None
    about = chat.shown_by(message.message_id)
    return BotRequest(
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


def parse_message(engine: Engine, chat: Chat, message: Message, me: User) -> BotRequest | None:
    if message.chat_id != chat.id or not message.text or not message.from_user or message.forward_origin:
        return None
    replied_to = _replied_to(message)
    about = None
    if replied_to and replied_to.from_user == me:
        about = chat.shown_by(replied_to.message_id)
    topic = _topic(message)
    task = None
    if about:
        task = engine.registry.find_task(about.task)
    elif topic:
        task = chat.task_in(topic)
    command = _verb_and_words(message.text.strip(), replied_to, task, me)
    if not command:
        return None
    verb, words = command
    return BotRequest(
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
