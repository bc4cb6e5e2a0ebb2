"""Files in folders that an agent can write, and the user's sign-in, which is lent to agents as a copy."""

import fcntl
import json
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.core import limits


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

    def read(self) -> tuple[bytes, int]:
        """Return the file's content and modification time, or nothing unless it is a regular file."""
        with suppress(OSError), self._folder() as (folder, name):
            flags = os.O_NOFOLLOW | os.O_NONBLOCK
            with open(name, "rb", opener=lambda path, mode: os.open(path, mode | flags, dir_fd=folder)) as file:
                status = os.fstat(file.fileno())
                if stat.S_ISREG(status.st_mode):
                    return file.read(limits.SETTINGS_BYTES), status.st_mtime_ns
        return b"", 0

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


class SignIn(Struct, frozen=True):
    """A subscription's tokens, kept alike in the user's own file and the agent's copy.

    A refresh spends the old token, so it must reach the user and every other run at once. A link or a mount would not
    do: agents save by renaming a new file over the old one.
    """

    own: Path
    copy: StateFile
    keys: tuple[str, ...]
    """The keys that are copied. The file may hold other secrets too."""
    refresh_token: tuple[str, ...]
    """The path to the refresh token in the file's JSON."""
    expiry: tuple[str, ...] = ()
    """The path to when the access token ends, in milliseconds, if the file says so."""

    def has_expired(self) -> bool:
        ends = dig(json_object(user_text(self.own)), *self.expiry)
        return isinstance(ends, int | float) and ends < time.time() * 1000

    def exists(self) -> bool:
        return bool(dig(json_object(user_text(self.own)), *self.refresh_token))

    def sync(self, *, starting: bool = False) -> None:
        """Copy the newer tokens over the older. A copy that is half written, or signed out of, never wins."""
        own = self.own.resolve()
        with suppress(FileNotFoundError), _locked(own.parent):
            users = json_object(user_text(own))
            changed_at = own.stat().st_mtime_ns
            content, copied_at = self.copy.read()
            agents = json_object(content)
            if not dig(users, *self.refresh_token) or self._shared_keys(users) == self._shared_keys(agents):
                return
            usable = dig(agents, *self.refresh_token)
            if usable and copied_at > changed_at:
                StateFile(own.parent, own.name).write(json.dumps(users | self._shared_keys(agents), indent=2))
            elif starting or changed_at >= copied_at:
                self.copy.write(json.dumps(self._shared_keys(users)))

    def _shared_keys(self, content: dict[str, Any]) -> dict[str, Any]:
        return {key: content[key] for key in self.keys if key in content}


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
