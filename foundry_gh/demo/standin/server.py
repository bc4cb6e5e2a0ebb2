"""The stand-in's HTTP server."""

import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from foundry_gh.demo.standin import projection
from foundry_gh.demo.standin.graph import DemoGraph
from foundry_gh.demo.standin.projection import Json
from foundry_gh.demo.standin.records import DemoRepo
from foundry_gh.demo.standin.rest import ROUTES, HttpError, RestCall
from foundry_gh.demo.standin.store import OWNER, Store

Headers = dict[str, str]


@dataclass
class HttpRequest:
    """A request, and once it is served its status and answer."""

    method: str
    path: str
    query: dict[str, str]
    body: Json
    status: int = 0
    answer: Any = None


class DemoGitHub(Store):
    repo_class = DemoRepo
    graph_class = DemoGraph
    request_class = HttpRequest
    routes = ROUTES

    def __init__(self, folder: Path, now: Callable[[], float] = time.time) -> None:
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"github": self}))
        self._server.socket.listen(128)
        super().__init__(folder, now, f"http://127.0.0.1:{self._server.server_port}")
        self.token = f"ghp_{secrets.token_hex(18)}"
        self.repos: list[DemoRepo] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add_repo(self, name: str, files: Mapping[str, str], default_branch: str = "main") -> DemoRepo:
        repo = self.repo_class(self, name, default_branch)
        self.repos.append(repo)
        repo.commit(files)
        return repo

    def find_repo(self, name: str) -> DemoRepo | None:
        return next((repo for repo in self.repos if repo.is_named(name)), None)

    def login_of(self, token: str) -> str | None:
        return OWNER if token == self.token else None

    def serve(self, request: HttpRequest, authorization: str) -> Headers:
        """Fill in the request's status and answer, and return the response's headers."""
        with self.lock:
            try:
                return self.carry_out(request, authorization)
            except HttpError as error:
                request.status = error.code
                request.answer = {"message": error.message}
                return error.headers

    def carry_out(self, request: HttpRequest, authorization: str) -> Headers:
        request.status = 200
        if request.path.startswith("/logs/") and not authorization:
            request.answer = self.records[int(request.path.removeprefix("/logs/"))].log
            return {}
        user = self.login_of(authorization.rpartition(" ")[2])
        if not user:
            raise HttpError(401, "Bad credentials")
        if request.path.endswith("/graphql"):
            return self.serve_graphql(request)
        return self.serve_rest(request, user)

    def serve_graphql(self, request: HttpRequest) -> Headers:
        root = self.graph_class(self, self.find_repo).root()
        request.answer = projection.answer(root, request.body["query"], request.body["variables"])
        return {}

    def serve_rest(self, request: HttpRequest, user: str) -> Headers:
        address = re.fullmatch(r"(?:/api/v3)?/repos/(?P<repo>[^/]+/[^/]+)/(?P<path>.*)", request.path)
        if not address or not (repo := self.find_repo(address["repo"])):
            raise HttpError(404, "Not Found")
        for route in self.routes:
            if route.method == request.method and (found := route.pattern.fullmatch(address["path"])):
                call = RestCall(repo, user, request.query, request.body)
                request.answer = route.handler(call, *map(unquote, found.groups()))
                request.status = route.status
                return _keep_one_page(request, route.list_key) if isinstance(request.answer, list) else {}
        raise HttpError(404, "Not Found")


def _keep_one_page(request: HttpRequest, list_key: str) -> Headers:
    items = request.answer
    size = min(int(request.query.get("per_page", 30)), 100)
    number = int(request.query.get("page", 1))
    page = items[(number - 1) * size : number * size]
    request.answer = {list_key: page, "total_count": len(items)} if list_key else page
    return {"Link": f'<{request.path}?page={number + 1}>; rel="next"'} if number * size < len(items) else {}


class _Handler(BaseHTTPRequestHandler):
    github: DemoGitHub
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url, length = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            raise ConnectionError("The sender died in mid-request.")
        body = json.loads(sent or "{}") or {}
        request = self.github.request_class(self.command, url.path, dict(parse_qsl(url.query)), body)
        headers = self.github.serve(request, self.headers.get("Authorization", ""))
        answer = request.answer if isinstance(request.answer, str | bytes) else json.dumps(request.answer)
        data = answer.encode() if isinstance(answer, str) else answer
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
