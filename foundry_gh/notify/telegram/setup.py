"""What setting Telegram up needs to ask it. Each raises a FoundryError that has no token in it."""

import math
import threading
import time

from telegram import ChatMemberAdministrator

from foundry_gh.notify.telegram.client import Telegram


def bot_name(token: str, api_url: str) -> str:
    """The bot's username, without the @."""
    with Telegram(token, api_url) as telegram:
        return telegram.run(telegram.bot.get_me()).username or ""


def wait_for_message(token: str, api_url: str, seconds: float) -> tuple[int, int, str] | None:
    """The chat, the sender and the chat's title of the next message. This polls: never pass OpenClaw's token."""
    # Anyone may have written to the bot in the last day, and the sender is about to be trusted.
    since = time.time() - 60
    deadline = time.monotonic() + seconds
    offset = 0
    with Telegram(token, api_url) as telegram:
        while (left := deadline - time.monotonic()) > 0:
            for update in telegram.updates(offset, min(math.ceil(left), 25), threading.Event()):
                offset, message = update.update_id + 1, update.message
                if not message or not message.text or not message.from_user or message.sender_chat:
                    continue
                if message.date.timestamp() >= since:
                    telegram.updates(offset, 0, threading.Event())  # Or the daemon would take it for a command.
                    return message.chat_id, message.from_user.id, message.chat.effective_name or ""
    return None


def topic_problem(token: str, api_url: str, chat_id: int) -> str | None:
    """Why tasks cannot have topics in this chat, and what to do about it."""
    with Telegram(token, api_url) as telegram:
        if not telegram.run(telegram.bot.get_chat(chat_id)).is_forum:
            return "This chat has no topics. For a topic per task, use a group and turn on Topics in its settings."
        me = telegram.run(telegram.bot.get_me())
        member = telegram.run(telegram.bot.get_chat_member(chat_id, me.id))
    if isinstance(member, ChatMemberAdministrator) and member.can_manage_topics:
        return None
    return f"@{me.username} may not create topics. Make it an admin with Manage Topics and Pin Messages."


def send_test(token: str, api_url: str, chat_id: int) -> None:
    with Telegram(token, api_url) as telegram:
        telegram.send(chat_id, "Foundry will report here.")
