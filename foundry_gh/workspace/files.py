"""Touching files in places where an agent may have left a link."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from foundry_gh.atomic import replacing
from foundry_gh.core.errors import FoundryError


def is_direct(root: Path, name: str | Path) -> bool:
    """Tell whether `name` lies in `root` with no link on the way."""
    return Path(os.path.realpath(root / name)) == root.resolve() / name


def read_plain(root: Path, name: str | Path, most: int) -> bytes | None:
    """Read a regular file of at most that size. Return None for anything else."""
    path = root / name
    return path.read_bytes() if is_direct(root, name) and path.is_file() and path.stat().st_size <= most else None


def put(path: Path, content: str | Path) -> None:
    """Atomically replace whatever is at `path` with some text, or with a copy of a file."""
    with replacing(path) as draft:
        if isinstance(content, Path):
            shutil.copy2(content, draft)
        else:
            draft.write_bytes(os.fsencode(content))
        if path.is_dir():
            delete(path)


def delete(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # Toolchains and tests leave folders that are read-only, or cannot even be listed.
        path.chmod(0o700)
        for folder, names, _ in os.walk(path):
            for inner in (Path(folder, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(path)


def files_to_copy(checkout: Path, patterns: Iterable[str]) -> list[str]:
    """List the files that a policy's `copy` names: files, folders or globs. One that matches nothing is skipped."""
    names = []
    for pattern in patterns:
        parts = Path(pattern).parts
        if not parts or parts[0] == "/" or ".." in parts:
            raise FoundryError(f"`copy` in .foundry.yml names {pattern!r}. Give a path inside the checkout.")
        for match in [checkout / pattern] if (checkout / pattern).exists() else checkout.glob(pattern):
            for path in (match, *match.rglob("*")):
                name = path.relative_to(checkout)
                if not Path(os.path.realpath(path)).is_relative_to(checkout.resolve()):
                    raise FoundryError(f"{path} links to outside the checkout. Take it out of `copy` in .foundry.yml.")
                if path.is_file() and ".git" not in name.parts:
                    names.append(str(name))
    return names
