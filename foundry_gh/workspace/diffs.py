"""Reading what differs between two commits."""

import itertools
import re
import tempfile
from collections.abc import Iterator, Sequence

from foundry_gh.core import limits
from foundry_gh.core.change import FileChange
from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.command import Git

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SUBMODULE_MODE = "160000"
_DIFF = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv")
_RAW = re.compile(r":\d+ (\d+) \w+ (\w+) (?:R\d+\0([^\0]*)|(\w))\0([^\0]*)\0")
_REMOVED = re.compile(r"[\d-]+\t([\d-]+)\t(?:\0[^\0]*\0)?[^\0]*\0")

Lines = list[tuple[int, str]]


def patch(git: Git, old: str, new: str, *options: str, paths: Sequence[str] = (), whole: bool = True) -> str:
    """Past the size limit it is refused, or cut short if it need not be `whole`."""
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
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin="".join(f"{row[2]}\n" for row in rows)).splitlines()
    text = patch(git, old, new, "-U0", whole=False)
    read = ["\n".join(line for _, line in lines) for lines in _additions(text)]
    added = itertools.chain(read[:-1] if len(text.encode()) > limits.DIFF_BYTES else read, itertools.repeat(None))
    return [
        FileChange(
            path=_shown(row[5]),
            status=row[4] or "R",
            old_path=_shown(row[3] or ""),
            size=int(size) if size.isdigit() else 0,
            plain=row[1] in ("100644", "000000"),
            removed_lines=int(count) if count.isdigit() else 0,
            added_text=added_text,
        )
        for row, count, size, added_text in zip(rows, removed, sizes, added, strict=False)
    ]


def own_paths(git: Git, merge: str) -> list[str]:
    """Those in which a merge differs from every parent."""
    return git.entries("diff-tree", "-r", "-c", "--no-commit-id", "--name-only", merge)


def own_changes(git: Git, commit: str, parents: Sequence[str]) -> list[FileChange]:
    changes = file_changes(git, parents[0] if parents else EMPTY_TREE, commit)
    if len(parents) < 2:
        return changes
    own = {_shown(path) for path in own_paths(git, commit)}
    return [change for change in changes if change.path in own or change.old_path in own]


def added_lines(git: Git, old: str, new: str, paths: Sequence[str]) -> dict[str, Lines]:
    """Numbered, by path, from binary files too."""
    rows = _rows(git.using(GIT_LITERAL_PATHSPECS="1")(*_DIFF, "-z", "--raw", old, new, "--", *paths))
    additions = _additions(patch(git, old, new, "-U0", "--text", paths=paths))
    return {_shown(row[5]): lines for row, lines in zip(rows, additions, strict=True)}


def _rows(listing: str) -> list[re.Match[str]]:
    rows: list[re.Match[str]] = []
    while row := _RAW.match(listing, rows[-1].end() if rows else 0):
        rows.append(row)
    return rows


def _additions(text: str) -> Iterator[Lines]:
    """One list for each file, in git's order. A file that changed its type has two sections under the same header."""
    sections = f"\n{text}".split("\ndiff --git ")[1:]
    for _, group in itertools.groupby(sections, key=lambda section: section.partition("\n")[0]):
        lines: Lines = []
        for hunk in (hunk for section in group for hunk in section.split("\n@@ ")[1:]):
            header, *body = hunk.split("\n")
            first = re.search(r"\+(\d+)", header)
            lines += enumerate((line[1:] for line in body if line.startswith("+")), int(first[1]) if first else 0)
        yield lines


def _shown(path: str) -> str:
    """A name that is not UTF-8 could be neither stored nor sent."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
