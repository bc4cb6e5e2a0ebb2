"""A GitHub App: the manifest flow, signed JWTs, and installation tokens that expire and see only their own repos."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from urllib.parse import unquote

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from foundry_gh.demo.standin.rest import HttpError

APP_ID, USER_ID, SLUG = 4242, 9001, "shop-foundry"
BOT = f"{SLUG}[bot]"
FORBIDDEN = "Resource not accessible by integration"
# The permission that GitHub's documentation gives for each path under a repo. A write needs it as `write`.
NEEDS = {
    r"actions/(organization-)?secrets": "secrets",
    r"actions/runners": "administration",
    r"actions/": "actions",
    r"pulls/\d+/merge": "contents",
    r"pulls": "pull_requests",
    r"issues|labels": "issues",
    r"check-runs": "checks",
    r"commits/\w+/status|statuses": "statuses",
    r"collaborators|rules": "metadata",
}


@cache
def private_key(name="the App's"):
    return rsa.generate_private_key(65537, 2048)


def pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


@dataclass
class Installation:
    id: int
    repos: list
    suspended: bool = False


class FakeApp:
    def __init__(self, github):
        self._github = github
        self.permissions = {}
        self.installations = []
        self.tokens = {}
        """Each token's installation, and when it expires."""
        self.token_life = 3600
        self._codes = []

    def register(self, manifest):
        """What pressing "Create GitHub App" does. Returns the code that the browser is sent back with."""
        assert manifest["url"] and len(manifest["name"]) <= 34
        self.permissions = manifest["default_permissions"]
        self._codes.append(secrets.token_hex(20))
        return self._codes[-1]

    def install(self, *repos):
        self.installations.append(Installation(len(self.installations) + 1, list(repos)))
        return self.installations[-1]

    def installation_of(self, token):
        installation, expires = self.tokens.get(token, (None, 0))
        return installation if self._github.now() < expires and not installation.suspended else None

    def answer(self, request, authorization):
        """Answer a call that takes no installation's token. Returns None for any other."""
        match request.method, *request.path.removeprefix("/api/v3").split("/")[1:]:
            case "POST", "app-manifests", code, "conversions":
                if authorization or code not in self._codes:
                    raise HttpError(401 if authorization else 404, "Not Found")
                self._codes.remove(code)
                return {"id": APP_ID, "slug": SLUG, "pem": pem(private_key())}
            case (_, "app", *_) | ("GET", "repos", _, _, "installation") as call:
                self._verify(authorization)
                return self._answer_the_app(call)
        return None

    def _verify(self, authorization):
        scheme, _, token = authorization.partition(" ")
        try:
            claims = jwt.decode(token, private_key().public_key(), ["RS256"], {"require": ["iat", "exp", "iss"]})
        except jwt.PyJWTError:
            raise HttpError(401, "A JSON web token could not be decoded") from None
        if scheme != "Bearer" or claims["iss"] != str(APP_ID) or claims["exp"] > self._github.now() + 600:
            raise HttpError(401, "Bad credentials")

    def _answer_the_app(self, call):
        match call:
            case "GET", "app":
                return {"id": APP_ID, "slug": SLUG}
            case "GET", "app", "installations":
                return list(map(self._json, self.installations))
            case "POST", "app", "installations", number, "access_tokens":
                if (installation := self.installations[int(number) - 1]).suspended:
                    raise HttpError(403, "This installation has been suspended")
                token, expires = f"ghs_{secrets.token_hex(18)}", int(self._github.now() + self.token_life)
                self.tokens[token] = installation, expires
                return {"token": token, "expires_at": datetime.fromtimestamp(expires, UTC).strftime("%FT%TZ")}
            case "GET", "repos", owner, name, "installation":
                for installation in self.installations:
                    if self._github.find_repo(f"{owner}/{name}") in installation.repos:
                        return self._json(installation)
        raise HttpError(404, "Not Found")

    def _json(self, installation):
        return {
            "id": installation.id,
            "app_slug": SLUG,
            "account": {"login": installation.repos[0].name.partition("/")[0]},
            "html_url": f"{self._github.url}/settings/installations/{installation.id}",
            "permissions": self.permissions,
            "suspended_at": "2026-01-01T00:00:00Z" if installation.suspended else None,
        }

    def answer_installation(self, request, installation):
        """Refuse what an installation may not do, and answer what only it asks. Returns None for the rest."""
        match request.path.removeprefix("/api/v3").split("/")[1:]:
            case "users", login if unquote(login) == BOT:
                return {"id": USER_ID, "login": BOT}
            case "installation", "repositories":
                return {"repositories": [{"full_name": repo.name, "archived": False} for repo in installation.repos]}
            case "repos", owner, name, *rest:
                if self._github.find_repo(f"{owner}/{name}") not in installation.repos:
                    raise HttpError(404, "Not Found")
                needed = next(name for pattern, name in NEEDS.items() if re.match(pattern, "/".join(rest)))
                if self.permissions.get(needed) in ("write", "write" if request.writes else "read"):
                    return None
        raise HttpError(403, FORBIDDEN)
