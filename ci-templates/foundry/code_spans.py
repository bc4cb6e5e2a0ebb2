# Written by `foundry ci install`, which replaces any edits.
# flake8: noqa
# fmt: off
"""Telling code from prose in Markdown. Standard library only, since the review workflows run it.

Only what GitHub is sure to draw as code counts as code. In doubt it is prose, which is the safe side for escaping.
"""

import re
from collections.abc import Callable, Iterator

_FENCE = re.compile(r"( *)(`{3,}|~{3,})[^`|]*")
_FENCE_LIKE = re.compile(r"[\s>*+\d.)-]*(?:```+[^`]*$|~~~)")
_HTML_BLOCK = re.compile(r"[\s>*+\d.)-]*<(?:(?P<endless>[!?]|pre|script|style|textarea)|[a-z/])", re.IGNORECASE)
_TABLE_RULE = re.compile(r"^[ \t>|:]*+-[ \t|:-]*+$", re.MULTILINE)
_INLINE = re.compile(
    r"\\.|</?\w+>|\]\([^\s`()<\\]*+\)"
    r"|(?P<span>(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
    # A tag, a link or an address can swallow a backtick, and one without a partner may find it on a later line.
    r"|(?P<doubt>`|<\S|\]\(|(?:://|www\.)[^\s`]{0,2000}+`)"
)


def change_prose(markdown: str, change: Callable[[str], str]) -> str:
    """Apply `change` to all but the code spans and fences. A fence that is left open is closed."""
    return "".join(text if is_code else change(text) for text, is_code in pieces(markdown))


def prose_of(markdown: str) -> str:
    return "".join(" " if is_code else text for text, is_code in pieces(markdown))


def pieces(markdown: str) -> Iterator[tuple[str, bool]]:
    """Yield each stretch of the text, with whether it is code."""
    lines = re.findall(r".*\n|.+", markdown)
    has_table = bool(_TABLE_RULE.search(markdown))
    in_doubt = in_html = False
    at = 0
    while at < len(lines):
        line = lines[at]
        html = _HTML_BLOCK.match(line)
        if html and html["endless"]:
            break
        if _FENCE_LIKE.match(line):
            if in_html or not (fence := _fence_at(lines, at)):
                break
            yield "".join(fence), True
            at += len(fence)
            in_doubt = False
            continue
        if not line.strip(" \t\n"):
            in_doubt = in_html = False
        in_html = in_html or bool(html)
        start = 0
        for found in () if in_doubt or in_html else _INLINE.finditer(line):
            # In a table, a bar ends the cell even inside backticks.
            if found["doubt"] or (has_table and re.search(r"(?<!\\)\|", found["span"] or "")):
                in_doubt = True
                break
            if found["span"]:
                yield line[start : found.start()], False
                yield found[0], True
                start = found.end()
        yield line[start:], False
        at += 1
    yield "".join(lines[at:]), False


def _fence_at(lines: list[str], start: int) -> list[str] | None:
    """The lines of the fence that opens here, or None if that depends on the lists and quotes around it."""
    if not (opening := _FENCE.fullmatch(lines[start])):
        return None
    indent, signs = opening.groups()
    before = lines[start - 1] if start else ""
    follows_an_item = len(indent) == 4 and re.match(r"(?:[-*+]|1\.) \w", before)
    if len(indent) > 3 and before.strip(" \n") and not follows_an_item:
        return None
    for end in range(start + 1, len(lines)):
        line = lines[end].rstrip(" \t\n")
        if line and not line.startswith(indent):
            return None
        if line.lstrip().startswith(signs) and not line.lstrip().strip(signs[0]):
            return lines[start : end + 1] if line.startswith(indent + signs) else None
    return [*lines[start:], f"\n{indent}{signs}"]
