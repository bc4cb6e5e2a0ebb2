"""Listening to Telegram: who is obeyed, each command once and in order, and an answer to each."""

import logging
import threading
import time
from collections.abc import Callable

from telegram import Update, User

from foundry_gh.bot import parsing
from foundry_gh.bot.commands import resolve_task, run_command
from foundry_gh.bot.parsing import BotRequest
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.events import CommandReceived, CommandRefused, Once
from foundry_gh.core.text import one_line
from foundry_gh.engine.context import Engine
from foundry_gh.notify.errors import Misconfigured
from foundry_gh.notify.telegram.chat import Chat, as_text
from foundry_gh.notify.telegram.client import Telegram
from foundry_gh.notify.telegram.replies import BotReply, ReplySender
from foundry_gh.operations.commands import COMMANDS

POLL_SECONDS = 25
LONGEST_PAUSE = 30
PAUSE_WHEN_MISCONFIGURED = 300
FINISH_SECONDS = 10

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
                engine.log("", Once(f"telegram:{time.strftime('%F')}:{failure}"), str(failure), notice=True)
            stop.wait(PAUSE_WHEN_MISCONFIGURED if lasting else min(listener.failures / 2, LONGEST_PAUSE))
    deadline = time.monotonic() + FINISH_SECONDS
    for thread in listener.threads:
        thread.join(max(0, deadline - time.monotonic()))


class _Listener:
    def __init__(self, engine: Engine, open_engine: Callable[[], Engine], stop: threading.Event) -> None:
        self._engine = engine
        self._open_engine = open_engine
        self._stop = stop
        self._offset = 0
        self.failures = 0
        self.threads: list[threading.Thread] = []
        self._last_command_done: dict[str, threading.Event] = {}
        """For each task, set when its last command is done. The next one waits for that, and for nothing else."""
        self._refused_users: set[int | None] = set()

    def poll(self) -> None:
        with Telegram(self._engine.settings.tg_token, self._engine.settings.tg_api_url) as telegram:
            me = telegram.run(telegram.bot.get_me())
            while not self._stop.is_set():
                updates = telegram.updates(self._offset, POLL_SECONDS, self._stop)
                # After a quiet week Telegram starts again from any number, which an old offset could hide.
                self._offset = self.failures = 0
                for update in updates:
                    self._offset = update.update_id + 1
                    if request := self._parse(update, me):
                        self._dispatch(request)

    def _parse(self, update: Update, me: User) -> BotRequest | None:
        chat, message = Chat(self._engine), update.message
        if update.callback_query:
            return parsing.parse_press(self._engine, chat, update.callback_query)
        if message and message.chat_id == chat.id and message.migrate_to_chat_id:
            chat.move(message.migrate_to_chat_id)
        return parsing.parse_message(self._engine, chat, message, me) if message else None

    def _dispatch(self, request: BotRequest) -> None:
        """Checks who sent a request and that it is new, then serves it in a thread of its own."""
        refusal = ""
        if request.user not in self._engine.settings.tg_allowed_users:
            who = f"User {request.user}" if request.user else "An anonymous admin"
            refusal = f"{who} is not in TG_ALLOWED_USERS."
            # Told once, or anyone in the group could use up the messages that all tasks share.
            if request.user not in self._refused_users:
                self._engine.log("", CommandRefused(request.key), _describe(request), by=request.by)
            elif not request.press:
                return
            self._refused_users.add(request.user)
        elif not self._engine.log("", CommandReceived(request.key), _describe(request), by=request.by):
            refusal = "Telegram delivered that twice. It is carried out only once."
        else:
            try:
                request = resolve_task(self._engine, request)
            except FoundryError as error:
                refusal = str(error)
        self._start_thread(request, refusal)

    def _start_thread(self, request: BotRequest, refusal: str) -> None:
        earlier = None
        done = threading.Event()
        command = COMMANDS.get(request.verb)
        if not refusal and (not command or command.in_order):
            task_id = request.task.id if request.task else ""
            earlier = self._last_command_done.get(task_id)
            self._last_command_done[task_id] = done
        thread = threading.Thread(target=self._serve, args=(request, refusal, earlier, done), daemon=True)
        thread.start()
        self.threads = [each for each in (*self.threads, thread) if each.is_alive()]

    def _serve(self, request: BotRequest, refusal: str, earlier: threading.Event | None, done: threading.Event) -> None:
        settings = self._engine.settings
        with Telegram(settings.tg_token, settings.tg_api_url) as telegram:
            sender = ReplySender(telegram, self._stop, request.verb, request.message, request.topic)
            if request.press:
                sender.acknowledge_press(request.press, refusal)
                if refusal:
                    return
            if earlier:
                earlier.wait()
            reply = BotReply(as_text(self._engine, refusal)) if refusal else self._run(request)
            done.set()  # The reply may wait a minute for the rate limit, and the task's next command must not.
            sender.send(Chat(self._engine), reply)

    def _run(self, request: BotRequest) -> BotReply:
        try:
            return run_command(self._open_engine(), request)
        except FoundryError as error:
            return BotReply(as_text(self._engine, str(error)))
        except Exception:
            log.exception("/%s failed", request.verb)
            return BotReply("That failed, through a fault in Foundry. The daemon's log has the details.")


def _describe(request: BotRequest) -> str:
    """The request as the event log records it."""
    text = one_line(f"/{request.verb} {request.words}", 500)
    return f"{text} (in {request.task.id})" if request.task else text
