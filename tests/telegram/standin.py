"""Telegram's Bot API on loopback: one bot in one group, with the real service's limits and errors."""

import itertools
import json
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

BOT = {"id": 7000000001, "is_bot": True, "first_name": "Foundry", "username": "shop_foundry_bot"}
MARIA = {"id": 4242, "is_bot": False, "first_name": "Maria", "username": "maria"}
STRANGER = {"id": 666, "is_bot": False, "first_name": "Sam"}
ANONYMOUS = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
RIGHTS = """can_be_edited is_anonymous can_manage_chat can_delete_messages can_manage_video_chats can_restrict_members
can_promote_members can_change_info can_invite_users can_post_stories can_edit_stories can_delete_stories"""


class Refusal(Exception):
    def __init__(self, text, code=400, **parameters):
        text = f"Bad Request: {text}" if code == 400 else text
        self.body = {"ok": False, "error_code": code, "description": text}
        self.body |= {"parameters": parameters} if parameters else {}


@dataclass
class Message:
    id: int
    text: str
    topic: int | None = None
    buttons: dict = field(default_factory=dict)
    reply_to: int | None = None
    pinned: bool = False


@dataclass
class Topic:
    name: str
    closed: bool = False


def _check_size(text, most, complaint):
    if not 0 < len(text.strip().encode("utf-16-le")) // 2 <= most:
        raise Refusal(complaint)


class Telegram:
    """A context manager. `messages` are the bot's; `say` and `press` are what people do."""

    token = "7000000001:stand-in-token"

    def __init__(self, now=time.time):
        self.now, self.chat, self.title, self.former_chat = now, -1001234567890, "Shop", None
        self.forum = self.may_manage_topics = self.takes_links = True
        self.down = self.webhook = self.kicked = False
        self.messages, self.topics, self.toasts, self.calls, self.refusals = [], {}, {}, [], []
        self._ids, self._updates, self._sent_at, self._poller = itertools.count(2), [], [], None
        self._changed = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.telegram = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        values = {"BOT_TOKEN": self.token, "CHAT_ID": self.chat, "ALLOWED_USERS": MARIA["id"], "API_URL": self.url}
        return {f"TG_{name}": str(value) for name, value in values.items()}

    def sent(self, words=""):
        return [message for message in self.messages if words in message.text]

    def become_supergroup(self):
        self.former_chat, self.chat = self.chat, self.chat - 1

    def say(self, text, *, user=MARIA, topic=None, reply_to=None, chat=None, age=0):
        """Gives the update, which `push` can deliver again."""
        message = self._shape(Message(next(self._ids), text, topic), user)
        message["date"] -= age
        message["chat"]["id"] = chat or self.chat
        if reply_to:
            message["reply_to_message"] = self._shape(reply_to)
        elif topic:
            created = {"forum_topic_created": {"name": self.topics[topic].name, "icon_color": 0}, "text": None}
            message["reply_to_message"] = self._shape(Message(topic, "", topic)) | created
        if user is ANONYMOUS:
            message["sender_chat"] = message["chat"]
        return self.push({"message": message})

    def press(self, message, button, *, user=MARIA):
        query = {"id": str(next(self._ids)), "from": user, "chat_instance": "1", "message": self._shape(message)}
        return self.push({"callback_query": query | {"data": message.buttons[button]}})

    def push(self, update):
        with self._changed:
            self._updates.append(update | {"update_id": next(self._ids)})
            self._changed.notify_all()
        return update

    def answer(self, path, given):
        token, _, method = path.removeprefix("/bot").partition("/")
        with self._changed:
            self.calls.append(method)
            if self.down:
                raise Refusal("Bad Gateway", 502)
            if token != self.token:
                raise Refusal("Unauthorized", 401)
            if "chat_id" in given:
                self._check_chat(int(given.pop("chat_id")))
            return getattr(self, f"_{method}")(**given)

    def _check_chat(self, chat):
        if chat == self.former_chat:
            raise Refusal("group chat was upgraded to a supergroup chat", migrate_to_chat_id=self.chat)
        if chat != self.chat:
            raise Refusal("chat not found")
        if self.kicked:
            raise Refusal("Forbidden: bot was kicked from the supergroup chat", 403)

    def _count_one(self):
        self._sent_at = [at for at in self._sent_at if at > self.now() - 60]
        if len(self._sent_at) >= 20:
            wait = math.ceil(self._sent_at[0] + 60 - self.now())
            raise Refusal(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
        self._sent_at.append(self.now())

    def _chat(self):
        return {"id": self.chat, "type": "supergroup", "title": self.title, "is_forum": self.forum}

    def _shape(self, message, user=BOT):
        shape = {"message_id": message.id, "date": int(self.now()), "chat": self._chat(), "text": message.text}
        in_topic = {"message_thread_id": message.topic, "is_topic_message": True} if message.topic else {}
        return shape | in_topic | {"from": user}

    def _find(self, message_id, purpose):
        for message in self.messages:
            if message.id == int(message_id) and message.topic in (None, *self.topics):
                return message
        raise Refusal(f"message to {purpose} not found")

    def _getMe(self):
        return BOT

    def _getChat(self):
        kinds = ["unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels"]
        gifts = dict.fromkeys(kinds, False)
        return self._chat() | {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": gifts}

    def _getChatMember(self, user_id):
        rights = dict.fromkeys(RIGHTS.split(), False) | {"can_manage_topics": self.may_manage_topics}
        return {"status": "administrator", "user": BOT, **rights}

    def _getUpdates(self, offset=0, timeout=0, **_):
        if self.webhook:
            raise Refusal("Conflict: can't use getUpdates method while webhook is active", 409)
        self._updates = [update for update in self._updates if update["update_id"] >= int(offset)]
        self._poller = me = object()
        self._changed.notify_all()
        self._changed.wait_for(lambda: self._updates or self._poller is not me, float(timeout))
        if self._poller is not me:
            raise Refusal("Conflict: terminated by other getUpdates request", 409)
        return list(self._updates)

    def _sendMessage(self, text="", message_thread_id=None, reply_markup="{}", reply_parameters="{}", **_):
        _check_size(text, 4096, "message is too long" if text else "message text is empty")
        topic = int(message_thread_id) if message_thread_id and self.forum else None
        if topic and topic not in self.topics:
            raise Refusal("message thread not found")
        if topic and self.topics[topic].closed:
            raise Refusal("TOPIC_CLOSED")
        buttons = {}
        for button in itertools.chain(*json.loads(reply_markup).get("inline_keyboard", [])):
            if len(button.get("callback_data", "").encode()) > 64:
                raise Refusal("BUTTON_DATA_INVALID")
            if "url" in button and not self.takes_links:
                raise Refusal("BUTTON_URL_INVALID")
            buttons[button["text"]] = button.get("callback_data") or button["url"]
        self._count_one()
        reply_to = json.loads(reply_parameters).get("message_id")
        self.messages.append(Message(next(self._ids), text, topic, buttons, reply_to))
        return self._shape(self.messages[-1])

    def _editMessageText(self, message_id, text, **_):
        _check_size(text, 4096, "MESSAGE_TOO_LONG")
        message = self._find(message_id, "edit")
        if message.text == text:
            raise Refusal("message is not modified")
        self._count_one()
        message.text = text
        return self._shape(message)

    def _pinChatMessage(self, message_id, **_):
        self._find(message_id, "pin").pinned = True
        return True

    def _createForumTopic(self, name):
        if not self.forum:
            raise Refusal("the chat is not a forum")
        if not self.may_manage_topics:
            raise Refusal("not enough rights to create a topic")
        _check_size(name, 128, "TOPIC_TITLE_INVALID")
        self.topics[topic := next(self._ids)] = Topic(name)
        return {"message_thread_id": topic, "name": name, "icon_color": 0}

    def _closeForumTopic(self, message_thread_id, closed=True):
        if not (topic := self.topics.get(int(message_thread_id))):
            raise Refusal("TOPIC_ID_INVALID")
        if topic.closed == closed:
            raise Refusal("TOPIC_NOT_MODIFIED")
        topic.closed = closed
        return True

    def _reopenForumTopic(self, message_thread_id):
        return self._closeForumTopic(message_thread_id, closed=False)

    def _answerCallbackQuery(self, callback_query_id, text="", **_):
        if len(text) > 200:
            raise Refusal("MESSAGE_TOO_LONG")
        self.toasts[callback_query_id] = text
        return True


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        try:
            body = {"ok": True, "result": self.server.telegram.answer(self.path, given)}
        except Refusal as refusal:
            body = refusal.body
            self.server.telegram.refusals.append(body["description"])
        with suppress(ConnectionError):
            self.send_response(body.get("error_code", 200))
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
