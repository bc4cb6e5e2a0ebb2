"""Making other people's text, and models', harmless where Foundry shows it. Standard library only."""

import re
from collections.abc import Iterable

from foundry_gh.core.tokens import TOKEN_FORMATS

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Controls, and all that Unicode calls default-ignorable: zero-width, direction, variation and tag characters.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_CLOSING_KEYWORD = re.compile(
    r"(?<![a-z0-9])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[\s:*_~\[<]*+(?:[\w.-]{1,100}+/[\w.-]{1,100}+)?"
    r"(?:\\?#\d|&#|&num;|GH-\d|https?://\S{1,300}/\d))",
    re.IGNORECASE,
)
_TOKEN = re.compile("|".join(dict.fromkeys(token.masked for token in TOKEN_FORMATS if token.masked)))
_JOINER = "\u2060"


def printable(text: str) -> str:
    """Without escape codes, control characters or anything else that takes no room on a screen."""
    return _INVISIBLE.sub("", _ESCAPE_SEQUENCE.sub("", text.replace("\r\n", "\n")))


def escape_for_github(text: str) -> str:
    """Reads the same on GitHub, but mentions nobody, closes nothing and opens no hidden marker."""
    text = _CLOSING_KEYWORD.sub(r"\1 (see)", redact(printable(text)))
    text = re.sub(r"(?<![A-Za-z0-9])(@|&#0*64;|&#x0*40;|&commat;)(?=[\w&])", f"@{_JOINER}", text, flags=re.IGNORECASE)
    return text.replace("<!--", f"<{_JOINER}!--")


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
