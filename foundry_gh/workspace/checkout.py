"""The user's own checkout and git config, which are only ever read. Imports no GitPython, so that it is quick."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.text import one_line

_USERS_OWN = re.compile(r"GIT_(SSH.*|SSL_.*|EXEC_PATH|(AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))")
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
    return Address(host.lower(), "/".join(path.removesuffix("/").removesuffix(".git").strip("/").split("/")[-2:]), ssh)


def stray_variables() -> list[str]:
    """Those that would point git at another repository, trace the token, or open a prompt."""
    gits = [name for name in os.environ if name.startswith("GIT_") and not _USERS_OWN.fullmatch(name)]
    return gits + [name for name in ("GPG_TTY", "SSH_ASKPASS") if name in os.environ]


def remote_repo(path: Path | str) -> str:
    """The `owner/repo` that a checkout was cloned from."""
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
    """As git sees it in the checkout, conditional includes and all."""
    listing = _read_git(checkout or Path("/"), "config", "--list", "-z")
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return {key: value if has_value else "true" for key, has_value, value in entries}


def ssh_remote(checkout: Path, url: str, config: dict[str, str]) -> str | None:
    """The checkout's SSH address for the repo at `url`. A mirror of the same name on another host is not it."""
    wanted = address(url)
    for remote in _remotes(checkout):
        found = address(remote)
        if not found.ssh or found.repo.lower() != wanted.repo.lower():
            continue
        if found.host == wanted.host or _behind_alias(found.host, config) in (wanted.host, f"ssh.{wanted.host}"):
            return remote
    return None


def hooks_folder(checkout: Path | None, config: dict[str, str]) -> Path | None:
    if chosen := config.get("core.hookspath"):
        folder = Path(chosen).expanduser()
        if checkout:
            return checkout / folder
        return folder if folder.is_absolute() else None
    if checkout and not (checkout / ".git").is_dir():
        return checkout / _read_git(checkout, "rev-parse", "--git-path", "hooks").removesuffix("\n")
    return checkout and checkout / ".git" / "hooks"


def _remotes(checkout: Path) -> list[str]:
    remotes = re.findall(r"^(\S+)\t(.+) \((?:fetch|push)\)", _read_git(checkout, "remote", "-v"), re.MULTILINE)
    return list(dict.fromkeys(url for _, url in sorted(remotes, key=lambda remote: remote[0] != "origin")))


def _behind_alias(alias: str, config: dict[str, str]) -> str:
    ssh = os.environ.get("GIT_SSH_COMMAND") or config.get("core.sshcommand") or "ssh"
    settings = _run("sh", "-c", f"{ssh} -G -- {shlex.quote(alias)}").stdout
    match = re.search(r"^hostname (\S+)", settings, re.MULTILINE)
    return match[1].lower() if match else alias


def _read_git(folder: Path, *args: str) -> str:
    done = _run("git", "-C", str(folder), *args)
    if done.returncode < 0:
        raise Unreachable(f"git {args[0]} was killed. The next pass tries again.")
    if "not a git repository" in done.stderr:
        raise FoundryError(f"{folder} is not a git checkout. Give the path of one, or owner/repo.")
    if done.returncode:
        raise FoundryError(f"Git cannot read {folder}: {one_line(done.stderr, 400)}")
    return done.stdout


def _run(*argv: str) -> subprocess.CompletedProcess[str]:
    stray = stray_variables()
    env = {name: value for name, value in os.environ.items() if name not in stray} | {"LC_ALL": "C"}
    try:
        return subprocess.run(argv, env=env, input="", capture_output=True, errors="surrogateescape", timeout=30)
    except FileNotFoundError:
        raise FoundryError("Git is not installed. Install git 2.34 or later.") from None
    except subprocess.TimeoutExpired:
        raise FoundryError(f"`{shlex.join(argv)}` did not finish. Run it by hand to see what it waits for.") from None
