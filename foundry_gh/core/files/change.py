"""What a commit or a branch does to files, as git reports it."""

from msgspec import Struct


class FileChange(Struct, frozen=True):
    path: str
    status: str
    """Git's letter: A, M, D, R or T."""
    old_path: str = ""
    size: int = 0
    """Bytes afterwards."""
    plain: bool = True
    """An ordinary file: not executable, a symbolic link or a submodule."""
    removed_lines: int = 0
    added_text: str | None = ""
    """None if the diff reached its size limit before the end of this file."""


class Identity(Struct, frozen=True):
    name: str
    email: str


class Commit(Struct, frozen=True):
    sha: str
    author: str
    subject: str
