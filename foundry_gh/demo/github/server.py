"""The stand-in's HTTP side: tokens, the log of requests, latency and faults."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from . import rest
from .git import Files, Git
from .graph import Graph
from .projection import Projection
from .repo import Check, Repo
from .rest import Reply
from .world import ACTIONS, MAINTAINER, Json, No, World

GRAPHQL_PATHS = ("/graphql", "/api/graphql")


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Json
    status: int = 0
    """Stays 0 if the reply is lost."""

    @property
    def name(self) -> str:
        if self.path in GRAPHQL_PATHS:
            return re.split(r"[({]", self.body["query"], maxsplit=1)[0].strip()
        return f"{self.method} {self.path}"

    @property
    def write(self) -> bool:
        return not self.name.startswith(("GET", "query"))

    def __repr__(self) -> str:
        return f"<{self.name}: {self.status}>"


Match = str | Callable[[Request], bool]


@dataclass
class _Fault:
    match: Match
    times: int | None
    play: Callable[[Request], Reply | None]

    def strikes(self, request: Request) -> bool:
        if self.times == 0 or not (
            self.match(request) if callable(self.match) else re.search(self.match, request.name)
        ):
            return False
        self.times = self.times and self.times - 1
        return True


class GitHub(World):
    token = "stand-in-token-of-the-viewer"
    actions_token = "stand-in-token-of-a-workflow"

    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        super().__init__(clock)
        self.requests: list[Request] = []
        self.latency = 0.0
        self._folder = folder.absolute()
        self._faults: list[_Fault] = []
        self._bugs: list[Exception] = []
        self._stopped = False

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        """Raises what went wrong in a callback or in the stand-in, which the client saw only as a 500."""
        self._stopped = True
        self._server.shutdown()
        self._server.server_close()
        if self._bugs:
            raise self._bugs[0]

    def create_repo(
        self, name: str, files: Files | None = None, *, default_branch: str = "main", **options: Any
    ) -> Repo:
        """`options` are the fields of `Repo`. With `files={}` it has no commits."""
        git = Git(self._folder / f"{name}.git", default_branch, self.clock)
        if files != {}:
            git.commit(f"refs/heads/{default_branch}", None, files or {"README.md": f"# {name}\n"}, "Start", MAINTAINER)
        return Repo(self, git, name, default_branch, **options)

    @property
    def reads(self) -> list[Request]:
        return [request for request in self.requests if not request.write]

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.write]

    def fail(self, status: int = 502, *, match: Match = "", times: int | None = 1, message: str = "It failed") -> None:
        self._faults.append(_Fault(match, times, lambda _: Reply(status, {"message": message})))

    def lose_reply(self, *, match: Match = lambda request: request.write, times: int | None = 1) -> None:
        """Does what was asked, then hangs up."""

        def play(request: Request) -> None:
            self._answer(request)

        self._faults.append(_Fault(match, times, play))

    def partial(
        self, field: str = "statusCheckRollup", *, of: str = "", match: Match = "^query", times: int | None = 1
    ) -> None:
        """Answers with a null and an error for `field`: everywhere, or only on the node whose id is `of`."""

        def withheld(node: Json, name: str) -> bool:
            return name == field and of in ("", node.get("id"))

        self._faults.append(_Fault(match, times, lambda request: self._answer(request, withheld)))

    def rate_limit(self, retry_after: int = 0, *, match: Match = "", times: int | None = 1) -> None:
        """A client waits out `retry_after` by the real clock, not the story's."""

        def play(request: Request) -> Reply:
            said, headers = {"message": "API rate limit exceeded"}, (("Retry-After", str(retry_after)),)
            if request.path in GRAPHQL_PATHS:
                return Reply(200, {"errors": [{"type": "RATE_LIMITED", **said}]}, headers)
            return Reply(403, said, headers)

        self._faults.append(_Fault(match, times, play))

    def heal(self) -> None:
        self._faults = []

    def serve(self, request: Request) -> Reply | None:
        """None hangs up."""
        time.sleep(self.latency)
        if self._stopped:
            return None
        with self.lock:
            self.requests.append(request)
            fault = next((fault for fault in self._faults if fault.strikes(request)), None)
            reply = fault.play(request) if fault else self._answer(request)
            request.status = reply.status if reply else 0
            return reply

    def _answer(self, request: Request, withheld: Callable[[Json, str], bool] = lambda *_: False) -> Reply:
        credential = request.headers.get("authorization", "").rpartition(" ")[2]
        if isinstance(job := self.nodes.get(request.path.removeprefix("/downloads/")), Check):
            return Reply(400, {"message": "A signed address takes no token"}) if credential else Reply(200, job.log)
        if not (login := {self.token: self.viewer, self.actions_token: ACTIONS}.get(credential)):
            return Reply(401, {"message": "Bad credentials"})
        try:
            for pr in [pr for repo in self.repos.values() for pr in repo.prs]:
                pr.notice_push()
            if request.path in GRAPHQL_PATHS:
                projection = Projection(request.body["query"], request.body.get("variables", {}), withheld)
                return Reply(200, projection.answer(Graph(self, login).root()))
            return rest.answer(self, login, request.method, request.path, request.query, request.body)
        except No as refusal:
            return Reply(refusal.status, {"message": str(refusal)})
        except Exception as bug:
            self._bugs.append(bug)
            return Reply(500, {"message": repr(bug)})


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, github: GitHub) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.github = github


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        # A client may be killed at any moment, also halfway through sending its JSON.
        with suppress(ConnectionError, json.JSONDecodeError):
            super().handle()

    def do_GET(self) -> None:
        url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = json.loads(self.rfile.read(length)) if length else {}
        reply = self.server.github.serve(Request(self.command, url.path, dict(parse_qsl(url.query)), headers, body))
        if not reply:
            self.close_connection = True
            return
        plain = reply.body is None or isinstance(reply.body, str)
        content = (reply.body or "" if plain else json.dumps(reply.body)).encode()
        self.send_response_only(reply.status)
        self.send_header("Content-Type", f"{'text/plain' if plain else 'application/json'}; charset=utf-8")
        for name, value in (*reply.headers, ("Content-Length", str(len(content)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_GET
