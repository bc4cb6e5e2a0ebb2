"""Reading what differs between two commits."""

import itertools
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.files.change import FileChange
from foundry_gh.core.files.diff import Hunk, parse_diff
from foundry_gh.core.files.shown_diff import ShownFile
from foundry_gh.workspace.command import Git

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SUBMODULE_MODE = "160000"
NO_DIFF_DRIVERS = ("--no-ext-diff", "--no-textconv")
_DIFF = ("diff-tree", "-r", "-M", *NO_DIFF_DRIVERS)
_RAW = re.compile(
    r":(?P<old_mode>\d+) (?P<mode>\d+) \w+ (?P<blob>\w+) "
    r"(?:R\d+\0(?P<old_path>[^\0]*)|(?P<status>\w))\0(?P<path>[^\0]*)\0"
)
_COUNTS = re.compile(r"([\d-]+)\t([\d-]+)\t(?:\0[^\0]*\0)?[^\0]*\0")

Lines = list[tuple[int, str]]


def patch(
    git: Git, old: str, new: str, *options: str, paths: Sequence[str] = (), whole: bool = True, errors: str = "replace"
) -> str:
    """Return the patch between two commits. Past the size limit it is refused, or cut if it need not be `whole`."""
    with tempfile.NamedTemporaryFile() as file:
        git.using(GIT_LITERAL_PATHSPECS="1")(*_DIFF, "-p", *options, f"--output={file.name}", old, new, "--", *paths)
        content = file.read(limits.DIFF_BYTES + 1)
    if whole and len(content) > limits.DIFF_BYTES:
        most = limits.DIFF_BYTES // 2**20
        raise FoundryError(f"The change in {new[:7]} is over {most} MB, too large to scan or review. Split it up.")
    return content.decode(errors=errors)


def file_changes(git: Git, old: str, new: str) -> list[FileChange]:
    listing = git(*_DIFF, "-z", "--raw", "--numstat", old, new)
    rows = _rows(listing)
    if not rows:
        return []
    counts = _COUNTS.findall(listing, rows[-1].end())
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
        for row, (_, count), size, added_text in zip(rows, counts, sizes, added, strict=False)
    ]


def files_to_show(
    git: Git, old: str, new: str, *, held: Collection[str] = (), paths: Sequence[str] = ()
) -> list[ShownFile]:
    """List every changed file, and read the lines of the first few. They are raw until `shown_diff.show` has them."""
    listing = git.using(GIT_LITERAL_PATHSPECS="1")(*_DIFF, "-z", "--raw", "--numstat", old, new, "--", *paths)
    rows = _rows(listing)
    counts = _COUNTS.findall(listing, rows[-1].end()) if rows else []
    held = set(held)
    files = [
        ShownFile(
            path=row["path"],
            old_path=row["old_path"] or "",
            old_mode=row["old_mode"],
            mode=row["mode"],
            added=int(added) if added.isdigit() else 0,
            removed=int(removed) if removed.isdigit() else 0,
            binary=not added.isdigit(),
            held=_as_utf8(row["path"]) in held or _as_utf8(row["old_path"] or "") in held,
        )
        for row, (added, removed) in zip(rows, counts, strict=True)
    ]
    hunks: dict[str, str] = {}
    # Each group is read by itself, so that huge files in a later one cannot use up the size limit.
    for group in ((True, False), (True, True), (False, False), (False, True)):
        chosen = [file for file in files if (file.held, file.binary) == group]
        chosen.sort(key=lambda file: file.path.count("/"))
        hunks |= _hunks(git, old, new, chosen[: limits.SHOWN_DIFF_FILES])
    return [_with_hunks(file, hunks[file.path]) if file.path in hunks else file for file in files]


def _hunks(git: Git, old: str, new: str, files: Sequence[ShownFile]) -> dict[str, str]:
    if not (paths := [path for file in files for path in (file.path, file.old_path) if path]):
        return {}
    rows = _rows(git.using(GIT_LITERAL_PATHSPECS="1")(*_DIFF, "-z", "--raw", old, new, "--", *paths))
    text = patch(git, old, new, "--text", paths=paths, whole=False, errors="surrogateescape")
    texts = ["\n".join(line for hunk in hunks for line in (hunk.header, *hunk.body)) for hunks in _by_file(text)]
    if len(text.encode(errors="surrogateescape")) > limits.DIFF_BYTES:
        texts = texts[:-1]  # The patch was cut short within this file.
    wanted = {file.path for file in files}
    return {row["path"]: lines for row, lines in zip(rows, texts, strict=False) if row["path"] in wanted}


def _with_hunks(file: ShownFile, hunks: str) -> ShownFile:
    """Add a file's lines, and count them, which git does not for a file that it calls binary."""
    return replace(file, hunks=hunks, added=hunks.count("\n+"), removed=hunks.count("\n-"))


def own_names(git: Git, commit: str) -> list[str]:
    """List the paths that a commit itself changes, without reading any file."""
    return [_as_utf8(path) for path in own_paths(git, commit)]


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
    for hunks in _by_file(text):
        yield [(line.number, line.text[1:]) for hunk in hunks for line in hunk.lines() if line.kind == "added"]


def _by_file(text: str) -> Iterator[list[Hunk]]:
    for _, sections in itertools.groupby(parse_diff(text), key=lambda section: section.title):
        yield [hunk for section in sections for hunk in section.hunks]


def _as_utf8(path: str) -> str:
    """Make a path valid UTF-8, since any other name could be neither stored nor sent."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
