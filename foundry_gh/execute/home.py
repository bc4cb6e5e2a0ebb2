"""A task's home folder in the sandbox, and the repo's cache of downloads, which no sandbox can reach."""

import fcntl
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.sandbox.registries import registry_files
from foundry_gh.sandbox.toolchains import installed_versions
from foundry_gh.workspace.files import delete, is_direct, put

CACHE_BYTES = 5 * 1024**3
_IN_CACHES = ("pip", "uv", "pypoetry/artifacts", "pnpm", "node/corepack", "yarn", "Yarn", "ms-playwright", "composer")
_MAVEN = ".m2/repository"
# Only these are shared. What else a tool installs in a home tends to hold that home's path.
_DOWNLOADS = (
    *(f"{caches}/{name}" for caches in (".cache", "Library/Caches") for name in _IN_CACHES),
    *(".npm/_cacache", ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/berry/cache", ".bun/install/cache"),
    *(_MAVEN, ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper", ".nuget/packages"),
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".gem/cache", ".pub-cache/hosted"),
)
# The others are read only while installing. These are read whenever the project runs.
_NEEDED = re.compile(r"corepack|playwright|berry|\.m2|\.gradle|\.nuget|\.cargo|go/pkg|\.pub-cache")
# Where the file system can, both share blocks until one side writes. Neither makes a hard link to the source.
_COPY = ("/bin/cp", "-Rpc") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")


def furnish(home: Path, settings: Settings, identity: Mapping[str, str]) -> None:
    """Give a home a git identity, the user's registry settings, and links to the versions that the user installed."""
    if home.is_symlink():
        home.unlink()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    name, email = (identity[f"GIT_AUTHOR_{part}"].replace("\\", "").replace('"', r"\"") for part in ("NAME", "EMAIL"))
    files = registry_files(settings) | {".gitconfig": f'[user]\nname = "{name}"\nemail = "{email}"\n'}
    if "opencode" in settings.agents:
        # At each start it would fetch its library for plugins, and every PR would name that host as blocked.
        files[".config/opencode/.npmrc"] = "offline=true\n"
    for place, text in files.items():
        put(_way_to(home, place), text)
    for place, target in installed_versions(settings.environ).items():
        if not os.path.lexists(link := _way_to(home, place)):
            link.symlink_to(target)


class Downloads:
    """The repo's cache. A run works on its own copy, which is deleted when it ends."""

    def __init__(self, cache: Path, home: Path) -> None:
        self.folder = cache
        self._home = home
        self._copied: list[str] = []

    def copy_in(self) -> None:
        with self.reading():
            self._copied = _present(self.folder)
            for place in self._copied:
                copy(self.folder / place, _way_to(self._home, place))

    def share(self) -> None:
        """Make the home's downloads the repo's. Nothing that an agent wrote may have run in this home."""
        self._forget_failures()
        sizes = {place: _size(self._home / place) for place in _present(self._home)}
        if not sizes:
            return
        with self.writing():
            if sum(sizes.values()) > CACHE_BYTES:
                # The next task starts empty, which leaves out every version that the repo no longer uses.
                delete(self.folder)
                return
            for place, size in sizes.items():
                if size != _size(self.folder / place):
                    # Tools trust their caches, so a kill must not leave half of one in place.
                    copy(self._home / place, self.folder / "new")
                    delete(self.folder / "old")
                    if (target := _way_to(self.folder, place)).exists():
                        target.rename(self.folder / "old")
                    (self.folder / "new").rename(target)
                    delete(self.folder / "old")
        self._copied = list(sizes)

    def _forget_failures(self) -> None:
        """Maven notes each download that failed, and would not try it again for a day, in any task."""
        if _MAVEN in _present(self._home):
            for parent, _, names in os.walk(self._home / _MAVEN):
                for name in names:
                    if name.endswith((".lastUpdated", "resolver-status.properties")):
                        delete(Path(parent, name))

    def delete_copy(self) -> None:
        for place in self._copied:
            delete(_way_to(self._home, place))

    def needed(self) -> dict[str, int]:
        """Measure the home's downloads that the project cannot run without."""
        return {place: _size(self._home / place) for place in _present(self._home) if _NEEDED.search(place)}

    def reading(self) -> AbstractContextManager[None]:
        return self._lock(fcntl.LOCK_SH)

    def writing(self) -> AbstractContextManager[None]:
        return self._lock(fcntl.LOCK_EX)

    @contextmanager
    def _lock(self, kind: int) -> Iterator[None]:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with self.folder.with_name(f"{self.folder.name}.lock").open("w") as file:
            fcntl.flock(file, kind)
            yield


def listing(home: Path) -> list[str]:
    """List all that a home holds, but for the downloads and the folders above them."""
    above = {str(parent) for place in _DOWNLOADS for parent in Path(place).parents}
    return [name for name in walk(home, without=_DOWNLOADS) if name not in above]


def walk(root: Path, without: Collection[str] = ()) -> Iterator[str]:
    """List the files, folders and links below `root`, but for Python's bytecode, which comes and goes."""
    for parent, folders, files in os.walk(root):
        prefix = f"{parent}/".removeprefix(f"{root}/")
        folders[:] = [name for name in folders if name != "__pycache__" and prefix + name not in without]
        yield from (prefix + name for name in (*folders, *files))


def _present(root: Path) -> list[str]:
    return [place for place in _DOWNLOADS if (root / place).is_dir() and is_direct(root, place)]


def _way_to(root: Path, place: str) -> Path:
    """Make the folders above a place. A link that an agent left there would lead Foundry out of the sandbox."""
    for parent in reversed(Path(place).parents):
        folder = root / parent
        if folder.is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
            folder.mkdir()
    return root / place


def copy(source: Path, target: Path) -> None:
    delete(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    done = subprocess.run([*_COPY, source, target], capture_output=True, text=True, errors="replace")
    if done.returncode:
        delete(target)
        raise FoundryError(f"Cannot copy {source}: {one_line(done.stderr, 200)} Free some disk, or delete that folder.")


def _size(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)
