"""The tests' GitHub, with a log of its requests and the faults that it can be given."""

import re
import secrets
import time
import uuid
from dataclasses import dataclass

from foundry_gh.demo.standin.rest import HttpError
from foundry_gh.demo.standin.server import DemoGitHub, HttpRequest
from tests.standin.account import Account
from tests.standin.app import BOT, FakeApp
from tests.standin.graph import FakeGraph
from tests.standin.records import ACTIONS, FakeRepo
from tests.standin.rest import ROUTES

BODY_CHARACTERS = 65_536


class NamedRequest(HttpRequest):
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


class FakeGitHub(DemoGitHub):
    repo_class = FakeRepo
    graph_class = FakeGraph
    request_class = NamedRequest
    routes = ROUTES

    def __init__(self, folder, now=time.time):
        super().__init__(folder, now)
        self.actions_token = f"ghs_{secrets.token_hex(18)}"
        self.account = Account(self)
        self.app = FakeApp(self)
        self.installation = None
        """The App's installation that sent the request being served, if one did."""
        self.requests = []
        self.faults = []
        self.unreadable = []
        """Records that come back as a null beside an error."""
        self.not_found = []
        """Records that exist, and that GraphQL cannot find by their id."""
        self.most_nodes = float("inf")
        """How many nodes one query may look up before it exceeds the resource limits."""
        self.times_out = lambda ids: False
        """Whether a query for these node ids takes too long."""
        self.has_issue_links = True
        self.has_sub_issues = True
        self.uploads = {}
        self.downloads = []
        """The path of each request for an upload, and whether it carried a token."""
        self.latency = 0.0
        self.points_left = 5000
        self.before = lambda request: None
        self.after = lambda request: None
        """Called once a request has been carried out, before it is answered."""

    def login_of(self, token):
        if self.app.installation_of(token):
            return BOT
        return ACTIONS if token == self.actions_token else super().login_of(token)

    def upload(self, content, name="", *, private=True, redirect=""):
        """Store an image, or a file if it has a name, and return its address."""
        path = (
            f"/user-attachments/files/{len(self.uploads)}/{name}"
            if name
            else f"/user-attachments/assets/{uuid.uuid4()}"
        )
        self.uploads[path] = content, private, redirect or f"/storage{path}"
        return self.url + path

    def _serve_upload(self, request, authorization):
        self.downloads.append((request.path, bool(authorization)))
        content, private, redirect = self.uploads.get(request.path.removeprefix("/storage"), (None, False, ""))
        if request.path.startswith("/storage") or "jwt" in request.query:
            request.status, request.answer = 200, content
            return {}
        # As for a fine-grained token, a private image is served only from its signed address.
        if content is None or (private and not (authorization and "/files/" in request.path)):
            raise HttpError(404, "Not Found")
        raise HttpError(302, Location=redirect)

    def fail(
        self, pattern: str = "", status: int = 502, times: float = float("inf"), *, carried_out: bool = False
    ) -> None:
        """Fails requests whose name matches. One that is `carried_out` is a write whose reply is lost."""
        self.faults.append(Fault(pattern, status, times, carried_out))

    def serve(self, request, authorization):
        time.sleep(self.latency)
        self.before(request)
        headers = super().serve(request, authorization)
        self.after(request)
        return headers

    def carry_out(self, request, authorization):
        self.requests.append(request)
        fault = next((each for each in self.faults if each.times and re.search(each.pattern, request.name)), None)
        if "/user-attachments/" in request.path and not fault:
            return self._serve_upload(request, authorization)
        if request.path.startswith("/logs/") and self.records[int(request.path.removeprefix("/logs/"))].log is None:
            raise HttpError(404, "BlobNotFound")
        self.installation = self.app.installation_of(authorization.rpartition(" ")[2])
        if not fault and (answer := self.app.answer(request, authorization)) is not None:
            request.status, request.answer = 201 if request.writes else 200, answer
            return {}
        if not fault:
            return super().carry_out(request, authorization)
        if fault.carried_out:
            super().carry_out(request, authorization)
        fault.times -= 1
        raise HttpError(fault.status, "The stand-in was told to fail.")

    def serve_graphql(self, request):
        lists = [value for value in request.body["variables"].values() if isinstance(value, list)]
        if self.times_out([node for ids in lists for node in ids]):
            raise HttpError(502, "We couldn't respond to your request in time.")
        if not self.has_issue_links and "blockedBy" in request.body["query"]:
            request.answer = {"errors": [{"message": "Field 'blockedBy' doesn't exist on type 'Issue'"}]}
            return {}
        if not self.has_sub_issues and "parent {" in request.body["query"]:
            request.answer = {"errors": [{"message": "Field 'parent' doesn't exist on type 'Issue'"}]}
            return {}
        quota = {"remaining": self.points_left, "limit": 5000, "reset": int(self.now()) + 3600}
        return super().serve_graphql(request) | {f"x-ratelimit-{name}": str(value) for name, value in quota.items()}

    def serve_rest(self, request, user):
        if len(request.body.get("body", "")) > BODY_CHARACTERS:
            raise HttpError(422, "Body is too long (maximum is 65536 characters)")
        if self.installation and (answer := self.app.answer_installation(request, self.installation)):
            request.answer = answer
            return {}
        headers = self.account.serve(request)
        return super().serve_rest(request, user) if headers is None else headers
