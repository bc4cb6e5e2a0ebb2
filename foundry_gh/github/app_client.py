"""Requests as a GitHub App: each is sent with the token of the installation that covers its repo."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from foundry_gh.core.errors import FoundryError

from .app import App
from .client import BadToken, Client, Json
from .pace import Pace

T = TypeVar("T")
StoredRecords = Callable[[], Iterable[tuple[str, object]]]
"""Lists what was read from GitHub earlier, each record after the name of its repo."""


class AppClient(Client):
    is_app = True

    def __init__(self, app: App, stored: StoredRecords, pace: Pace | None = None) -> None:
        super().__init__(app.api_url, "", pace)
        self.app = app
        self._stored = stored
        self._repo_of_node: dict[str, str] = {}
        self._clients: dict[str, Client] = {}
        """One for each installation, since each has a rate limit of its own."""

    def installation_of(self, subject: str) -> str:
        return self.app.installation(repo_name) if (repo_name := self._repo_of(subject)) else ""

    def why_not_installed(self, repo_name: str) -> FoundryError | None:
        return None if self.app.installation(repo_name) else self.app.not_installed(repo_name)

    def graphql(self, document: str, variables: Json) -> tuple[Json, list[Json]]:
        repo_name = self._repo_asked_about(variables)
        # A task may depend on an issue in a public repo that the App is not installed on.
        installation = (repo_name and self.app.installation(repo_name)) or self.app.any_installation()
        if not installation:
            raise self.app.not_installed(repo_name or "any repo")
        data, errors = self.through(installation, lambda client: client.graphql(document, variables))
        quotas = [each.quota for each in list(self._clients.values()) if each.quota and each.quota.reset > time.time()]
        self.quota = min(quotas, key=lambda quota: quota.remaining, default=None)
        self._learn(data, repo_name)
        return data, errors

    def through(self, installation: str, request: Callable[[Client], T]) -> T:
        """Make a request with an installation's token, and once more with a new one if that has been revoked."""
        token = self.app.token(installation)
        try:
            return request(self._client(installation, token))
        except BadToken:
            return request(self._client(installation, self.app.token(installation, rejected=token)))

    def _client(self, installation: str, token: str) -> Client:
        client = self._clients.get(installation)
        if not client or client._token != token:
            client = self._clients[installation] = Client(self.api_url, token, self._pace)
            client._bad_token = "GitHub does not accept the App's new token. Run `foundry diagnose`."
        return client

    def _send(self, api: str, method: str, path: str, parameters: Json, body: Json | None = None) -> tuple[Json, Any]:
        in_repo = re.match(r"/repos/([^/]+/[^/]+)", path)
        assert in_repo, f"an App can only ask about a repo, not {path}"
        installation = self.app.required_installation(in_repo[1])
        return self.through(installation, lambda client: client._send(api, method, path, parameters, body))

    def _repo_asked_about(self, variables: Json) -> str:
        """Name one repo that a query is about. A batch holds only what one installation covers."""
        for suffix in ("", "0"):
            if f"owner{suffix}" in variables:
                return f"{variables[f'owner{suffix}']}/{variables[f'name{suffix}']}"
        values = [each for value in variables.values() for each in (value if isinstance(value, list) else [value])]
        texts = [value for value in values if isinstance(value, str)]
        if not any(text in self._repo_of_node for text in texts):
            self._recall()
        return next(filter(None, map(self._repo_of_node.get, texts)), "")

    def _repo_of(self, subject: str) -> str:
        # A node id of the old kind is base64, and may hold a slash too.
        if subject not in self._repo_of_node and re.fullmatch(r"[\w-]{1,39}/[\w.-]+", subject):
            return subject
        if subject not in self._repo_of_node:
            self._recall()
        return self._repo_of_node.setdefault(subject, "")

    def _recall(self) -> None:
        for repo_name, record in self._stored():
            for node, _ in _nodes(msgspec.to_builtins(record)):
                if isinstance(node.get("id"), str) and not self._repo_of_node.get(node["id"]):
                    self._repo_of_node[node["id"]] = repo_name

    def _learn(self, data: Json, asked_about: str) -> None:
        for node, repo_name in _nodes(data):
            if "id" in node:
                self._repo_of_node[node["id"]] = repo_name or self._repo_of_node.get(node["id"]) or asked_about
            # GitHub does not promise that an installation counts as the viewer.
            author = node.get("author") or {}
            if author.get("__typename") == "Bot" and author["login"].removesuffix("[bot]") == self.app.slug:
                node["viewerDidAuthor"] = True


def _nodes(value: object, repo_name: str = "") -> Iterator[tuple[Json, str]]:
    """Yield each object within a value, with the repo that it or the nearest one around it names."""
    if isinstance(value, dict):
        repo_name = (value.get("repository") or value).get("nameWithOwner", repo_name)
        yield value, repo_name
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from _nodes(each, repo_name)
