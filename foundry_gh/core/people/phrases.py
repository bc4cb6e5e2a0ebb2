"""What a maintainer's comment is, by its words alone: a command, an instruction, a courtesy or a plain remark."""

import re

from msgspec import Struct

VERBS = ("merge", "approve", "stop", "retry", "close", "kill", "respawn", "nudge", "halt", "resume", "status")
"""The words that are commands when they stand alone."""

_ADDRESSED = re.compile(r"\s*/foundry[:,]?\s+(\S.*)", re.IGNORECASE | re.DOTALL)
_WITH_TEXT = re.compile(r"(ask|remember)\b[:,]?(?!\S)(.*)", re.IGNORECASE | re.DOTALL)
_COMMAND = re.compile(
    rf"(?:please\s+)?(?P<verb>{'|'.join(VERBS)})"
    r"(?:\s+`?(?P<commit>[0-9a-f]{7,40})`?)?(?:\s+(?:--question\s+)?(?P<question>[a-z]+-[0-9a-f]{6}))?"
    r"(?:[\s,.!]+(?:it|this|the|pr|task|now|please|thanks|thank you))*[^\w?]*",
    re.IGNORECASE,
)
_COURTESIES = (
    "lgtm sgtm thanks thank thx ty you cheers looks look good great nice fine perfect awesome excellent cool neat well "
    "done work job catch to me so very much many a lot all this it ship approved approve approving foundry"
)
_PRAISE = re.compile(r"gtm|thank|thx|ty|cheers|good|great|nice|fine|perfect|awesome|excel|cool|neat|ship|approv|well")
_DOUBT = re.compile(
    r"[?\N{THUMBS DOWN SIGN}\N{CROSS MARK}\N{OCTAGONAL SIGN}\N{NO ENTRY}\N{NO ENTRY SIGN}\N{RAISED HAND}"
    r"\N{WARNING SIGN}\N{CONFUSED FACE}\N{BLACK QUESTION MARK ORNAMENT}\N{FULLWIDTH QUESTION MARK}]"
    r"|:(-1|thumbsdown|x|stop_sign|no_entry(_sign)?|(raised_)?hand|warning|confused|question):"
)
_FOR_ANOTHER_BOT = re.compile(r"/(?!foundry\b)[a-z-]+([ \t]+[\w@-]+){0,2}|@[\w-]+[ \t]+(full )?review", re.IGNORECASE)


class Phrase(Struct, frozen=True):
    """What follows `/foundry`. An instruction has the verb `steer`."""

    verb: str
    text: str = ""
    """The instruction, the question or the note. After any other command, the paragraphs that follow it."""
    commit: str = ""
    question: str = ""


def addressed(body: str) -> Phrase | None:
    """What a comment tells Foundry to do. `merge` is a command, and `merge the two functions` is an instruction."""
    if not (match := _ADDRESSED.match(body)):
        return None
    words = match[1].strip()
    if said := _WITH_TEXT.match(words):
        return Phrase(said[1].lower(), said[2].strip())
    first, *rest = re.split(r"\n\s*\n", words, maxsplit=1)
    if command := _COMMAND.fullmatch(first):
        return Phrase(command["verb"].lower(), "".join(rest), command["commit"] or "", command["question"] or "")
    return Phrase("steer", words)


def asks_nothing(text: str) -> bool:
    """Whether this is only thanks, praise or an emoji, or a command for another bot, such as `/hold`."""
    lines = [line for line in text.lower().splitlines() if not _FOR_ANOTHER_BOT.fullmatch(line.strip())]
    plain = re.sub(r":[\w+-]+:|\+1\b|@[\w-]+|for (the|this) \w+", " ", "\n".join(lines))
    if _DOUBT.search(text):
        return False
    words = set(re.findall(r"\w+", plain))
    return not words or (words <= set(_COURTESIES.split()) and bool(_PRAISE.search(plain)))
