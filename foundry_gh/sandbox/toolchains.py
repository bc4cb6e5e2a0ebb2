"""The folders that the programs on PATH need. They often sit in the home folder, beside credentials."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# A folder with one of these holds an installation and nothing else: a virtualenv, conda, Go, a JDK.
_INSTALLATION_MARKS = ("pyvenv.cfg", "conda-meta", "go.env", "jmods")
# Of any other folder above a `bin`, only these are shown: it may be ~/.cargo, ~/.local or a person's own.
_PARTS = (
    *("bin", "lib", "lib64", "libexec", "include"),
    *("versions", "version", "plugins", "pyenv.d", "rbenv.d", "installs", "tools/image", "tools/user"),
)
_OFF_PATH = {"RUSTUP_HOME": ".rustup", "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python"}
_SYSTEM = {Path(name) for name in ("/bin", "/sbin", "/usr/bin", "/usr/sbin")}


def toolchains(environ: Mapping[str, str], home: Path) -> set[Path]:
    found = {home / environ.get(variable, usual) for variable, usual in _OFF_PATH.items()} | {home / ".tool-versions"}
    waiting = {Path(name) for name in environ.get("PATH", "").split(os.pathsep) if name.startswith("/")}
    seen = set(_SYSTEM)
    while waiting := waiting - seen:
        folder = waiting.pop()
        seen.add(folder)
        with suppress(OSError):  # PATH often names folders that are gone or closed to this user.
            found |= {folder, *_installation(folder.resolve(), home.resolve())}
            for target in _link_targets(folder):
                packages = [parent for parent in target.parents if parent.name == "node_modules"]
                found |= {target, *packages[-1:]}
                if target.parent.name == "bin":
                    waiting.add(target.parent)
    return found


def _installation(folder: Path, home: Path) -> list[Path]:
    root = folder.parent
    if folder.name not in ("bin", "shims", "condabin") or root == home:
        return []
    if any((root / mark).exists() for mark in _INSTALLATION_MARKS):
        return [root]
    return [root / part for part in _PARTS]


def _link_targets(folder: Path) -> list[Path]:
    """List where each link to a program points, and where that ends. Links within the folder add nothing."""
    real = folder.resolve()
    with os.scandir(real) as entries:
        links = [Path(entry) for entry in entries if entry.is_symlink()]
    leaving = [link for link in links if len(link.readlink().parts) > 1 and link.is_file() and os.access(link, os.X_OK)]
    return [path for link in leaving for path in (Path(os.path.normpath(real / link.readlink())), link.resolve())]
