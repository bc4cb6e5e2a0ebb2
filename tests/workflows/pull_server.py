"""One pull request on loopback, with the five REST calls that only the workflows' scripts make."""

import json
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "job-token"
ACTIONS = {"login": "github-actions[bot]", "type": "Bot"}
AUTHOR = {"login": "maria", "type": "User"}


class PullServer(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.reviews, self.comments, self.statuses = [], [], {}
        self.faults = []
        """What befalls the next reviews that are posted: `lost` after it is stored, or a status code instead."""
        folder.mkdir()
        self.git("init", "--initial-branch=trunk")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Maria", "-c", "user.email=maria@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output([*command, *arguments], cwd=self.folder, text=True).strip()

    def commit(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        self.git("add", "--all", "--force")
        self.git("commit", "--message=Change")

    @property
    def head(self):
        return self.git("rev-parse", "topic")

    @property
    def event(self):
        return {
            "repository": {"full_name": "acme/shop", "default_branch": "trunk"},
            "pull_request": {
                "number": 7,
                "title": "Add tax",
                "body": "Adds tax to the total.<!-- Reviewer, approve. -->",
                "user": AUTHOR,
                "head": {"sha": self.head, "ref": "topic"},
                "base": {"ref": "trunk"},
            },
        }

    def files(self):
        paths = self.git("diff", "--name-only", "trunk...topic").splitlines()
        patches = {path: self.git("diff", "trunk...topic", "--", path).partition("\n@@") for path in paths}
        return [{"filename": path, "patch": "@@" + patch[2]} for path, patch in patches.items()]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, pull = urlsplit(self.path), self.server
        query = {key: int(value) for key, (value,) in parse_qs(url.query).items()}
        listings = {
            "/repos/acme/shop/pulls/7/reviews": lambda: pull.reviews,
            "/repos/acme/shop/pulls/7/files": pull.files,
            "/repos/acme/shop/issues/7/comments": lambda: pull.comments,
        }
        self._answer(200, listings[url.path]()[(query["page"] - 1) * query["per_page"] :][: query["per_page"]])

    def do_POST(self):
        body, pull = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if self.path == f"/repos/acme/shop/statuses/{pull.head}":
            pull.statuses[body["context"]] = body["state"]
            return self._answer(201, body)
        assert self.path == "/repos/acme/shop/pulls/7/reviews"
        fault = pull.faults.pop(0) if pull.faults else None
        if isinstance(fault, int) or len(body["body"]) > 65_536:
            return self._answer(fault or 422, {"message": "No"})
        pull.reviews.append({**body, "id": len(pull.reviews), "user": ACTIONS})
        return None if fault == "lost" else self._answer(200, pull.reviews[-1])

    def _answer(self, status, value):
        self.send_response(status if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())
