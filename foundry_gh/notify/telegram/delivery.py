"""Each task's topic, card and news in Telegram."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from foundry_gh.core.event_log import Event
from foundry_gh.core.events import Once, StateChanged
from foundry_gh.core.task import State, Task
from foundry_gh.engine.context import Engine
from foundry_gh.notify.errors import ChatMoved, MessageRejected, TooFast
from foundry_gh.notify.news import body, heading, still_asks
from foundry_gh.notify.outbox import Outbox
from foundry_gh.notify.telegram.chat import Chat, ChatThread, Shown, as_text, card, on_offer
from foundry_gh.notify.telegram.client import TOPIC_GONE, Telegram

# Telegram's rate limit for a group is 20 messages a minute.
# Cards leave room for news, and news for the answers to commands.
CARDS_A_MINUTE = 13
NEWS_A_MINUTE = 17


def send_all(engine: Engine, outbox: Outbox) -> None:
    with Telegram(engine.settings.tg_token, engine.settings.tg_api_url) as telegram:
        reporter = _Reporter(engine, outbox, telegram)
        try:
            reporter.report()
        except ChatMoved as moved:
            reporter.chat.move(moved.chat)
            reporter.report()


class _Reporter:
    def __init__(self, engine: Engine, outbox: Outbox, telegram: Telegram) -> None:
        self.chat = Chat(engine)
        self._engine = engine
        self._outbox = outbox
        self._telegram = telegram

    def report(self) -> None:
        outbox = self._outbox
        until = outbox.drain(self._engine, self._send_event)
        while outbox.cards and time.monotonic() < until:
            if wait := self._rate_limit_wait(CARDS_A_MINUTE):
                outbox.cards_from = self._engine.clock.now() + wait
                return
            self._refresh_card(self._engine.registry.task(outbox.cards[0]))
            del outbox.cards[0]

    def _send_event(self, event: Event) -> None:
        engine, task = self._engine, self._engine.registry.find_task(event.task)
        text = as_text(engine, f"{heading(event)}\n{body(event, task)}")
        if not task:
            self._send(text)
            return
        thread = self._ensure_thread(task) or ChatThread()
        buttons = []
        shown = Shown(task.id, event.id, merge=event.payload(StateChanged).head if event.kind == State.READY else "")
        if event.kind == State.READY:
            buttons = ["merge"]
        elif event.kind == State.ATTENTION:
            if still_asks(event, task):
                shown = replace(on_offer(engine, task), event=event.id)
            # Only `resume` lifts a halt, and the message says so.
            applies = {"respawn": not task.halted, "approve": shown.question, "kill": not (task.halted or task.killed)}
            buttons = [verb for verb, does in applies.items() if does]
        if not (engine.settings.tg_listens and engine.settings.tg_allowed_users):
            buttons = []
        self.chat.record_shown(self._send_in(task, thread, text, buttons, task.pr_url), shown)

    def _ensure_thread(self, task: Task) -> ChatThread | None:
        """Creates the task's topic, card and announcement, saving each at once: Telegram cannot list what exists."""
        thread = self.chat.thread(task.id)
        if not task.listening or (not thread and task.state is State.QUEUED):
            return thread
        if not thread:
            thread = self._new_thread(task)
            self.chat.save_thread(task.id, thread)
        self._set_closed(task, thread, False)
        if not thread.card:
            text = card(self._engine, task.id)
            thread.card = self._send_in(task, thread, text, silent=True)
            thread.card_text = text
            self.chat.save_thread(task.id, thread)
            self.chat.record_shown(thread.card, Shown(task.id, 0))
            if thread.topic:
                with suppress(MessageRejected):
                    self._telegram.run(self._telegram.bot.pin_chat_message(self.chat.id, thread.card, True))
        if thread.topic and not thread.announced:
            link = f"https://t.me/c/{str(self.chat.id).removeprefix('-100')}/{thread.topic}"
            started = as_text(self._engine, f"{task.id} started: {task.title}")
            announcement = self._send(f"{started} {link}", silent=True)
            thread.announced = True
            self.chat.save_thread(task.id, thread)
            self.chat.record_shown(announcement, Shown(task.id, 0))
        return thread

    def _new_thread(self, task: Task) -> ChatThread:
        if task.topic or (task.topic is None and not self._engine.settings.tg_auto_topics):
            return ChatThread(task.topic)
        try:
            name = self._engine.redact(f"{task.id}: {task.title}")
            return ChatThread(self._telegram.create_topic(self.chat.id, name), ours=True)
        except MessageRejected as rejection:
            if rejection.says("chat not found"):
                raise
            text = f"Tasks get no topics, and report in the main chat. {rejection}"
            self._engine.log("", Once(f"telegram:{self.chat.id}:no-topics"), text)
            return ChatThread()

    def _refresh_card(self, task: Task) -> None:
        if not (thread := self._ensure_thread(task)):
            return
        if thread.card and thread.card_text != (text := card(self._engine, task.id)):
            self._count_against_rate_limit()
            try:
                self._telegram.edit(self.chat.id, thread.card, text)
            except MessageRejected as rejection:
                if rejection.says("not found", "id invalid", *TOPIC_GONE):
                    thread.card = None
            thread.card_text = text
            self.chat.save_thread(task.id, thread)
            self._ensure_thread(task)
        if not task.listening:
            self._set_closed(task, thread, True)

    def _set_closed(self, task: Task, thread: ChatThread, closed: bool) -> None:
        if thread.topic and thread.ours and thread.closed != closed:
            change = self._telegram.bot.close_forum_topic if closed else self._telegram.bot.reopen_forum_topic
            with suppress(MessageRejected):
                self._telegram.run(change(self.chat.id, thread.topic))
            thread.closed = closed
            self.chat.save_thread(task.id, thread)

    def _send_in(
        self,
        task: Task,
        thread: ChatThread,
        text: str,
        buttons: Sequence[str] = (),
        link: str = "",
        silent: bool = False,
    ) -> int:
        if thread.topic:
            try:
                return self._send(text, topic=thread.topic, buttons=buttons, link=link, silent=silent)
            except MessageRejected as rejection:
                if rejection.says(*TOPIC_GONE):
                    thread.topic = thread.card = None
                    self.chat.save_thread(task.id, thread)
        return self._send(text, buttons=buttons, link=link, silent=silent)

    def _send(self, text: str, **options: Any) -> int:
        self._count_against_rate_limit()
        return self._telegram.send(self.chat.id, text, **options)

    def _rate_limit_wait(self, most: int) -> float:
        now = self._engine.clock.now()
        self._outbox.sent_at = recent = [at for at in self._outbox.sent_at if 0 <= now - at < 60]
        return recent[-most] + 60 - now if len(recent) >= most else 0

    def _count_against_rate_limit(self) -> None:
        if wait := self._rate_limit_wait(NEWS_A_MINUTE):
            raise TooFast(wait)
        self._outbox.sent_at.append(self._engine.clock.now())
