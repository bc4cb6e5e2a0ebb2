"""The stand-in's HTTP server, with a log of its requests and the faults that it can be given."""

import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from foundry_gh.demo.standin import graph, projection
from foundry_gh.demo.standin.account import Account
from foundry_gh.demo.standin.projection import Json
from foundry_gh.demo.standin.records import ACTIONS, OWNER
from foundry_gh.demo.standin.repo import Repo
from foundry_gh.demo.standin.rest import ROUTES, Call, Status

BODY_CHARACTERS = 65_536


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    body: Json
    status: int = 0
    answer: Any = None

    @property
    def name(self) -> str:
        """Such as `query Fingerprints`, or `POST /repos/acme/shop/pulls`."""
        return (
            re.split(r"\s*[({]", self.body["query"])[0]
            if self.path.endswith("/graphql")
            else f"{self.method} {self.path}"
        )

    @property
    def writes(self) -> bool:
        return not self.name.startswith(("query", "GET"))


@dataclass
class Fault:
    pattern: str
    status: int
    times: float
    carried_out: bool


class GitHub:
    def __init__(self, folder: Path, now: Callable[[], float] = time.time) -> None:
        self.folder, self.now = folder, now
        self.token, self.actions_token = (f"{kind}_{secrets.token_hex(18)}" for kind in ("ghp", "ghs"))
        self.account = Account(self)
        self.repos: list[Repo] = []
        self.records: dict[int, Any] = {}
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.unreadable: list[object] = []
        """Records that come back as a null beside an error."""
        self.latency = 0.0
        self.points_left = 5000
        self.before: Callable[[Request], object] = lambda request: None
        self.after: Callable[[Request], object] = lambda request: None
        """Called once a request has been carried out, before it is answered."""
        self.lock = threading.RLock()
        self._ids = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"github": self}))
        self._server.socket.listen(128)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def register(self, record: object) -> int:
        self.records[number := next(self._ids)] = record
        return number

    def add_repo(self, name: str, files: Mapping[str, str], default_branch: str = "main") -> Repo:
        self.repos.append(repo := Repo(self, name, default_branch))
        repo.commit(files)
        return repo

    def find_repo(self, name: str) -> Repo | None:
        return next((r for r in self.repos if name.lower() in map(str.lower, [r.name, *r.former_names])), None)

    def fail(
        self, pattern: str = "", status: int = 502, times: float = float("inf"), *, carried_out: bool = False
    ) -> None:
        """Fails requests whose name matches. One that is `carried_out` is a write whose reply is lost."""
        self.faults.append(Fault(pattern, status, times, carried_out))

    def serve(self, request: Request, authorization: str) -> dict[str, str]:
        """Fills in the request's status and answer, and gives the headers."""
        time.sleep(self.latency)
        self.before(request)
        with self.lock:
            self.requests.append(request)
            fault = next((f for f in self.faults if f.times and re.search(f.pattern, request.name)), None)
            try:
                headers = {} if fault and not fault.carried_out else self._carry_out(request, authorization)
                if fault:
                    fault.times -= 1
                    raise Status(fault.status, "The stand-in was told to fail.")
            except Status as status:
                request.status, request.answer, headers = status.code, {"message": status.message}, status.headers
        self.after(request)
        return headers

    def _carry_out(self, request: Request, authorization: str) -> dict[str, str]:
        request.status = 200
        if request.path.startswith("/logs/") and not authorization:
            request.answer = self.records[int(request.path.removeprefix("/logs/"))].log
            return {}
        if not (user := {self.token: OWNER, self.actions_token: ACTIONS}.get(authorization.rpartition(" ")[2])):
            raise Status(401, "Bad credentials")
        if len(request.body.get("body", "")) > BODY_CHARACTERS:
            raise Status(422, "Body is too long (maximum is 65536 characters)")
        if request.path.endswith("/graphql"):
            request.answer = projection.answer(graph.root(self), request.body["query"], request.body["variables"])
            quota = {"remaining": self.points_left, "limit": 5000, "reset": int(self.now()) + 3600}
            return {f"x-ratelimit-{name}": str(value) for name, value in quota.items()}
        if (headers := self.account.serve(request)) is not None:
            return headers
        place = re.fullmatch(r"(?:/api/v3)?/repos/([^/]+/[^/]+)/(.*)", request.path)
        for method, pattern, status, key, function in ROUTES if place else ():
            if place and method == request.method and (found := pattern.fullmatch(place[2])):
                if not (repo := self.find_repo(place[1])):
                    break
                answer = function(Call(repo, user, request.query, request.body), *map(unquote, found.groups()))
                request.status, request.answer = status, answer
                return _paged(request, key) if isinstance(answer, list) else {}
        raise Status(404, "Not Found")


def _paged(request: Request, key: str) -> dict[str, str]:
    items, size = request.answer, min(int(request.query.get("per_page", 30)), 100)
    end = int(request.query.get("page", 1)) * size
    request.answer = {key: items[end - size : end], "total_count": len(items)} if key else items[end - size : end]
    return {"Link": f'<{request.path}?page={end // size + 1}>; rel="next"'} if end < len(items) else {}


class _Handler(BaseHTTPRequestHandler):
    github: GitHub
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url, length = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            raise ConnectionError("The sender died in mid-request.")
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), json.loads(sent or "{}") or {})
        headers = self.github.serve(request, self.headers.get("Authorization", ""))
        data = (request.answer if isinstance(request.answer, str) else json.dumps(request.answer)).encode()
        self.send_response(request.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_GET

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *_: Any) -> None:
        pass
