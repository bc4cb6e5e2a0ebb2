"""Talking to the remote: its address, the token, and what its refusals mean."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.text import one_line, redact
from foundry_gh.workspace.checkout import address
from foundry_gh.workspace.command import Git, GitResult

_TRANSFER_SECONDS = 3600
_USERS_SETTINGS = re.compile(r"http\.(?!.*extraheader$).*|url\..*|ssh\..*|core\.sshcommand|lfs\.url|safe\.directory")
# Git asks a helper again after a redirect, whereas it would send a fixed header on to the new host.
_HELPER = '!f() { echo username=x-access-token; echo "password=$FOUNDRY_GIT_TOKEN"; }; f'
_DENIED = re.compile(
    r"Authentication failed|could not read Username|Permission denied|Permission to .* denied|error: 40[134]"
    r"|repository .*not found|Host key verification failed",
    re.IGNORECASE,
)
_MOVED = re.compile(r"stale info|but expected|reference already exists|incorrect old value")
_SERVER_FAULT = re.compile(r"Internal Server Error|unpacker error|failed to update ref|\(failure\)", re.IGNORECASE)


Token = str | Callable[[], str]
"""A token, or what gives the current one where tokens expire."""


class Moved(FoundryError):
    """The branch is no longer where the caller last saw it."""


class Remote:
    def __init__(self, git: Git, url: str, token: Token, user_config: dict[str, str]) -> None:
        self.url = url
        self._token = token if url.startswith(("https://", "http://")) else ""
        self._last_token = ""
        config = {key: value for key, value in user_config.items() if _USERS_SETTINGS.fullmatch(key)}
        config = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120", **config}
        config |= {"remote.origin.url": url, "lfs.locksverify": "false"}
        if self._token:
            parts = urlsplit(url)
            config[f"credential.{parts.scheme}://{parts.netloc}.helper"] = _HELPER
        self._git = git.using(config, GIT_ALLOW_PROTOCOL="https:http:ssh:file")

    def __call__(self, *args: str, timeout: float = _TRANSFER_SECONDS) -> str:
        result = self._signed_in().attempt(*args, timeout=timeout)
        if result.status:
            raise self._failure(result, FoundryError)
        return result.output

    def tips(self, branches: tuple[str, ...]) -> dict[str, str]:
        refs = {f"refs/heads/{branch}": branch for branch in branches}
        listing = self("ls-remote", "--heads", "origin", *refs, timeout=60)
        return {refs[ref]: sha for sha, ref in re.findall(r"(\w+)\t(.*)", listing) if ref in refs}

    def move(self, branch: str, old: str | None, new: str) -> None:
        """Move a remote branch from `old` to `new`. An empty `new` deletes it."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{old or ''}"
        git = self._signed_in()
        result = git.attempt("push", "--porcelain", lease, "origin", f"{new}:{ref}", timeout=_TRANSFER_SECONDS)
        if not result.status:
            return
        verdict = re.search(r"^!\t.*\t(\[(?:remote )?rejected\].*)", result.output, re.MULTILINE)
        if not verdict:
            raise self._failure(result, Refused)
        message = self._clean(" ".join([verdict[1], *re.findall(r"^remote: (.*)", result.errors, re.MULTILINE)]))
        if _MOVED.search(message):
            raise Moved(f"{branch} has changed on the remote since Foundry last fetched it.")
        kind = Unreachable if _SERVER_FAULT.search(message) else Refused
        raise kind(f"The push to {branch} was declined: {message}")

    def _signed_in(self) -> Git:
        self._last_token = self._token if isinstance(self._token, str) else self._token()
        return self._git.using(FOUNDRY_GIT_TOKEN=self._last_token) if self._last_token else self._git

    def _failure(self, result: GitResult, denial: type[FoundryError]) -> FoundryError:
        remote = address(self.url)
        message = self._clean(result.errors)
        if _DENIED.search(message):
            key = "your SSH key works without a prompt" if remote.ssh else "the token may read and write its contents"
            return denial(f"Git was denied access to {remote.repo}. Check that {key}. Git said: {message}")
        return Unreachable(f"Git could not reach {remote.repo}: {message}")

    def _clean(self, text: str) -> str:
        return one_line(redact(text, filter(None, [self._last_token])), 600)
