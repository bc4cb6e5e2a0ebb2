"""Figures, states and diffs as the pages show them."""

import re
import time
from collections.abc import Iterator

from markupsafe import Markup, escape

from foundry_gh.core.code_spans import pieces
from foundry_gh.core.files.diff import parse_hunks
from foundry_gh.core.gates import Gate, Gates
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.task import State
from foundry_gh.core.text import dollars

UNKNOWN = "\N{EN DASH}"
STATE_NAMES = {state: state.label.capitalize() for state in State}
_COMMAND = re.compile(r"(?<=: )foundry [a-z]+(?: [\w./#:-]+)*(?<!\.)$")
_SAID = re.compile(r"^(\d\d:\d\d:\d\d) (\w+) +", re.MULTILINE)


def moment(at: float) -> str:
    return time.strftime("%b %d, %H:%M", time.localtime(at))


def usd(amount: float | None, notional: float = 0) -> str:
    return UNKNOWN if amount is None else dollars(amount, notional)


def with_code(text: str) -> Markup:
    """Text in which what stands in backticks, and a command at its end, is drawn as code. Nothing else is markup."""
    command = _COMMAND.search(text)
    drawn = [
        _code(piece) if is_code else escape(piece)
        for piece, is_code in pieces(text.removesuffix(command[0]) if command else text)
    ]
    if command:
        drawn.append(Markup('<code class="command">{}</code>').format(command[0]))
    return Markup().join(drawn)


def _code(piece: str) -> Markup:
    if "\n" in piece:
        return Markup('<code class="block">{}</code>').format("\n".join(piece.splitlines()[1:-1]))
    return Markup("<code>{}</code>").format(piece.strip("`"))


def lamps(printed: str, panel: Panel) -> Markup:
    """Every gate's letter, lit if it is passed."""
    gates = Gates.parse(printed)
    passed = ", ".join(panel.label(gate) for gate in Gate if gate in gates and not panel.skips(gate)) or "none"
    shown = zip(Gate, panel.letters(gates), strict=True)
    letters = "".join(f"<b>{it}</b>" if it.isalpha() else f"<i>{it.replace('.', gate)}</i>" for gate, it in shown)
    label = f"Gates passed: {passed}"
    return Markup(f'<span class="gates" role="img" aria-label="{label}" title="{label}">{letters}</span>')


def entries(transcript: str) -> list[tuple[str, str, str]]:
    """Time, kind and text. A tail may begin in the middle of an entry."""
    first, *parts = _SAID.split(transcript)
    found = [("", "", first)] if first else []
    found += list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    return [(at, kind, re.sub(r"(?m)^ {17}", "", text).rstrip()) for at, kind, text in found]


def diff_rows(hunks: str) -> Iterator[tuple[str, int | None, str]]:
    """One file's lines, as kind, number and text."""
    for hunk in parse_hunks(hunks):
        yield "hunk", None, hunk.header
        yield from ((kind, None if kind == "note" else number, text) for kind, number, text in hunk.lines())
