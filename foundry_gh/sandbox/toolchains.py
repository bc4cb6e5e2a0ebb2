"""The folders that the programs on PATH need. They often sit in the home folder, beside credentials."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from foundry_gh.config.environment import MOVED_BY, user_home

# A folder with one of these holds an installation and nothing else: a virtualenv, conda, Go, a JDK, Homebrew.
_INSTALLATION_MARKS = ("pyvenv.cfg", "conda-meta", "go.env", "jmods", "Cellar", "bin/m2.conf", "bin/flutter")
# Of any other folder above a `bin`, only these are shown: it may be ~/.cargo, ~/.local or a person's own.
_PARTS = (
    *("bin", "lib", "lib64", "libexec", "include", "share"),
    *("versions", "version", "plugins", "pyenv.d", "rbenv.d", "installs", "tools/image", "tools/user"),
)
MISE_SHIMS = ".local/share/mise/shims"
# Tools look for these below HOME. Each match gets a link of its own, so that a task can install more beside it.
_INSTALLED = {
    ".rustup": ("toolchains/*", "settings.toml"),
    ".asdf": ("installs/*/*", "plugins/*"),
    ".gem": ("ruby/*",),
    ".tool-versions": (),
    ".local/lib": ("python*/site-packages",),
    ".local/share/gem": ("ruby/*",),
    ".local/share/mise": ("installs/*/*", "installs/.mise*", "plugins/*", "shims/*"),
    ".local/share/uv/python": ("*-*/*",),  # uv passes over a version whose folder is a link.
    "Library/Python": ("*",),
}
_NAMED_INSTALLATIONS = (
    *("JAVA_HOME", "GOROOT", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME", "GEM_HOME", "DOTNET_ROOT"),
    *("SDKROOT", "DEVELOPER_DIR", "GEM_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
)
_SYSTEM = {Path(name) for name in ("/bin", "/sbin", "/usr/bin", "/usr/sbin")}


def users_place(environ: Mapping[str, str], place: str) -> Path:
    """Return where this user keeps what is usually at `place` in the home folder."""
    for usual, variable in MOVED_BY.items():
        moved = environ.get(variable) or environ.get(variable.lower())
        if moved and Path(place).is_relative_to(usual):
            return user_home(environ) / moved / Path(place).relative_to(usual)
    return user_home(environ) / place


def installed_versions(environ: Mapping[str, str]) -> dict[str, Path]:
    """List what the user's version managers have installed, by its usual place in a home folder."""
    found = {}
    for place, patterns in _INSTALLED.items():
        root = users_place(environ, place)
        if root.is_file():
            found[place] = root
        found |= {f"{place}/{path.relative_to(root)}": path for pattern in patterns for path in root.glob(pattern)}
    return found


def toolchains(environ: Mapping[str, str], home: Path) -> set[Path]:
    found = {*installed_versions(environ).values()}
    found |= {folder for variable in _NAMED_INSTALLATIONS for folder in _folders(environ, variable)}
    waiting = _folders(environ, "PATH")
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


def _folders(environ: Mapping[str, str], variable: str) -> set[Path]:
    return {Path(name) for name in environ.get(variable, "").split(os.pathsep) if name.startswith("/")}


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
