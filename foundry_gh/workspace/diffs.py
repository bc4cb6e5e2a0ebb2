"""Reading what differs between two commits."""

import itertools
import re
import tempfile
from collections.abc import Iterator, Sequence

from foundry_gh.core import limits
from foundry_gh.core.change import FileChange
from foundry_gh.core.diff import parse_diff
from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.command import Git

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SUBMODULE_MODE = "160000"
NO_DIFF_DRIVERS = ("--no-ext-diff", "--no-textconv")
_DIFF = ("diff-tree", "-r", "-M", *NO_DIFF_DRIVERS)
_RAW = re.compile(
    r":\d+ (?P<mode>\d+) \w+ (?P<blob>\w+) (?:R\d+\0(?P<old_path>[^\0]*)|(?P<status>\w))\0(?P<path>[^\0]*)\0"
)
_REMOVED = re.compile(r"[\d-]+\t([\d-]+)\t(?:\0[^\0]*\0)?[^\0]*\0")

Lines = list[tuple[int, str]]


def patch(git: Git, old: str, new: str, *options: str, paths: Sequence[str] = (), whole: bool = True) -> str:
    """Return the patch between two commits. Past the size limit it is refused, or cut if it need not be `whole`."""
    with tempfile.NamedTemporaryFile() as file:
        git.using(GIT_LITERAL_PATHSPECS="1")(*_DIFF, "-p", *options, f"--output={file.name}", old, new, "--", *paths)
        content = file.read(limits.DIFF_BYTES + 1)
    if whole and len(content) > limits.DIFF_BYTES:
        most = limits.DIFF_BYTES // 2**20
        raise FoundryError(f"The change in {new[:7]} is over {most} MB, too large to scan or review. Split it up.")
    return content.decode(errors="replace")


def file_changes(git: Git, old: str, new: str) -> list[FileChange]:
    listing = git(*_DIFF, "-z", "--raw", "--numstat", old, new)
    rows = _rows(listing)
    if not rows:
        return []
    removed = _REMOVED.findall(listing, rows[-1].end())
    blobs = "".join(f"{row['blob']}\n" for row in rows)
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=blobs).splitlines()
    text = patch(git, old, new, "-U0", whole=False)
    texts = ["\n".join(line for _, line in lines) for lines in _additions(text)]
    if len(text.encode()) > limits.DIFF_BYTES:
        texts = texts[:-1]  # The patch was cut short within this file.
    added = itertools.chain(texts, itertools.repeat(None))
    return [
        FileChange(
            path=_as_utf8(row["path"]),
            status=row["status"] or "R",
            old_path=_as_utf8(row["old_path"] or ""),
            size=int(size) if size.isdigit() else 0,
            plain=row["mode"] in ("100644", "000000"),
            removed_lines=int(count) if count.isdigit() else 0,
            added_text=added_text,
        )
        for row, count, size, added_text in zip(rows, removed, sizes, added, strict=False)
    ]


def own_paths(git: Git, merge: str) -> list[str]:
    """List the paths in which a merge differs from every parent."""
    return git.entries("diff-tree", "-r", "-c", "--no-commit-id", "--name-only", merge)


def own_changes(git: Git, commit: str, parents: Sequence[str]) -> list[FileChange]:
    changes = file_changes(git, parents[0] if parents else EMPTY_TREE, commit)
    if len(parents) < 2:
        return changes
    own = {_as_utf8(path) for path in own_paths(git, commit)}
    return [change for change in changes if change.path in own or change.old_path in own]


def added_lines(git: Git, old: str, new: str, paths: Sequence[str]) -> dict[str, Lines]:
    """Map each path to its added lines and their numbers, binary files included."""
    rows = _rows(git.using(GIT_LITERAL_PATHSPECS="1")(*_DIFF, "-z", "--raw", old, new, "--", *paths))
    additions = _additions(patch(git, old, new, "-U0", "--text", paths=paths))
    return {_as_utf8(row["path"]): lines for row, lines in zip(rows, additions, strict=True)}


def _rows(listing: str) -> list[re.Match[str]]:
    rows: list[re.Match[str]] = []
    while row := _RAW.match(listing, rows[-1].end() if rows else 0):
        rows.append(row)
    return rows


def _additions(text: str) -> Iterator[Lines]:
    """Yield the added lines of each file, in git's order."""
    for _, sections in itertools.groupby(parse_diff(text), key=lambda section: section.title):
        hunks = [hunk for section in sections for hunk in section.hunks]
        yield [(line.number, line.text[1:]) for hunk in hunks for line in hunk.lines() if line.kind == "added"]


def _as_utf8(path: str) -> str:
    """Make a path valid UTF-8, since any other name could be neither stored nor sent."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
