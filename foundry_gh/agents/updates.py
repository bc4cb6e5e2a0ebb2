"""Turning an agent's stream of updates into a transcript, its final message and what it used."""

import time
from collections.abc import Iterable
from typing import Any

from foundry_gh.agents.prices import Tokens, cost, estimate, tokens_by_model
from foundry_gh.agents.state import dig
from foundry_gh.agents.tool_calls import ToolCalls
from foundry_gh.agents.vendors import Launch
from foundry_gh.core.run import Session, Usage
from foundry_gh.core.run_spec import Emit, TranscriptEntry, Working
from foundry_gh.core.text import clip

_ENTRY_CHARACTERS = 4_000
_MESSAGE_CHARACTERS = 500_000
_CHUNKS = {"agent_message_chunk": "agent", "agent_thought_chunk": "thought"}


class UpdateListener:
    def __init__(self, emit: Emit, launch: Launch, session: Session, model: str) -> None:
        self._emit = emit
        self._launch = launch
        self._model = model
        self.session = session
        self._earlier_usd = session.usd
        self._usd: float | None = None
        self._tokens: list[Tokens] = []
        self._longest_request = 0
        self._uncounted: list[int] = []
        """The size of each request that no report covers. A turn that is cut short leaves nothing else."""
        self.working = False
        self._tool_calls = ToolCalls()
        self._kind = self._pending_text = ""
        emit(session)
        self.begin_turn()

    def begin_turn(self) -> None:
        self.active_at = time.monotonic()
        self._uncounted_before_turn = len(self._uncounted)
        self._same_request = False
        self.message = ""
        self._message_id: object = None
        self._message_ended = False
        self.failed = False
        """Codex ends a failed turn like a good one, and this is the only sign."""
        self.retrying = ""
        """Why Codex or Gemini is trying its provider again, which may go on for many minutes."""
        self.resets_at: str | None = None

    def on_notification(self, method: str, params: Any) -> None:
        if method.endswith("quota/status_update"):
            meters = [meter for pool in dig(params, "pools") or () for meter in dig(pool, "meters") or ()]
            spent = [meter["resetsAt"] for meter in meters if meter.get("status") == "exceeded" and "resetsAt" in meter]
            self.resets_at = max(spent, default=None)
        elif method == "session/update" and dig(params, "sessionId") == self.session.id:
            self._update(dig(params, "update"))

    def _update(self, update: Any) -> None:
        kind = dig(update, "sessionUpdate")
        text = str(dig(update, "content", "text") or "")
        if kind == "agent_thought_chunk" and text.lstrip().startswith("[Retry "):
            self.retrying = text
            return
        if dig(codex := dig(update, "_meta", "codex"), "error", "willRetry"):
            self.retrying = str(dig(codex, "error", "additionalDetails") or dig(codex, "error", "message"))
        elif dig(codex, "threadStatus", "type") == "systemError":
            self.failed = True
        elif kind in _CHUNKS:
            self._chunk(_CHUNKS[kind], text, update.get("messageId"))
        elif kind == "tool_call":
            self.mark_working()
            self._record_all(self._tool_calls.follow(update))
            self._message_ended = True
            self._same_request = False
        elif kind == "tool_call_update":
            self._record_all(self._tool_calls.follow(update))
        elif kind == "usage_update" and dig(update, "cost", "currency") == "USD":
            self._cost(float(update["cost"]["amount"]))
        elif kind == "usage_update" and isinstance(used := update.get("used"), int):
            self._request(used)
        if kind in (*_CHUNKS, "tool_call", "tool_call_update", "plan", "usage_update"):
            self.active_at = time.monotonic()
            self.retrying = ""

    def _chunk(self, kind: str, text: str, message_id: object) -> None:
        if kind == "agent" and text:
            if text.strip() and (self._message_ended or message_id != self._message_id):
                self.message = ""
                self._message_id = message_id
                self._message_ended = False
            self.message = (self.message + text)[-_MESSAGE_CHARACTERS:]
        if kind != self._kind:
            self.flush()
        self._kind = kind
        self._pending_text += text
        # Whole lines only, so that a secret is never split between two pieces and missed by redaction.
        if "\n" in text:
            self._pending_text, _, rest = self._pending_text.rpartition("\n")
            self.flush()
            self._pending_text = rest
        self._pending_text = self._pending_text[: _ENTRY_CHARACTERS + 1]

    def flush(self) -> None:
        text = self._pending_text
        self._pending_text = ""
        if text.strip():
            self._emit(TranscriptEntry(self._kind, clip(text.strip("\n"), _ENTRY_CHARACTERS)))

    def record(self, kind: str, text: str) -> None:
        self.flush()
        self._emit(TranscriptEntry(kind, clip(text, _ENTRY_CHARACTERS)))

    def _record_all(self, entries: Iterable[TranscriptEntry]) -> None:
        for entry in entries:
            self.record(entry.kind, entry.text)

    def end_turn(self) -> None:
        self._record_all(self._tool_calls.unfinished())
        self.flush()

    def mark_working(self) -> None:
        """Report that the model is answering. Text is no proof of that, since errors and retries arrive as text too."""
        if not self.working:
            self.working = True
            self._emit(Working())

    def add_usage(self, response: Any) -> None:
        if turn := tokens_by_model(response, self._launch.model):
            self._tokens += turn
            del self._uncounted[self._uncounted_before_turn :]
            self._report()

    def _request(self, size: int) -> None:
        if size <= 0:
            return
        self._longest_request = max(self._longest_request, size)
        # An agent may tell of one request many times. Only a tool call leads to another.
        if self._same_request and len(self._uncounted) > self._uncounted_before_turn:
            self._uncounted.pop()
        self._uncounted.append(size)
        self._same_request = True
        self._report()

    def _cost(self, total: float) -> None:
        if self._usd is None and total < self._earlier_usd:
            self._earlier_usd = 0  # The agent has begun counting afresh.
        self._usd = total - self._earlier_usd
        self._uncounted, self._uncounted_before_turn = [], 0
        self.session = Session(self.session.id, total)
        self._emit(self.session)
        self._report()

    def _report(self) -> None:
        usd, tokens = self._reported_usd(), self._tokens
        if self._uncounted:
            rest = estimate(self._uncounted, tokens[-1].model if tokens else self._model)
            tokens = [*tokens, rest]
            if (more := self._price(rest)) is not None:
                usd = (usd or 0) + more
        sent, made = sum(each.input for each in tokens), sum(each.output for each in tokens)
        self._emit(Usage(round(sent), round(made), usd, self._launch.subscribed))

    def _reported_usd(self) -> float | None:
        if self._usd is not None or not self._tokens:
            return self._usd
        costs = [self._price(tokens) for tokens in self._tokens]
        # A model with no price must not pass for a free one.
        return None if None in costs else sum(filter(None, costs), 0.0)

    def _price(self, tokens: Tokens) -> float | None:
        return cost(tokens, self._launch.price, self._longest_request)
