"""Parsing the patches that git prints into files, hunks and numbered lines."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_HUNK_START = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class DiffLine(NamedTuple):
    kind: Literal["added", "removed", "same", "note"]
    number: int
    """In the old file for a removed line, and otherwise in the new file. A note's is 0."""
    text: str
    """With its leading `+`, `-` or space."""


class Hunk(NamedTuple):
    header: str
    body: list[str]

    def lines(self) -> Iterator[DiffLine]:
        # The header may be incomplete in a patch that was cut short.
        start = _HUNK_START.match(self.header)
        old, new = (int(start[1]), int(start[2])) if start else (0, 0)
        for text in self.body:
            if text.startswith("+"):
                yield DiffLine("added", new, text)
                new += 1
            elif text.startswith("-"):
                yield DiffLine("removed", old, text)
                old += 1
            elif text.startswith("\\"):
                yield DiffLine("note", 0, text)
            else:
                yield DiffLine("same", new, text)
                old += 1
                new += 1


class FileDiff(NamedTuple):
    title: str
    """What follows `diff --git`: the old path and the new."""
    headers: list[str]
    hunks: list[Hunk]


def parse_diff(patch: str) -> Iterator[FileDiff]:
    """Yield each file's section in git's order. A file that changed its type has two, with the same title."""
    for section in f"\n{patch}".removesuffix("\n").split("\ndiff --git ")[1:]:
        title, *headers = section.partition("\n@@ ")[0].split("\n")
        yield FileDiff(title, headers, parse_hunks(section))


def parse_hunks(text: str) -> list[Hunk]:
    """Parse the hunks of one file, passing over whatever comes before the first."""
    chunks = (chunk.split("\n") for chunk in f"\n{text}".split("\n@@ ")[1:])
    return [Hunk(f"@@ {header}", body) for header, *body in chunks]
