"""A task's home folder in the sandbox, and the repo's cache of downloads, which no sandbox can reach."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.sandbox.registries import registry_files
from foundry_gh.sandbox.toolchains import installed_versions
from foundry_gh.workspace.files import delete, is_direct, put

CACHE_BYTES = 5 * 1024**3
_IN_CACHES = ("pip", "uv", "pypoetry/artifacts", "pnpm", "node/corepack", "yarn", "Yarn", "ms-playwright", "composer")
# Only these are shared. What else a tool installs in a home tends to hold that home's path.
_DOWNLOADS = (
    *(f"{caches}/{name}" for caches in (".cache", "Library/Caches") for name in _IN_CACHES),
    *(".npm/_cacache", ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/berry/cache", ".bun/install/cache"),
    *(".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper", ".nuget/packages"),
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".gem/cache", ".pub-cache/hosted"),
)
# Where the file system can, both share blocks until one side writes. Neither makes a hard link to the source.
_COPY = ("/bin/cp", "-Rpc") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")


def furnish(home: Path, settings: Settings, identity: Mapping[str, str]) -> None:
    """Give a home a git identity, the user's registry settings, and links to the versions that the user installed."""
    if home.is_symlink():
        home.unlink()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    name, email = (identity[f"GIT_AUTHOR_{part}"].replace("\\", "").replace('"', r"\"") for part in ("NAME", "EMAIL"))
    files = registry_files(settings) | {".gitconfig": f'[user]\nname = "{name}"\nemail = "{email}"\n'}
    for place, text in files.items():
        put(_way_to(home, place), text)
    for place, target in installed_versions(settings.environ).items():
        if not os.path.lexists(link := _way_to(home, place)):
            link.symlink_to(target)


class Downloads:
    """The repo's cache. A run works on its own copy, which is deleted when it ends."""

    def __init__(self, cache: Path, home: Path) -> None:
        self._cache = cache
        self._home = home
        self._copied: list[str] = []

    def copy_in(self) -> None:
        with self._lock(fcntl.LOCK_SH):
            self._copied = _present(self._cache)
            for place in self._copied:
                _copy(self._cache / place, _way_to(self._home, place))

    def share(self) -> None:
        """Make the home's downloads the repo's. Nothing that an agent wrote may have run in this home."""
        sizes = {place: _size(self._home / place) for place in _present(self._home)}
        if not sizes:
            return
        with self._lock(fcntl.LOCK_EX):
            if sum(sizes.values()) > CACHE_BYTES:
                # The next task starts empty, which leaves out every version that the repo no longer uses.
                delete(self._cache)
                return
            for place, size in sizes.items():
                if size != _size(self._cache / place):
                    # Tools trust their caches, so a kill must not leave half of one in place.
                    _copy(self._home / place, self._cache / "new")
                    delete(self._cache / "old")
                    if (target := _way_to(self._cache, place)).exists():
                        target.rename(self._cache / "old")
                    (self._cache / "new").rename(target)
                    delete(self._cache / "old")
        self._copied = list(sizes)

    def delete_copy(self) -> None:
        for place in self._copied:
            delete(_way_to(self._home, place))

    @contextmanager
    def _lock(self, kind: int) -> Iterator[None]:
        self._cache.parent.mkdir(parents=True, exist_ok=True)
        with self._cache.with_name(f"{self._cache.name}.lock").open("w") as file:
            fcntl.flock(file, kind)
            yield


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


def _copy(source: Path, target: Path) -> None:
    delete(target)
    target.parent.mkdir(exist_ok=True)
    done = subprocess.run([*_COPY, source, target], capture_output=True, text=True, errors="replace")
    if done.returncode:
        delete(target)
        raise FoundryError(f"Cannot copy {source}: {one_line(done.stderr, 200)} Free some disk, or delete that folder.")


def _size(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)
