"""What Foundry remembers of the Telegram chat: each task's topic and card, and what each message showed."""

import re

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.code_spans import change_prose
from foundry_gh.core.decide import decide
from foundry_gh.core.task import State, Task
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key, T
from foundry_gh.reports import summary

OFFERS_KEPT = 20

_LINKED = re.compile(r"(?<!\w)@(?=\w)|(?<![\w/<>])/(?=\w+\b(?!/))")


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
    question: str = ""
    """The approval that it asked for. The messages of Foundry's first release name none."""

    @property
    def offers(self) -> bool:
        return bool(self.merge or self.approve or self.question)

    def commit_for(self, verb: str) -> str:
        return {"merge": self.merge, "approve": self.approve}.get(verb, "")


Offers = list[tuple[int, Shown]]
"""The messages that offered a merge or an approval, each after its id."""


class Chat:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._registry = engine, engine.registry
        self._moved = Key(f"telegram:{engine.settings.tg_chat_id}:moved", int)
        self.id = self._registry.kv.get(self._moved) or engine.settings.tg_chat_id or 0

    def move(self, new_id: int) -> None:
        self._registry.kv.set(self._moved, new_id)
        self.id = new_id

    def _key(self, kind: str, name: object, value_type: type[T]) -> Key[T]:
        # Another bot can edit none of this one's cards, and outside a supergroup it numbers messages afresh.
        bot = self._engine.settings.tg_token.partition(":")[0]
        return Key(f"telegram:{self.id}:{bot}:{kind}:{name}", value_type)

    def thread(self, task_id: str) -> ChatThread | None:
        return self._registry.kv.get(self._key("thread", task_id, ChatThread))

    def save_thread(self, task_id: str, thread: ChatThread) -> None:
        self._registry.kv.set(self._key("thread", task_id, ChatThread), thread)

    def task_in(self, topic: int) -> Task | None:
        """The task that reports in a topic. None if there is none, or several share it."""
        tasks = [task for task in self._registry.tasks() if (self.thread(task.id) or ChatThread()).topic == topic]
        tasks = [task for task in tasks if task.state.open] or tasks
        return tasks[0] if len(tasks) == 1 else None

    def shown_by(self, message: int) -> Shown | None:
        return self._registry.kv.get(self._key("message", message, Shown))

    def record_shown(self, message: int, shown: Shown) -> None:
        with self._registry.transaction():
            self._registry.kv.set(self._key("message", message, Shown), shown)
            self.record_offer(message, shown)

    def record_offer(self, message: int, shown: Shown) -> None:
        if not shown.offers:
            return
        with self._registry.transaction():
            offers = [*self._offers(shown.task), (message, shown)]
            self._registry.kv.set(self._key("offers", shown.task, Offers), offers[-OFFERS_KEPT:])

    def last_offer(self, task_id: str, *, before: int) -> Shown | None:
        """The last offer that a person could see above their own message, since messages are numbered in order."""
        return next((shown for message, shown in reversed(self._offers(task_id)) if message < before), None)

    def _offers(self, task_id: str) -> Offers:
        return self._registry.kv.get(self._key("offers", task_id, Offers)) or []


def on_offer(engine: Engine, task: Task) -> Shown:
    """What a message about the task as it is now would show."""
    shown = Shown(task.id, engine.registry.last_id("events"), task.head if task.state is State.READY else "")
    if task.state is not State.ATTENTION:
        return shown
    decision = decide(load_case(engine, task.id))
    if not decision.approval or engine.redact(decision.reason) != task.reason:
        return shown
    return replace(shown, approve=decision.approval.sha, question=decision.approval.question)


def card(engine: Engine, task_id: str) -> str:
    return as_text(engine, summary.of_task(engine, task_id))


def as_text(engine: Engine, text: str) -> str:
    """Redacts and escapes text. Telegram would make @name a mention, and /merge a command that one tap sends."""
    # Code is left alone: the client marks it as code, in which Telegram links nothing.
    return change_prose(engine.redact(text), lambda prose: _LINKED.sub("\\g<0>\N{WORD JOINER}", prose))
