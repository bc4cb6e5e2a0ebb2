"""A PR's title and description: what the agent wrote there, and how to change that without touching anyone else's."""

import re
from difflib import SequenceMatcher

from foundry_gh.core.task import Task
from foundry_gh.core.text import escape_for_commit
from foundry_gh.core.trust import visible

_FOUNDRYS_PARTS = re.compile(
    r"<!-- foundry:(\w+) -->.*?<!-- foundry:\1-end -->"
    r"|^<details><summary>The design, by .*?^</details>"
    r"|^### Screenshots(?:\s+!\[screenshot\]\(\S+\))+"
    r"|^<sub>Written by [^\n]*</sub>",
    re.DOTALL | re.MULTILINE,
)


def account_in(body: str, task: Task) -> str:
    """What the agent and people say of the change: a PR's body, less Foundry's own sections and whatever is hidden."""
    text = _FOUNDRYS_PARTS.sub("", body.replace("\r\n", "\n"))
    return visible(re.sub(rf"^Fixes #{task.issue}$", "", text, flags=re.MULTILINE))


def squash_message(body: str, task: Task, trailers: list[str]) -> str:
    """The description, and the sign-offs and co-authors that GitHub's own message would have kept."""
    fixes = f"Fixes #{task.issue}" if task.issue and re.search(rf"Fixes #{task.issue}\b", body) else ""
    return "\n\n".join(filter(None, [escape_for_commit(account_in(body, task)), fixes, "\n".join(trailers)]))


def rewritten(body: str, old: str, new: str) -> tuple[str, str]:
    """Change the agent's `old` text in the body to `new`. Return the body, and the part of it that is the agent's.

    This goes by paragraphs. One that someone else added or edited stays, and one that they deleted does not come back.
    """
    current, before = _paragraphs(body), _paragraphs(old)
    blocks = SequenceMatcher(None, before, current, autojunk=False).get_matching_blocks()
    places = {block.a + n: block.b + n for block in blocks for n in range(block.size)}
    others = {paragraph for at, paragraph in enumerate(current) if at not in places.values()}
    after = [paragraph for paragraph in _paragraphs(new) if paragraph not in others]

    # The first slot is for what goes before everything. Foundry's `Fixes` keeps the lead.
    slots = [[], *([paragraph] for paragraph in current)]
    slot = min(places.values(), default=int(body.startswith("Fixes #")))
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        for at in range(start, end):
            slot = places[at] + 1 if at in places else slot
            if change != "equal" and at in places:
                slots[slot] = []
        if change != "equal":
            slots[slot] += after[new_start:new_end]
    return "\n\n".join(paragraph for each in slots for paragraph in each), "\n\n".join(after)


def _paragraphs(text: str) -> list[str]:
    """Split at blank lines. A fence, or one of Foundry's sections, is one paragraph whatever it holds."""
    whole = r"<!-- foundry:(\w+) -->.*?<!-- foundry:\1-end -->|^ *(```+|~~~+).*?^ *\2"
    found = re.finditer(rf"(?:{whole}|[^\n]|\n(?!\n))+", text.replace("\r\n", "\n"), re.DOTALL | re.MULTILINE)
    return [paragraph for each in found if (paragraph := each[0].strip("\n"))]
