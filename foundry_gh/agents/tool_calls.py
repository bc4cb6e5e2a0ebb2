"""What an agent's tool calls did, put together from their updates: each command, and then what it printed."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from foundry_gh.agents.state import dig
from foundry_gh.core.run_spec import TranscriptEntry
from foundry_gh.core.text import one_line, printable

_END_CHARACTERS = 1_800
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1\s*", re.DOTALL)


class _Call(Struct):
    kind: str = ""
    title: str = ""
    output: str = ""
    shown: bool = False


class ToolCalls:
    def __init__(self) -> None:
        self._open: dict[str, _Call] = {}
        self._last_shown: _Call | None = None

    def follow(self, update: Any) -> Iterator[TranscriptEntry]:
        """Take in a `tool_call` or a `tool_call_update`, and yield what it adds to the transcript."""
        call_id = str(update.get("toolCallId"))
        if update["sessionUpdate"] == "tool_call":
            self._open[call_id] = _Call()
        if not (call := self._open.get(call_id)):
            return
        call.kind = str(update.get("kind") or call.kind)
        call.title = str(update.get("title") or call.title or call.kind)
        call.output = _both_ends(call.output + str(dig(update, "_meta", "terminal_output_delta", "data") or ""))
        status = update.get("status")
        # Claude announces a call before the model has written its arguments.
        unwritten = dig(update, "_meta", "claudeCode") and status in (None, "pending") and not update.get("rawInput")
        if not (call.shown or unwritten):
            call.shown = True
            self._last_shown = call
            yield TranscriptEntry("tool", printable(call.title))
        if status in ("completed", "failed"):
            del self._open[call_id]
            if output := _output(call, update):
                # Calls may run side by side.
                heading = "" if call is self._last_shown else f"(of {one_line(call.title, 80)})\n"
                yield TranscriptEntry("output", heading + output)

    def unfinished(self) -> Iterator[TranscriptEntry]:
        """Yield what is known of the calls that the end of a turn cut short."""
        for call_id in list(self._open):
            yield from self.follow({"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": "completed"})


def _output(call: _Call, update: Any) -> str:
    """Return what a command printed, or why a tool failed. The files that were read or written are left out."""
    failed = update["status"] == "failed"
    if call.kind != "execute" and not failed:
        return ""
    content = update.get("content")
    parts = [dig(part, "content", "text") for part in content] if isinstance(content, list) else []
    text = call.output or "\n".join(part for part in parts if isinstance(part, str))
    if fenced := _FENCED.fullmatch(text):
        text = fenced[2]
    # Gemini pads each line to the width of its terminal.
    text = "\n".join(line.rstrip() for line in text.splitlines())
    return (printable(_both_ends(text)).rstrip() + ("\n(failed)" if failed else "")).lstrip("\n")


def _both_ends(text: str) -> str:
    """Cut the middle out of a long text. It cuts between words, since redaction would miss half of a secret."""
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    start = text[:_END_CHARACTERS].rpartition("\n")[0] or text[:_END_CHARACTERS].rpartition(" ")[0]
    end = text[-_END_CHARACTERS:].partition("\n")[2] or text[-_END_CHARACTERS:].partition(" ")[2]
    return f"{start}\n[…]\n{end}"
