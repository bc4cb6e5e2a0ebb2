"""What a sandboxed program may do with each path, whichever program enforces it."""

import os
import pwd
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path

from msgspec import Struct

from foundry_gh.config.environment import CERTIFICATES, key_files, user_home
from foundry_gh.core.settings import Settings
from foundry_gh.sandbox.registries import registry_paths
from foundry_gh.sandbox.system import DATA_AMONG_PROGRAMS, system_paths
from foundry_gh.sandbox.toolchains import toolchains

TMP = Path("/tmp")
# These stay hidden when a folder above them is on PATH or in SANDBOX_READ.
_PRIVATE_IN_HOME = (
    *(".", ".local", ".local/share", ".config", ".ssh", ".gnupg", ".aws", ".docker", ".netrc", ".git-credentials"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".claude", ".codex", ".gemini"),
    *(".config/gh", ".local/share/keyrings", "Library/Keychains", ".claude.json"),
)
_PRIVATE_BY_VARIABLE = (
    *("TMPDIR", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "GH_CONFIG_DIR", "GNUPGHOME"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CARGO_HOME"),
    *("SSH_AUTH_SOCK", "GNOME_KEYRING_CONTROL", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "CONTAINER_HOST"),
)
_SOCKETS = ("/run/docker.sock", "/var/run/docker.sock", "/run/podman")
_NAME_LOOKUP = ("/etc/resolv.conf", "/var/run/mDNSResponder")


class Access(Enum):
    HIDDEN = "hidden"
    READ = "read"
    WRITE = "write"


class SandboxRules(Struct, frozen=True):
    paths: Mapping[Path, Access]
    """Real paths, outermost first. The innermost rule holds, and what no rule covers is hidden."""
    links: tuple[Path, ...]
    """Symbolic links in hidden folders through which the other paths are reached."""


def plan(
    settings: Settings, *, writable: Sequence[Path], readable: Sequence[Path], hidden: Sequence[Path]
) -> SandboxRules:
    """Combine the machine's rules with a run's own, which go on top."""
    environ = settings.environ
    home = user_home(environ)
    network = [Path(name) for name in (*_NAME_LOOKUP, *map(environ.get, CERTIFICATES)) if name]
    # Of two rules for the very same path, the later holds.
    layers = (
        (Access.READ, [*system_paths(), *toolchains(environ, home), *registry_paths(settings), *network, *readable]),
        (Access.HIDDEN, [*_private_paths(settings, home), *hidden]),
        (Access.READ, settings.sandbox_read),
        (Access.WRITE, writable),
    )
    asked = {path: access for access, paths in layers for path in paths if os.access(path, os.F_OK)}
    real = {path.resolve(): access for access, paths in layers for path in paths if path in asked}
    real.pop(Path("/"), None)  # Some services run with HOME=/.

    needed: dict[Path, Access] = {}
    for path in sorted(real):
        # The sandbox's own /tmp is writable, so a hidden folder there needs its rule to stay closed.
        in_tmp = real[path] is Access.HIDDEN and path.is_relative_to(TMP) and path.is_dir()
        if in_tmp or real[path] is not _access_around(path, needed):
            needed[path] = real[path]
    links = {link for path, access in asked.items() if access is not Access.HIDDEN for link in _links_along(path)}
    return SandboxRules(needed, tuple(sorted(link for link in links if _access_around(link, needed) is Access.HIDDEN)))


def _access_around(path: Path, paths: Mapping[Path, Access]) -> Access:
    return next((paths[parent] for parent in path.parents if parent in paths), Access.HIDDEN)


def _private_paths(settings: Settings, home: Path) -> list[Path]:
    homes = {home}
    with suppress(KeyError):  # A container's user may have no account.
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    addresses = [settings.environ.get(name, "") for name in _PRIVATE_BY_VARIABLE]
    named = [address.removeprefix("unix://").removeprefix("unix:path=").split(",guid=")[0] for address in addresses]
    places = [
        Path(name)
        for name in (*DATA_AMONG_PROGRAMS, *_SOCKETS, *named, *settings.known_projects)
        if name.startswith("/")
    ]
    places += [TMP, *key_files(settings)]
    return [settings.home, *places, *(folder / name for folder in homes for name in _PRIVATE_IN_HOME)]


def _links_along(path: Path) -> list[Path]:
    """List every link that is followed on the way to a path that exists."""
    links = []
    for step in (path, *path.parents):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            links += [link, *_links_along(link.parent / link.readlink())]
    return links
