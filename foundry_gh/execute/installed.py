"""What `setup` made, so that it need not run again: in the same checkout, or as a copy in a new one."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core import limits
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.files.setup_inputs import inputs
from foundry_gh.core.scheduling import DAY
from foundry_gh.execute import home
from foundry_gh.execute.context import RunContext
from foundry_gh.workspace.diffs import SUBMODULE_MODE
from foundry_gh.workspace.files import delete, is_direct, put, read_plain
from foundry_gh.workspace.worktree import Worktree

_COPIES_KEPT = 4
_TEMPORARY = re.compile(r"compile-cache|\.lock$")


class _SetupRecord(Struct, frozen=True):
    key: str
    made: dict[str, list[str]]
    """The files and folders in the "checkout" and in the "home"."""
    git_files: dict[str, str]
    """The config and hooks of the throw-away git dir, which each run makes afresh."""
    downloads: dict[str, int]
    places: dict[str, str]
    """Where the checkout and the home were, within FOUNDRY_HOME."""
    with_paths: list[str] = []
    """In a copy, the files and links that name one of those places."""


class Installed:
    def __init__(self, context: RunContext, tree: Worktree, commit: str) -> None:
        """`commit` is the worktree as it stands before `setup`."""
        self._context = context
        self._tree = tree
        self._roots = {"checkout": tree.path, "home": context.home}
        self._file = tree.private_file("setup.json")
        self._copies = context.downloads.folder / "installed"
        self._last = context.downloads.folder / "last-setup"
        self._copied = self._copied_files()
        policy = context.spec.policy
        self._key = digest(policy.setup, policy.sparse, context.settings.sandbox, self._inputs(commit), self._copied)
        self._home_before: set[str] = set()
        self._temp_before: set[Path] = set()

    def is_in_place(self) -> bool:
        """Whether this very `setup` has run here, and all that it made is still there."""
        record = self._read(self._file)
        # With no sandbox, all checkouts install into the user's own home, where the last one wins.
        was_last = self._last.exists() and self._last.read_text() == self._places()["checkout"]
        if not (self._context.settings.sandbox or was_last):
            return False
        if not record or not all(os.path.lexists(path) for path in self._paths(record.made)):
            return False
        self._restore_git_files(record)
        return True

    def copy_in(self) -> bool:
        """Copy what this very `setup` made elsewhere, if that was kept."""
        with self._context.downloads.reading():
            for copy in (self._copy(trusted=True), self._copy(trusted=False)):
                record = self._read(copy / "setup.json")
                if record and time.time() - copy.stat().st_mtime < DAY and self._has_room_for(record):
                    self._unpack(copy, record)
                    return True
        return False

    def begin(self) -> None:
        """Call this just before `setup` runs, which may fail half-way."""
        delete(self._file)
        put(self._last, self._places()["checkout"])
        self._home_before = set(home.listing(self._context.home) if self._context.is_fresh else ())
        self._temp_before = set(self._context.temp.iterdir())

    def remember(self) -> None:
        """Call this once `setup` has passed, and changed no file that git sees."""
        temporary = set(self._context.temp.iterdir()) - self._temp_before
        # Neither of these lasts to the next run.
        if self._copied_files() != self._copied or any(not _TEMPORARY.search(path.name) for path in temporary):
            return
        made = {
            "checkout": sorted(set(_below(self._tree.path, self._tree.ignored())) - set(self._tree.copied())),
            "home": sorted(set(home.listing(self._context.home)) - self._home_before),
        }
        git_dir, _ = self._tree.scratch_git()
        names = ["config", *(f"hooks/{hook.name}" for hook in git_dir.glob("hooks/*"))]
        if not all(is_direct(git_dir, name) for name in names):
            return
        git_files = {
            name: (read_plain(git_dir, name, limits.SETTINGS_BYTES) or b"").decode("latin-1") for name in names
        }
        self._write(
            self._file, _SetupRecord(self._key, made, git_files, self._context.downloads.needed(), self._places())
        )

    def share(self, *, trusted: bool) -> None:
        """Keep a copy, before any agent has run here. Unless it is of the default branch, it is for this task alone."""
        record = self._read(self._file)
        # Poetry and its like find their environment by a hash of the checkout's path.
        if not record or self._tree.submodules() or any(name.endswith("/pyvenv.cfg") for name in record.made["home"]):
            return
        if sum(os.lstat(path).st_size for path in self._paths(record.made)) > home.CACHE_BYTES:
            return
        draft = self._context.temp.with_name("installed")
        with suppress(OSError, FoundryError):  # With no room for a copy, the next run only starts cold.
            draft.mkdir()
            for place, name in _tops(record.made):
                home.copy(self._roots[place] / name, draft / place / name)
            if (with_paths := _naming(draft, record)) is not None:
                self._write(draft / "setup.json", replace(record, with_paths=with_paths))
                self._keep(draft, self._copy(trusted=trusted))
        delete(draft)

    def _keep(self, draft: Path, copy: Path) -> None:
        with self._context.downloads.writing():
            self._copies.mkdir(parents=True, exist_ok=True)
            # One task's copies are named after it, and never push out those that all tasks share.
            same_kind = [each for each in self._copies.iterdir() if ("-" in each.name) == ("-" in copy.name)]
            newest_first = sorted(same_kind, key=lambda each: -each.stat().st_mtime)
            for old in (*newest_first[_COPIES_KEPT - 1 :], copy):
                delete(old / "setup.json")  # First, so that a kill leaves no half that passes for a whole.
                delete(old)
            draft.rename(copy)

    def _has_room_for(self, record: _SetupRecord) -> bool:
        """The branch may have a file or a link of its own where the copy would go."""
        targets = ((self._roots[place], name) for place, name in _tops(record.made))
        return all(is_direct(root, name) and not os.path.lexists(root / name) for root, name in targets)

    def _unpack(self, copy: Path, record: _SetupRecord) -> None:
        moved = {record.places[place]: new for place, new in self._places().items()}

        def relocated(text: str) -> str:
            return re.sub("|".join(map(re.escape, moved)), lambda found: moved[found[0]], text)

        for place, name in _tops(record.made):
            home.copy(copy / place / name, self._roots[place] / name)
        for entry in record.with_paths:
            place, _, name = entry.partition("/")
            source, target = copy / entry, self._roots[place] / name
            target.unlink()
            if source.is_symlink():
                target.symlink_to(relocated(str(source.readlink())))
            else:
                target.write_bytes(os.fsencode(relocated(os.fsdecode(source.read_bytes()))))
                target.chmod(source.stat().st_mode)
        git_files = {name: relocated(text) for name, text in record.git_files.items()}
        record = replace(record, git_files=git_files, places=self._places(), with_paths=[])
        self._restore_git_files(record)
        self._write(self._file, record)

    def _restore_git_files(self, record: _SetupRecord) -> None:
        git_dir, _ = self._tree.scratch_git()
        for name, text in record.git_files.items():
            put(git_dir / name, os.fsdecode(text.encode("latin-1")))
            (git_dir / name).chmod(0o755)

    def _inputs(self, commit: str) -> list[str]:
        clone = self._context.clone
        entries = {entry.partition("\t")[2]: entry for entry in clone.git.entries("ls-tree", "-r", commit)}
        names = inputs(self._context.spec.policy.setup, list(entries), lambda name: clone.read(commit, name) or "")
        submodules = (entry for entry in entries.values() if entry.startswith(SUBMODULE_MODE))
        return [ascii(entry) for entry in (*map(entries.get, names), *submodules)]

    def _copied_files(self) -> list[str]:
        root = self._tree.path
        return [digest(ascii((name, read_plain(root, name, limits.FILE_BYTES)))) for name in self._tree.copied()]

    def _copy(self, *, trusted: bool) -> Path:
        return self._copies / (self._key if trusted else f"{self._key}-{self._context.spec.task_id}")

    def _places(self) -> dict[str, str]:
        top = self._context.settings.home
        return {place: f"/{os.path.relpath(root, top)}" for place, root in self._roots.items()}

    def _paths(self, made: dict[str, list[str]]) -> Iterator[str]:
        return (f"{self._roots[place]}/{name}" for place, names in made.items() for name in names)

    def _read(self, file: Path) -> _SetupRecord | None:
        """Read a record, if it is of this `setup` and the downloads that it needs are in the home."""
        try:
            record = msgspec.convert(json.loads(file.read_bytes()), _SetupRecord)
        except (FileNotFoundError, ValueError):
            return None
        return record if record.key == self._key and record.downloads == self._context.downloads.needed() else None

    def _write(self, file: Path, record: _SetupRecord) -> None:
        # msgspec's own encoder refuses a file name that is not UTF-8.
        put(file, json.dumps(msgspec.structs.asdict(record)))


def _below(root: Path, tops: Iterable[str]) -> Iterator[str]:
    """List these and all that they hold."""
    for top in (name.removesuffix("/") for name in tops if "__pycache__" not in name):
        yield top
        if not (root / top).is_symlink():
            yield from (f"{top}/{name}" for name in home.walk(root / top))


def _tops(made: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    for place, names in made.items():
        known = set(names)
        yield from ((place, name) for name in names if name.rpartition("/")[0] not in known)


def _naming(copy: Path, record: _SetupRecord) -> list[str] | None:
    """List what names its own place, as a virtual environment does. Return None if that cannot be rewritten."""
    patterns = [f"-e{place}" for place in record.places.values()]
    grep = ["grep", "-rlF", "--null", "--exclude-dir=__pycache__", "-Dskip", *patterns, "."]
    found = subprocess.run(grep, cwd=copy, capture_output=True, env={**os.environ, "LC_ALL": "C"})
    names = [os.fsdecode(name).removeprefix("./") for name in found.stdout.split(b"\0") if name]
    if found.returncode > 1 or any(b"\0" in (copy / name).read_bytes() for name in names):
        return None
    for place, made in record.made.items():
        for link in (f"{place}/{name}" for name in made if os.path.islink(f"{copy}/{place}/{name}")):  # noqa: PTH114
            target = str((copy / link).readlink())
            if any(old in target for old in record.places.values()):
                names.append(link)
    return names
