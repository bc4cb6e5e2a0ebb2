"""The user's own checkout and git config, which are only ever read. Imports no GitPython, so that it is quick."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.command import read_git, run_program

_URL = re.compile(r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>[^/:]*)(?::\d*)?(?P<path>/.*)", re.IGNORECASE)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:]+):(?P<path>.*)")


class Address(NamedTuple):
    host: str
    """Empty for a local path."""
    repo: str
    ssh: bool


def address(url: str) -> Address:
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    host, path = (match["host"], match["path"]) if match else ("", url)
    ssh = match is not None and "ssh" in match.groupdict().get("scheme", "ssh")
    parts = path.removesuffix("/").removesuffix(".git").strip("/").split("/")
    return Address(host.lower(), "/".join(parts[-2:]), ssh)


def remote_repo(path: Path | str) -> str:
    """Return the `owner/repo` that a checkout was cloned from."""
    if not Path(path).is_dir():
        raise FoundryError(f"There is no folder {path}. Give the path of a checkout, or owner/repo.")
    urls = _remotes(Path(path))
    if not urls:
        raise FoundryError(f"{path} has no remote. Add one with `git remote add origin <url>`, or give owner/repo.")
    repo = address(urls[0]).repo
    if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", repo):
        raise FoundryError(f"The remote of {path} does not end in owner/repo. Correct it with `git remote set-url`.")
    return repo


def user_config(checkout: Path | None) -> dict[str, str]:
    """Read the user's git config as git sees it in the checkout, with its conditional includes."""
    listing = read_git(checkout or Path("/"), "config", "--list", "-z")
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return {key: value if has_value else "true" for key, has_value, value in entries}


def ssh_remote(checkout: Path, url: str, config: dict[str, str]) -> str | None:
    """Find the checkout's SSH address for the repo at `url`. A mirror on another host does not count."""
    wanted = address(url)
    for remote in _remotes(checkout):
        found = address(remote)
        if not found.ssh or found.repo.lower() != wanted.repo.lower():
            continue
        if found.host == wanted.host or _resolve_ssh_alias(found.host, config) in (wanted.host, f"ssh.{wanted.host}"):
            return remote
    return None


def hooks_folder(checkout: Path | None, config: dict[str, str]) -> Path | None:
    if chosen := config.get("core.hookspath"):
        folder = Path(chosen).expanduser()
        if checkout:
            return checkout / folder
        return folder if folder.is_absolute() else None
    if checkout and not (checkout / ".git").is_dir():
        return checkout / read_git(checkout, "rev-parse", "--git-path", "hooks").removesuffix("\n")
    return checkout and checkout / ".git" / "hooks"


def _remotes(checkout: Path) -> list[str]:
    remotes = re.findall(r"^(\S+)\t(.+) \((?:fetch|push)\)", read_git(checkout, "remote", "-v"), re.MULTILINE)
    return list(dict.fromkeys(url for _, url in sorted(remotes, key=lambda remote: remote[0] != "origin")))


def _resolve_ssh_alias(alias: str, config: dict[str, str]) -> str:
    ssh = os.environ.get("GIT_SSH_COMMAND") or config.get("core.sshcommand") or "ssh"
    settings = run_program("sh", "-c", f"{ssh} -G -- {shlex.quote(alias)}").stdout
    match = re.search(r"^hostname (\S+)", settings, re.MULTILINE)
    return match[1].lower() if match else alias
