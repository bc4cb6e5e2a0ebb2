"""Listening to Telegram: who is obeyed, each command once and in order, and an answer to each."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from telegram import Update, User

from foundry_gh.bot import reading
from foundry_gh.bot.commands import BotReply, aimed, carry_out
from foundry_gh.bot.reading import Request
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import one_line
from foundry_gh.engine.context import Engine
from foundry_gh.notify.errors import MessageRejected, Misconfigured, TooFast, Undelivered
from foundry_gh.notify.telegram.chat import Chat, as_text
from foundry_gh.notify.telegram.client import Telegram

POLL_SECONDS = 25
LONGEST_PAUSE, PAUSE_UNTIL_MENDED = 30, 300
FINISH_SECONDS = 10
ANSWER_TRIES = 8
PART_CHARACTERS = 2000
"""Even if every one is an emoji, this many fit in a message."""

log = logging.getLogger(__name__)


def listen(stop: threading.Event, open_engine: Callable[[], Engine]) -> None:
    engine = open_engine()
    if not engine.settings.tg_listens:
        return
    listener = _Listener(engine, open_engine, stop)
    while not stop.is_set():
        try:
            listener.poll()
        except Exception as failure:  # Nothing would start the bot again.
            listener.failures += 1
            if listener.failures == 1:
                log.warning("%s", engine.redact(str(failure)))
            lasting = isinstance(failure, Misconfigured)
            if lasting:
                engine.log("", "note", str(failure), notice=True, key=f"telegram:{time.strftime('%F')}:{failure}")
            stop.wait(PAUSE_UNTIL_MENDED if lasting else min(listener.failures / 2, LONGEST_PAUSE))
    deadline = time.monotonic() + FINISH_SECONDS
    for thread in listener.threads:
        thread.join(max(0, deadline - time.monotonic()))


class _Listener:
    def __init__(self, engine: Engine, open_engine: Callable[[], Engine], stop: threading.Event) -> None:
        self._engine, self._open_engine, self._stop = engine, open_engine, stop
        self._offset = self.failures = 0
        self.threads: list[threading.Thread] = []
        self._lanes: dict[str, threading.Event] = {}
        """For each task, set when its last command is done. The next one waits for that, and for nothing else."""
        self._strangers: set[int | None] = set()

    def poll(self) -> None:
        with Telegram(self._engine.settings.tg_token, self._engine.settings.tg_api_url) as telegram:
            me = telegram.run(telegram.bot.get_me())
            while not self._stop.is_set():
                updates = telegram.updates(self._offset, POLL_SECONDS, self._stop)
                # After a quiet week Telegram starts again from any number, which an old offset could hide.
                self._offset = self.failures = 0
                for update in updates:
                    self._offset = update.update_id + 1
                    if request := self._read(update, me):
                        self._take(request)

    def _read(self, update: Update, me: User) -> Request | None:
        chat, message = Chat(self._engine), update.message
        if update.callback_query:
            return reading.of_press(self._engine, chat, update.callback_query)
        if message and message.chat_id == chat.id and message.migrate_to_chat_id:
            chat.move(message.migrate_to_chat_id)
        return reading.of_message(self._engine, chat, message, me) if message else None

    def _take(self, request: Request) -> None:
        engine, refusal = self._engine, ""
        text = one_line(f"/{request.verb} {request.words}", 500) + (f" (in {request.task.id})" if request.task else "")
        if request.user not in engine.settings.tg_allowed_users:
            who = f"User {request.user}" if request.user else "An anonymous admin"
            refusal = f"{who} is not in TG_ALLOWED_USERS."
            # Told once, or anyone in the group could use up the messages that all tasks share.
            if request.user not in self._strangers:
                engine.log("", "refused command", text, by=request.by, key=request.key)
            elif not request.press:
                return
            self._strangers.add(request.user)
        elif not engine.log("", "command", text, by=request.by, key=request.key):
            refusal = "Telegram delivered that twice. It is carried out only once."
        else:
            try:
                request = aimed(engine, request)
            except FoundryError as error:
                refusal = str(error)
        earlier, done = None, threading.Event()
        if not refusal and request.verb not in ("ask", "status", "spawn"):
            lane = request.task.id if request.task else ""
            earlier, self._lanes[lane] = self._lanes.get(lane), done
        thread = threading.Thread(target=self._serve, args=(request, refusal, earlier, done), daemon=True)
        thread.start()
        self.threads = [each for each in (*self.threads, thread) if each.is_alive()]

    def _serve(self, request: Request, refusal: str, earlier: threading.Event | None, done: threading.Event) -> None:
        settings = self._engine.settings
        with Telegram(settings.tg_token, settings.tg_api_url) as telegram:
            if request.press:
                with suppress(Undelivered):
                    telegram.run(telegram.bot.answer_callback_query(request.press, one_line(refusal)))
                if refusal:
                    return
            if earlier:
                earlier.wait()
            try:
                answer = (
                    BotReply(as_text(self._engine, refusal)) if refusal else carry_out(self._open_engine(), request)
                )
            except FoundryError as error:
                answer = BotReply(as_text(self._engine, str(error)))
            except Exception:
                log.exception("/%s failed", request.verb)
                answer = BotReply("That failed, through a fault in Foundry. The daemon's log has the details.")
            done.set()  # The answer may wait a minute for room, and the task's next command must not.
            self._answer(telegram, request, answer)

    def _answer(self, telegram: Telegram, request: Request, answer: BotReply) -> None:
        chat = Chat(self._engine)
        for start in range(0, len(answer.text), PART_CHARACTERS):
            if not (sent := self._send(telegram, chat, request, answer.text[start : start + PART_CHARACTERS])):
                return
            if len(answer.shows) == 1:
                chat.note(sent, answer.shows[0])
            elif start + PART_CHARACTERS >= len(answer.text):
                for shown in answer.shows:
                    chat.note_offer(sent, shown)

    def _send(self, telegram: Telegram, chat: Chat, request: Request, text: str) -> int | None:
        place: dict[str, Any] = {"topic": request.topic, "reply_to": request.message}
        for tries in range(ANSWER_TRIES):
            try:
                return telegram.send(chat.id, text, **place)
            except MessageRejected:  # As when the topic has closed with the task that was just merged.
                place = {}
            except Undelivered as failure:
                if self._stop.wait(failure.seconds if isinstance(failure, TooFast) else 2**tries):
                    break
        log.warning("The answer to /%s could not be sent.", request.verb)
        return None
