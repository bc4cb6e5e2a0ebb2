"""Files in folders that an agent can write, and the reading of other programs' files."""

import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct


def dig(value: Any, *keys: str) -> Any:
    """Return a value nested in somebody else's JSON, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def user_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def json_object(text: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class StateFile(Struct, frozen=True):
    """A file below `root`, where anything may have been replaced by a link, even while it is being used."""

    root: Path
    path: str

    def write(self, text: str) -> None:
        """Replace the file atomically.

        It works by descriptor, since a folder on its path may become a link meanwhile.
        """
        with self._folder() as (folder, name):
            draft = f".{secrets.token_hex(8)}"
            with open(draft, "xb", opener=lambda path, mode: os.open(path, mode, 0o600, dir_fd=folder)) as file:
                file.write(text.encode())
            _replace(draft, name, folder)

    def link_to(self, target: Path) -> None:
        with self._folder() as (folder, name):
            draft = f".{secrets.token_hex(8)}"
            os.symlink(target, draft, dir_fd=folder)
            _replace(draft, name, folder)

    def remove(self) -> None:
        with suppress(OSError), self._folder() as (folder, name):
            os.unlink(name, dir_fd=folder)

    @contextmanager
    def _folder(self) -> Iterator[tuple[int, str]]:
        *parents, name = self.path.split("/")
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        folder = os.open(self.root, os.O_DIRECTORY)
        try:
            for parent in parents:
                if not _is_folder(parent, folder):
                    with suppress(FileNotFoundError, IsADirectoryError):
                        os.unlink(parent, dir_fd=folder)
                    with suppress(FileExistsError):
                        os.mkdir(parent, 0o700, dir_fd=folder)
                outer = folder
                folder = os.open(parent, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder, name
        finally:
            os.close(folder)


def _replace(draft: str, name: str, folder: int) -> None:
    if _is_folder(name, folder):
        shutil.rmtree(name, dir_fd=folder)
    os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)


def _is_folder(name: str, folder: int) -> bool:
    with suppress(FileNotFoundError):
        return stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode)
    return False
