"""What Foundry remembers of the Telegram chat: each task's topic and card, and what each message showed."""

import re

from msgspec import Struct

from foundry_gh.core import marks
from foundry_gh.core.decide import decide
from foundry_gh.core.task import State, Task
from foundry_gh.core.text import counted
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.reports.views import view

OFFERS_KEPT = 20


class ChatThread(Struct):
    topic: int | None = None
    ours: bool = False
    """Foundry created the topic, and so may close it."""
    closed: bool = False
    announced: bool = False
    card: int | None = None
    card_text: str = ""


class Shown(Struct, frozen=True):
    """What one of the bot's messages told of a task."""

    task: str
    event: int
    """The last event that had happened."""
    merge: str = ""
    approve: str = ""
    """Each is the commit that the message offered for that, if any."""


class Chat:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._registry = engine, engine.registry
        self._moved = f"telegram:{engine.settings.tg_chat_id}:moved"
        self.id = self._registry.recall(self._moved, int) or engine.settings.tg_chat_id or 0

    def move(self, new_id: int) -> None:
        self._registry.remember(self._moved, new_id)
        self.id = new_id

    def _key(self, kind: str, name: object) -> str:
        # Another bot can edit none of this one's cards, and outside a supergroup it numbers messages afresh.
        return f"telegram:{self.id}:{self._engine.settings.tg_token.partition(':')[0]}:{kind}:{name}"

    def thread(self, task_id: str) -> ChatThread | None:
        return self._registry.recall(self._key("thread", task_id), ChatThread)

    def save_thread(self, task_id: str, thread: ChatThread) -> None:
        self._registry.remember(self._key("thread", task_id), thread)

    def task_in(self, topic: int) -> Task | None:
        """None also when several share the topic."""
        there = [task for task in self._registry.tasks() if (self.thread(task.id) or ChatThread()).topic == topic]
        there = [task for task in there if task.state.open] or there
        return there[0] if len(there) == 1 else None

    def shown_by(self, message: int) -> Shown | None:
        return self._registry.recall(self._key("message", message), Shown)

    def note(self, message: int, shown: Shown) -> None:
        with self._registry.transaction():
            self._registry.remember(self._key("message", message), shown)
            self.note_offer(message, shown)

    def note_offer(self, message: int, shown: Shown) -> None:
        if not (shown.merge or shown.approve):
            return
        with self._registry.transaction():
            offers = [*self._offers(shown.task), (message, shown)]
            self._registry.remember(self._key("offers", shown.task), offers[-OFFERS_KEPT:])

    def last_offer(self, task_id: str, *, before: int) -> Shown | None:
        """Messages are numbered in order, so this is what a person could see above their own."""
        return next((shown for message, shown in reversed(self._offers(task_id)) if message < before), None)

    def _offers(self, task_id: str) -> list[tuple[int, Shown]]:
        return self._registry.recall(self._key("offers", task_id), list[tuple[int, Shown]]) or []


def on_offer(engine: Engine, task: Task) -> Shown:
    """What a message about the task as it is now would show."""
    approval = ""
    if task.state is State.ATTENTION and (case := load_case(engine, task.id)).task.reason == task.reason:
        approval = marks.commit_in(decide(case).approval)
    return Shown(task.id, engine.registry.last_id("events"), task.head if task.state is State.READY else "", approval)


def card(engine: Engine, task_id: str) -> str:
    task = view(engine, task_id)
    cost = f"{task.tokens:,} tokens" + ("" if task.usd is None else f", ${task.usd:.2f}")
    lines = [
        f"{task.id}: {task.title}",
        f"{task.state}, gates {task.gates}" + (f", commit {task.head[:7]}" if task.head else ""),
        f"{task.agent}, {counted(task.fix_cycles, 'fix cycle')}, {cost}",
        task.pr_url,
        task.reason,
    ]
    return as_text(engine, "\n".join(filter(None, lines)))


def as_text(engine: Engine, text: str) -> str:
    """Telegram would make a title's @name a mention, and its /merge a command that one tap sends."""
    return re.sub(r"(?<!\w)@(?=\w)|(?<![\w/<>])/(?=\w+\b(?!/))", "\\g<0>\N{WORD JOINER}", engine.redact(text))
