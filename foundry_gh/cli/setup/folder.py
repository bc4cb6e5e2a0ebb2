"""A folder of a repo as stack detection sees it, and what is detected there."""

import tomllib
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct


class Stack(Struct, frozen=True):
    name: str
    setup: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    lint: tuple[str, ...] = ()
    activation: str = ""
    """What goes before a command at the repo's root, such as `make test`, so that it finds the stack's programs."""


class Folder(Struct, frozen=True):
    path: PurePosixPath
    repo_files: frozenset[str]
    read_from_root: Callable[[str], str | None]

    def has(self, *names: str) -> bool:
        return any(str(self.path / name) in self.repo_files for name in names)

    def has_like(self, *patterns: str) -> bool:
        paths = (
            path.relative_to(self.path)
            for path in map(PurePosixPath, self.repo_files)
            if path.is_relative_to(self.path)
        )
        return any(fnmatchcase(str(path), pattern) for path in paths for pattern in patterns)

    def is_below(self, *names: str) -> bool:
        """Tell whether a folder above this one has any of these files."""
        return any(str(parent / name) in self.repo_files for parent in self.path.parents for name in names)

    def read(self, name: str) -> str:
        return (self.read_from_root(str(self.path / name)) or "") if self.has(name) else ""

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.read(name))
        except tomllib.TOMLDecodeError:
            return {}
