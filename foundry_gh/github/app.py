"""A GitHub App's installations and their tokens, kept in one file that all of Foundry's processes share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from fcntl import LOCK_EX, flock
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct

from foundry_gh.atomic import replacing
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.files.change import Identity

from .client import PAGE, BadToken, Client, Json, Rejected, web_url
from .people import parse_timestamp

if TYPE_CHECKING:
    from github.Auth import Auth

PERMISSIONS = {
    "actions": "write",
    "checks": "read",
    "contents": "write",
    "issues": "write",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
    "workflows": "write",
}
RENEW_BEFORE = 600
"""A token is not handed out in its last minutes, since git may need it for a long transfer."""
INSTALLED_LIFE = 3600
NOT_INSTALLED_LIFE = 60


class _Expiring(Struct, frozen=True):
    value: str
    until: float


class _Known(Struct):
    app: str = ""
    """The server and the App's id, since nothing here holds for another."""
    slug: str = ""
    user_id: int = 0
    installations: dict[str, _Expiring] = {}
    """By repo, in lower case."""
    tokens: dict[str, _Expiring] = {}
    """By installation."""


class _SignedClient(Client):
    """Speaks as the App itself, with a fresh JWT for each request."""

    def __init__(self, api_url: str, app_id: str, key_file: Path) -> None:
        super().__init__(api_url, "")
        self._app_id, self._key_file = app_id, key_file
        self._bad_token = (
            f"GitHub does not accept the key in {key_file} for the App {app_id}. "
            "Check GITHUB_APP_ID, that the key is still among the App's, and this machine's clock."
        )

    def _request(self, method: str, path: str, parameters: Json, body: Json | None) -> tuple[int, Json, str]:
        # A requester holds the key, and a daemon must notice a new one. These requests are few.
        self._idle_requesters = SimpleQueue()
        return super()._request(method, path, parameters, body)

    def _auth(self) -> "Auth":
        from github import Auth
        from jwt import PyJWTError

        try:
            auth = Auth.AppAuth(self._app_id, self._key_file.read_text(encoding="utf-8-sig").strip() + "\n")
            auth.create_jwt()
        except (OSError, ValueError, TypeError, AttributeError, PyJWTError) as error:
            # The text of any other error could quote the key.
            why = error.strerror if isinstance(error, OSError) else "It is not an RSA private key without a passphrase"
            raise FoundryError(
                f"Cannot use {self._key_file}: {why}. "
                "Put the App's .pem file there, or name it in GITHUB_APP_KEY_FILE. "
                "To use a token instead, unset GITHUB_APP_ID."
            ) from None
        return auth


class App:
    def __init__(self, api_url: str, app_id: str, key_file: Path, cache_file: Path) -> None:
        self.api_url = api_url
        self.client = _SignedClient(api_url, app_id, key_file)
        self._name = f"{api_url} {app_id}"
        self._file = cache_file
        self._known = self._read()
        self._absent_until: dict[str, float] = {}

    def installation(self, repo_name: str) -> str:
        """Return the id of the installation that covers the repo, or "" if none does."""
        name = repo_name.lower()
        if 0 < self._absent_until.get(name, 0) - time.time() <= NOT_INSTALLED_LIFE:
            return ""
        if found := _valid(self._known.installations, name):
            return found
        with self._changing() as known:
            if found := _valid(known.installations, name):
                return found
            known.installations.pop(name, None)
            try:
                answer = self.client.rest("GET", f"/repos/{repo_name}/installation")
            except Rejected:
                answer = None
            if not answer or answer["suspended_at"]:
                self._absent_until[name] = time.time() + NOT_INSTALLED_LIFE
                return ""
            known.slug = answer["app_slug"]
            known.installations[name] = _Expiring(str(answer["id"]), time.time() + INSTALLED_LIFE)
            return str(answer["id"])

    def any_installation(self) -> str:
        """Return an installation that is in use, or "". Each can read every public repo."""
        return next(filter(None, map(self.installation, list(self._known.installations))), "")

    def installations(self) -> list[Json]:
        return [each for each in self.client.pages("/app/installations") if not each["suspended_at"]]

    def token(self, installation: str, *, rejected: str = "") -> str:
        """Return a token with time left on it. `rejected` is one that GitHub has just turned down."""
        if (token := _valid(self._known.tokens, installation)) not in ("", rejected):
            return token
        with self._changing() as known:
            if (token := _valid(known.tokens, installation)) not in ("", rejected):
                return token
            try:
                answer = self.client.rest("POST", f"/app/installations/{installation}/access_tokens")
            except Rejected as error:
                # It was removed or suspended. If it is installed again, it has another id.
                known.installations = {k: v for k, v in known.installations.items() if v.value != installation}
                raise Unreachable(f"{error} Check that the App is still installed.") from None
            until = parse_timestamp(answer["expires_at"]) - RENEW_BEFORE
            known.tokens[installation] = _Expiring(answer["token"], until)
            return str(answer["token"])

    def token_for(self, repo_name: str) -> str:
        return self.token(self.required_installation(repo_name))

    def tokens(self) -> tuple[str, ...]:
        return tuple(token.value for token in self._read().tokens.values())

    def repo_names(self) -> list[str]:
        """List the first hundred repos of each installation."""
        clients = (Client(self.api_url, self.token(str(each["id"]))) for each in self.installations())
        listings = (islice(client.pages("/installation/repositories", "repositories"), PAGE) for client in clients)
        return [repo["full_name"] for listing in listings for repo in listing if not repo["archived"]]

    @property
    def slug(self) -> str:
        if not self._known.slug:
            with self._changing() as known:
                known.slug = self.client.rest("GET", "/app")["slug"]
        return self._known.slug

    def identity(self, repo_name: str) -> Identity:
        """Return the name and address by which GitHub links a commit to the App. Only the first call asks GitHub."""
        login = f"{self.slug}[bot]"
        if not self._known.user_id:
            client = Client(self.api_url, self.token_for(repo_name))
            with self._changing() as known:
                known.user_id = known.user_id or client.rest("GET", f"/users/{quote(login)}")["id"]
        host = urlsplit(web_url(self.api_url)).hostname
        return Identity(login, f"{self._known.user_id}+{login}@users.noreply.{host}")

    def required_installation(self, repo_name: str) -> str:
        if not (installation := self.installation(repo_name)):
            raise self.not_installed(repo_name)
        return installation

    def not_installed(self, repo_name: str) -> FoundryError:
        return FoundryError(
            f"The App {self.slug} is not installed on {repo_name}, or is suspended there. "
            f"Check the repo's name, or install it: {self.install_url}"
        )

    @property
    def install_url(self) -> str:
        """The page that installs the App. An Enterprise Server keeps Apps under another path."""
        folder = "github-apps" if self.api_url.endswith("/api/v3") else "apps"
        return f"{web_url(self.api_url)}/{folder}/{self.slug}/installations/new"

    def _read(self) -> _Known:
        try:
            known = msgspec.json.decode(self._file.read_bytes(), type=_Known)
        except (FileNotFoundError, msgspec.DecodeError):
            return _Known(self._name)
        return known if known.app == self._name else _Known(self._name)

    @contextmanager
    def _changing(self) -> Iterator[_Known]:
        """Yield what any process has learnt, and save it. Others wait meanwhile, so only one of them asks GitHub."""
        with self._file.with_suffix(".lock").open("w") as lock:
            flock(lock, LOCK_EX)
            self._known = known = self._read()
            try:
                yield known
            finally:
                with replacing(self._file) as draft:
                    draft.write_bytes(msgspec.json.encode(known))
                    draft.chmod(0o600)


def _valid(values: dict[str, _Expiring], key: str) -> str:
    found = values.get(key)
    return found.value if found and time.time() < found.until else ""


def missing_permissions(installation: Json) -> list[str]:
    granted = installation["permissions"]
    return [f"{name} ({level})" for name, level in PERMISSIONS.items() if granted.get(name) not in (level, "write")]


class _AnonymousClient(Client):
    def _auth(self) -> None:
        return None


def convert_manifest(api_url: str, code: str) -> Json:
    """Trade the code that ends the manifest flow for the new App, with its private key."""
    try:
        return dict(_AnonymousClient(api_url, code).rest("POST", f"/app-manifests/{code}/conversions"))
    except (Rejected, BadToken):
        raise FoundryError(
            "GitHub does not accept that code, which works once and for an hour. Run `foundry setup --app` again."
        ) from None
