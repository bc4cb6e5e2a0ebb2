# Written by `foundry ci install`, which replaces any edits.
# flake8: noqa
# fmt: off
"""Making other people's text, and models', harmless where Foundry shows it. Standard library only."""

import re
from collections.abc import Iterable

from .code_spans import change_prose
from .tokens import TOKEN_FORMATS

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Arabic and its neighbours, the scripts of India, Tibetan, Myanmar, Khmer and Mongolian.
_JOINING = "[\u0620-\u0dff\u0f00-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af\ufb50-\ufdff\ufe70-\ufefc]"
_SYMBOL = "[\xa9\xae\u203c\u2049\u2100-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
_IDEOGRAPH = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"gb{country}\x7f")
    for country in ("eng", "sct", "wls")
)
# Where an invisible character is part of the spelling. Each needs a visible one before it, so no run of them is kept.
_SPELLINGS = (
    f"{_JOINING}[\u200c\u200d]",
    f"{_SYMBOL}[\ufe00\ufe0e\ufe0f]",
    f"{_SYMBOL}\u200d(?={_SYMBOL})",
    f"{_SYMBOL}\ufe0f\u200d(?={_SYMBOL})",
    "[0-9#*]\ufe0f(?=\u20e3)",
    f"{_IDEOGRAPH}[\ufe00-\ufe02\U000e0100-\U000e011f]",
    "[\u1820-\u18af][\u180b-\u180f]",
)
# Controls, and all that Unicode calls default-ignorable: zero-width, direction, variation and tag characters.
_INVISIBLE = re.compile(
    f"({_FLAGS})|"
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]" + "".join(f"(?<!{spelling})" for spelling in _SPELLINGS)
)
_CLOSING_KEYWORD = re.compile(
    r"(?<![a-z0-9])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)([\s:]*+)(?=[\s:*_~\[<]*+(?:[\w.-]{1,100}+/[\w.-]{1,100}+)?"
    r"(?:\\?#\d|&#|&num;|GH-\d|https?://\S{1,300}/\d))",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<![A-Za-z0-9])(@|&#0*64;|&#x0*40;|&commat;)(?=[\w&])", re.IGNORECASE)
_NAME = re.compile(r"(?<![A-Za-z0-9])@\w(?:[\w./@-]*\w)?")
# One of these in a commit's message would keep GitHub from ever starting CI on it.
_SKIP_CI = re.compile(r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]", re.IGNORECASE)
_TOKEN = re.compile("|".join(dict.fromkeys(token.masked for token in TOKEN_FORMATS if token.masked)))
_JOINER = "\u2060"


def printable(text: str) -> str:
    """Without escape codes, control characters or anything else that takes no room on a screen and spells nothing."""
    return _INVISIBLE.sub(r"\1", _ESCAPE_SEQUENCE.sub("", text.replace("\r\n", "\n")))


def escape_for_github(text: str) -> str:
    """Markdown that reads the same, but mentions nobody, closes nothing and opens no hidden marker.

    Code gains no invisible character. Cut text before this, not after, and let a fence in it begin its own line.
    """
    return change_prose(_closing_nothing(text), _escape_prose).replace("<!-- foundry", "<!--  foundry")


def escape_for_commit(text: str) -> str:
    """A title or a commit's message that mentions nobody, closes nothing, skips no CI and has nothing invisible."""
    text = _SKIP_CI.sub(r"(\1)", _closing_nothing(text))
    quoted = change_prose(text, lambda prose: _NAME.sub(r"`\g<0>`", prose))
    # Next to a stray backtick, a name's own backticks make no code of it.
    return change_prose(quoted, lambda prose: _MENTION.sub("@ ", prose))


def _closing_nothing(text: str) -> str:
    """This holds for code too: a description can become a commit's message, where backticks protect nothing."""
    return _CLOSING_KEYWORD.sub(lambda found: f"{found[1]}{found[2] or ' '}issue ", redact(printable(text)))


def _escape_prose(prose: str) -> str:
    return _MENTION.sub(f"@{_JOINER}", prose).replace("<!--", f"<{_JOINER}!--")


def escape_after_words(text: str) -> str:
    """Escape text that goes on from Foundry's own words, on their line, where no fence can open."""
    return escape_for_github(re.sub(r"\A(?=\s*(?:```|~~~))", "\n", printable(text)))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Masks the given values, and anything shaped like a GitHub, Telegram or model vendor's token."""
    for secret in secrets:
        text = text.replace(secret, "***")
    return _TOKEN.sub("***", text)


def fenced(text: str) -> str:
    """Put text in a code fence that is longer than any run of backticks inside, so the text cannot close it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def one_line(text: str, most: int = 200) -> str:
    return clip(" ".join(printable(text).split()), most)


def listed(names: Iterable[str], most: int = 5) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few and a count."""
    items = list(dict.fromkeys(names))
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float | None, notional: float = 0) -> str:
    """Write a cost, of which the `notional` part was run up on a subscription and is on no bill."""
    if usd is None:
        return "unknown"
    if not notional:
        return f"${usd:,.2f}"
    return f"${usd:,.2f} notional" if round(usd - notional, 2) == 0 else f"${usd:,.2f} (${notional:,.2f} notional)"
