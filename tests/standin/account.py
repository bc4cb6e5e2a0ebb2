"""The calls that only setting up makes: the token's owner, labels and runners."""

import secrets
from typing import Any

from foundry_gh.demo.standin.projection import Json
from foundry_gh.demo.standin.rest import HttpError
from foundry_gh.demo.standin.store import OWNER


class Account:
    def __init__(self, github) -> None:
        self._github = github
        self.scopes: str | None = "repo, workflow"
        """None for a fine-grained token."""
        self.labels: list[tuple[str, str]] = []
        """Each is a repo's name and a label's."""
        self.runner_downloads: list[Json] = []
        self.runner_token = secrets.token_hex(14).upper()

    def serve(self, request) -> dict[str, str] | None:
        """Serve the request and return the headers, or None if the request is not one of these."""
        if (answer := self._answer(request)) is None:
            return None
        request.status, request.answer = 201 if request.writes else 200, answer
        return {} if self.scopes is None else {"X-OAuth-Scopes": self.scopes}

    def _answer(self, request) -> Any:
        match request.method, *request.path.removeprefix("/api/v3").split("/")[1:]:
            case "GET", "user":
                return {"login": OWNER}
            case "GET", "user", "repos":
                return [
                    {"full_name": repo.name, "archived": False, "permissions": {"push": repo.can_write(OWNER)}}
                    for repo in self._github.repos
                ]
            case "GET", "orgs", name if any(repo.name.startswith(f"{name}/") for repo in self._github.repos):
                return {"login": name, "html_url": f"{self._github.url}/{name}"}
            case "GET", "repos", owner, name, "labels", label if (f"{owner}/{name}", label) in self.labels:
                return {"name": label}
            case "POST", "repos", owner, name, "labels":
                if (new := (f"{owner}/{name}", request.body["name"])) in self.labels:
                    raise HttpError(422, "Validation Failed")
                self.labels.append(new)
                return request.body
            case "GET", *_, "actions", "runners", "downloads":
                return self.runner_downloads
            case "POST", *_, "actions", "runners", "registration-token":
                return {"token": self.runner_token, "expires_at": "2099-01-01T00:00:00Z"}
        return None
