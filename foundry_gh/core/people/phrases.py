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
_END_OF_A_PARAGRAPH = re.compile(r"\n\s*\n")
# A line goes on after a colon, and into a small letter, a list or code.
_END_OF_A_LINE = re.compile(r"(?<![:\s])[ \t\r]*\n(?![\sa-z\d`*+-])")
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
    """The instruction, the question or the note. After any other command, the rest of the comment."""
    commit: str = ""
    question: str = ""


def addressed(body: str) -> Phrase | None:
    """What a comment tells Foundry to do. `merge` is a command, and `merge the two functions` is an instruction."""
    if not (match := _ADDRESSED.match(body)):
        return _closing_command(body)
    words = match[1].strip()
    if said := _WITH_TEXT.match(words):
        return Phrase(said[1].lower(), said[2].strip())
    for end in (_END_OF_A_PARAGRAPH, _END_OF_A_LINE):
        first, *rest = end.split(words, maxsplit=1)
        if command := _command(first, "".join(rest)):
            return command
    return Phrase("steer", words)


def _command(words: str, rest: str) -> Phrase | None:
    found = _COMMAND.fullmatch(words)
    return Phrase(found["verb"].lower(), rest, found["commit"] or "", found["question"] or "") if found else None


def _closing_command(body: str) -> Phrase | None:
    """Only the last line counts, since a reply by e-mail can hold a stranger's words with no mark of quotation."""
    before, _, last = body.rstrip().rpartition("\n")
    match = _ADDRESSED.match(last)
    # After a colon or an indent, the command is being shown and not given.
    if not match or not last.startswith("/") or before.rstrip().endswith(":"):
        return None
    return _command(match[1], before.strip())


def asks_nothing(text: str) -> bool:
    """Whether this is only thanks, praise or an emoji, or a command for another bot, such as `/hold`."""
    lines = [line for line in text.lower().splitlines() if not _FOR_ANOTHER_BOT.fullmatch(line.strip())]
    plain = re.sub(r":[\w+-]+:|\+1\b|@[\w-]+|for (the|this) \w+", " ", "\n".join(lines))
    if _DOUBT.search(text):
        return False
    words = set(re.findall(r"\w+", plain))
    return not words or (words <= set(_COURTESIES.split()) and bool(_PRAISE.search(plain)))
