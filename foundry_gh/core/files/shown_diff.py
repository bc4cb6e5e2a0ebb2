"""A diff as it is shown to a person: every file is listed, and every byte is visible or marked.

A mark stands between ⟨ and ⟩. A file's own ⟨ is marked too, so that no file can forge one.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core import limits
from foundry_gh.core.text import counted, printable

_NOT_PLAIN_ASCII = re.compile(r"[^\t\n -~]")
_NAMED = {"\r": "CR", "\x1b": "ESC", "\0": "NUL"}
_KINDS = {"100644": "file", "100755": "executable", "120000": "symbolic link", "160000": "submodule"}
_NO_FILE = "000000"
_MASK = "***"
_NOT_SHOWN = "⟨not shown⟩"


class ShownFile(Struct, frozen=True):
    path: str
    old_path: str = ""
    old_mode: str = "100644"
    mode: str = "100644"
    added: int = 0
    removed: int = 0
    binary: bool = False
    held: bool = False
    """It is a reason why the commit is held."""
    hunks: str | None = None
    """None if they were not read."""
    omitted: str = ""
    """A mark for what `hunks` lacks."""

    @property
    def remarks(self) -> str:
        """What the file's lines do not show."""
        old, new = (_KINDS.get(mode, mode) for mode in (self.old_mode, self.mode))
        if self.old_mode == _NO_FILE:
            kind = f"new {new}"
        elif self.mode == _NO_FILE:
            kind = f"deleted {old}"
        elif old != new:
            kind = f"changed from {old} to {new}"
        else:
            kind = "" if new == "file" else new
        renamed = self.old_path and f"renamed from {self.old_path}"
        remarks = ["caused the hold" if self.held else "", kind, renamed, "binary" if self.binary else ""]
        return ", ".join(filter(None, remarks))

    @property
    def listing(self) -> str:
        remarks = ", ".join(filter(None, [self.remarks, self.omitted]))
        return f"+{self.added} -{self.removed} {self.path}" + (f" ({remarks})" if remarks else "")


def visible(text: str) -> str:
    """Mark each character that a screen would hide or obey. Undecodable bytes are given as `os.fsdecode` gives them."""
    return _NOT_PLAIN_ASCII.sub(lambda found: _marked(found[0]), text)


def visible_name(path: str) -> str:
    return visible(path).replace("\n", "⟨LF⟩").replace("\t", "⟨TAB⟩")


def _marked(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"⟨0x{code - 0xDC00:02X}⟩"
    if character.isprintable() and printable(character) and character != "⟨":
        return character
    return f"⟨{_NAMED.get(character, f'U+{code:04X}')}⟩"


def show(files: Sequence[ShownFile], redact: Callable[[str], str] = str) -> list[ShownFile]:
    """Mark, redact and cut the files as git gave them, and put those that caused a hold first.

    Those also get their room first. The rest share what is left, so that a long file crowds out no short one.
    """
    marked = [_with_marks(file, redact) for file in files]
    room = limits.SHOWN_DIFF_CHARACTERS
    for held in (True, False):
        sizes = sorted((len(file.hunks), at) for at, file in enumerate(marked) if file.hunks and file.held == held)
        for done, (size, at) in enumerate(sizes):
            share = room // (len(sizes) - done)
            marked[at] = _cut(marked[at], share)
            room -= min(size, share)
    return sorted(marked, key=lambda file: not file.held)


def _with_marks(file: ShownFile, redact: Callable[[str], str]) -> ShownFile:
    def masked(text: str) -> str:
        return _MASK.join(redact(part).replace(_MASK, "⟨secret⟩") for part in text.split(_MASK)) if text else ""

    file = replace(file, path=masked(visible_name(file.path)), old_path=masked(visible_name(file.old_path)))
    if file.hunks is None:
        return replace(file, omitted=_NOT_SHOWN)
    # Twice what can be shown, so that no secret is cut in two where it would be seen.
    start, rest = file.hunks[: 2 * limits.SHOWN_DIFF_CHARACTERS], file.hunks[2 * limits.SHOWN_DIFF_CHARACTERS :]
    text = visible(start)
    # One NUL makes git call a script binary, and it still runs.
    if file.binary and not file.held and len(text) > 2 * len(start):
        return replace(file, hunks=None, omitted=_NOT_SHOWN)
    return replace(file, hunks=masked(text), omitted=_cut_mark(file.hunks) if rest else "")


def _cut(file: ShownFile, most: int) -> ShownFile:
    if file.hunks is None or len(file.hunks) <= most:
        return file
    return replace(file, hunks=file.hunks[:most], omitted=file.omitted or _cut_mark(file.hunks))


def _cut_mark(hunks: str) -> str:
    lines = counted(hunks.count("\n") + 1, "line")
    return f"⟨cut here: this file's diff has {lines} in all⟩"


def as_text(files: Iterable[ShownFile]) -> str:
    """Write shown files for a terminal: the list of all of them, then the lines of each."""
    listing, sections = [], []
    for file in files:
        listing.append(file.listing)
        if file.hunks:
            title = f"diff --git a/{file.old_path or file.path} b/{file.path}"
            sections.append("\n".join(filter(None, [title, file.hunks, file.omitted])))
    return "\n\n".join(["\n".join(listing), *sections])
