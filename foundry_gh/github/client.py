"""One request to GitHub: sent once, never slept on, and any failure turned into one of Foundry's errors."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.snapshot import Comment, Edit
from foundry_gh.core.text import one_line, redact

from .pace import Pace

if TYPE_CHECKING:
    from github.Auth import Auth
    from github.Requester import Requester

Json = dict[str, Any]

API_VERSION = "2022-11-28"
TIMEOUT = 20
PAGE = 100
PARENT_FIELD = "  parent { url }\n"
BAD_TOKEN = "GitHub does not accept the token. Set GH_TOKEN to a valid one, or run `gh auth login`."


class BadToken(FoundryError):
    """GitHub does not accept the credentials, so it carried nothing out."""


class Outage(Unreachable):
    """GitHub as a whole is failing, so the next request will probably fare no better."""


class TooSlow(Outage):
    """A query took longer than GitHub's ten seconds. A smaller one may pass."""


class TooLarge(Unreachable):
    """A query exceeded GitHub's resource limits, as it will each time. A smaller one may pass."""


class UnknownField(Unreachable):
    """A query names a field that this server, an older Enterprise Server, does not have."""


class Rejected(Refused):
    """GitHub answered with a 4xx status that is neither a bad token nor a rate limit."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Quota(NamedTuple):
    """GraphQL's points for this hour, which all of a user's tokens share."""

    remaining: int
    limit: int
    reset: int


class Client:
    is_app = False

    def __init__(self, api_url: str, token: str, pace: Pace | None = None) -> None:
        self.api_url = api_url.rstrip("/")
        self.permissions: dict[tuple[str, str], tuple[bool, float]] = {}
        """The cache of `people.People`: whether a login can write to a repo, and when that was learnt."""
        self.writers: dict[str, tuple[frozenset[str] | None, float]] = {}
        """Also of `people.People`: all who can write to a repo, or None if GitHub does not list them."""
        self.known_comments: dict[str, tuple[Comment, ...]] = {}
        """The comments of each issue and PR when it was last read, which spare paging through a crowd's again."""
        self.labellings: dict[str, Edit] = {}
        """The labelling of each issue that has been acted on. Its author's access need not be asked again."""
        self.settled_runs: dict[int, frozenset[int]] = {}
        """The jobs that counted in each workflow run when it was last read, which need not be asked again."""
        self.bases: dict[str, tuple[str, str]] = {}
        """The repo and branch that each PR is thought to be meant for, so that PRs can share one read of it."""
        self.quota: Quota | None = None
        self.token_expires: float | None = None
        """When the token expires, if GitHub has said."""
        self.has_issue_links = True
        """Whether the server has "blocked by" links. It is taken to, until it says otherwise."""
        self.counts_issue_links = True
        """The count came later than the links, and a server that lacks it must still have its links read."""
        self._token = token
        self._bad_token = BAD_TOKEN
        self._has_sub_issues = True
        self._pace = pace
        self._idle_requesters: SimpleQueue[Requester] = SimpleQueue()
        self._rate_limited = {"REST": (0.0, 0.0), "GraphQL": (0.0, 0.0)}
        """From when until when. A wait that has yet to begin is over: the clock was set back."""

    def installation_of(self, subject: str) -> str:
        """Name the App's installation for a repo's name or a node id. One request can serve only one installation."""
        return ""

    def why_not_installed(self, repo_name: str) -> FoundryError | None:
        return None

    def rest(self, method: str, path: str, body: Json | None = None, **parameters: str | int) -> Any:
        with nullcontext() if method == "GET" else self._paced():
            return self._send("REST", method, path, parameters, body)[1]

    def pages(self, path: str, key: str = "", **parameters: str) -> Iterator[Json]:
        """Yield every item of a REST listing. `key` names the list where GitHub wraps it in an object."""
        for page in count(1):
            headers, answer = self._send("REST", "GET", path, {**parameters, "per_page": PAGE, "page": page})
            yield from answer[key] if key else answer
            if 'rel="next"' not in headers.get("link", ""):
                return

    def get_with_headers(self, path: str) -> tuple[Json, Any]:
        """Return the headers and the answer. A download's redirect is not followed."""
        return self._send("REST", "GET", path, {})

    def graphql(self, document: str, variables: Json) -> tuple[Json, list[Json]]:
        """Send a GraphQL document, and return its data and errors. An answer may hold both."""
        if not self._has_sub_issues:
            document = document.replace(PARENT_FIELD, "")
        with self._paced() if document.startswith("mutation") else nullcontext():
            headers, answer = self._send("GraphQL", "POST", "", {}, {"query": document, "variables": variables})
        errors = answer.get("errors") or []
        if all(f"x-ratelimit-{name}" in headers for name in Quota._fields):
            self.quota = Quota(*(int(headers[f"x-ratelimit-{name}"]) for name in Quota._fields))
        if any(error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") for error in errors):
            raise self._start_rate_limit("GraphQL", headers)
        if any(error.get("type") == "RESOURCE_LIMITS_EXCEEDED" for error in errors):
            raise TooLarge(f"GitHub's answer was incomplete ({explain(answer)}). Try again later.")
        if PARENT_FIELD in document and any("'parent' doesn't exist" in error.get("message", "") for error in errors):
            self._has_sub_issues = False  # An older Enterprise Server.
            return self.graphql(document, variables)
        if any("doesn't exist on type" in error.get("message", "") for error in errors):
            raise UnknownField(f"This GitHub is older than Foundry needs ({explain(answer)}). Have it upgraded.")
        if not answer.get("data"):
            raise TooSlow(f"GitHub gave no data ({explain(answer)}). Try again later.")
        return answer["data"], errors

    def _send(self, api: str, method: str, path: str, parameters: Json, body: Json | None = None) -> tuple[Json, Any]:
        # Asking again while limited risks a ban.
        began, until = self._rate_limited[api]
        if began <= time.time() < until:
            raise self._rate_limit_error(api)
        status, headers, text = self._request(method, path, parameters, body)
        # A write to a renamed repo gets a 307, which PyGithub neither follows nor raises.
        if status in (307, 308) and "location" in headers:
            status, headers, text = self._request(method, headers["location"], {}, body)
        self.token_expires = _expiry(headers) or self.token_expires
        try:
            answer = json.loads(text or "{}")
        except ValueError:
            answer = None
        downloads = status == 302 and method == "GET" and "location" in headers
        if downloads or (status < 300 and answer is not None):
            return headers, answer
        raise self._error_for(api, f"{method} {path or '/graphql'}", status, headers, answer)

    def _error_for(self, api: str, request: str, status: int, headers: Json, answer: Any) -> FoundryError:
        message = redact(explain(answer), [self._token])
        if status == 429 or (status == 403 and _is_rate_limit(headers, message)):
            return self._start_rate_limit(api, headers)
        if status == 401:
            return BadToken(self._bad_token)
        if 400 <= status < 500:
            needs = headers.get("x-accepted-github-permissions") if "not accessible" in message else None
            holder = "App" if "by integration" in message else "token"
            advice = f" Give the {holder} this permission: {needs}." if needs else ""
            return Rejected(f"GitHub refused {request} ({status}): {message}.{advice}", status)
        failure = TooSlow if status in (502, 504) else Outage
        return failure(f"GitHub gave no usable answer (HTTP {status} from {self.api_url}). Try again later.")

    def _request(self, method: str, path: str, parameters: Json, body: Json | None) -> tuple[int, Json, str]:
        from requests import ReadTimeout

        # A requester keeps its pending request on a shared object, so no two threads may hold the same one.
        try:
            requester = self._idle_requesters.get_nowait()
        except Empty:
            requester = self._connect()
        try:
            return requester.requestJson(method, path or requester.graphql_url, parameters, input=body)
        except (OSError, RuntimeError) as error:
            # Only the kind of error is shown: its text can quote the request's headers.
            raise (TooSlow if isinstance(error, ReadTimeout) else Outage)(
                f"Cannot reach GitHub at {self.api_url} ({type(error).__name__}). Check the network and GITHUB_API_URL."
            ) from None
        finally:
            self._idle_requesters.put(requester)

    def _auth(self) -> "Auth | None":
        from github.Auth import Token

        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise BadToken(self._bad_token)
        return Token(self._token)

    def _connect(self) -> "Requester":
        from github import Github

        # By default PyGithub repeats a POST after a 5xx, sleeps out rate limits, and paces GraphQL reads as writes.
        return Github(
            auth=self._auth(),
            base_url=self.api_url,
            user_agent="foundry",
            timeout=TIMEOUT,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version=API_VERSION,
        ).requester

    def _start_rate_limit(self, api: str, headers: Json) -> Unreachable:
        if "retry-after" in headers:
            seconds = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            # The reset is a time on GitHub's clock, which may not be this machine's.
            sent = parsedate_tz(headers.get("date", ""))
            seconds = float(headers["x-ratelimit-reset"]) - (mktime_tz(sent) if sent else time.time())
        else:
            seconds = 60
        self._rate_limited[api] = time.time(), time.time() + seconds
        return self._rate_limit_error(api)

    def _rate_limit_error(self, api: str) -> Unreachable:
        until = time.strftime("%H:%M:%S", time.localtime(self._rate_limited[api][1]))
        return Outage(f"GitHub's {api} rate limit is used up. Try again after {until}.")

    def _paced(self) -> AbstractContextManager[None]:
        return self._pace.write() if self._pace else nullcontext()


def web_url(api_url: str) -> str:
    """Return the address of the site that an API belongs to."""
    return re.sub(r"//api\.(?=github\.com$|.+\.ghe\.com$)", "//", api_url.removesuffix("/api/v3"))


def _expiry(headers: Json) -> float | None:
    """Read the token's expiry, which GitHub writes with either `UTC` or an offset."""
    text = headers.get("github-authentication-token-expiration", "").replace("UTC", "+0000")
    try:
        return datetime.strptime(text, "%Y-%m-%d %H:%M:%S %z").timestamp()
    except ValueError:
        return None


def _is_rate_limit(headers: Json, message: str) -> bool:
    return headers.get("x-ratelimit-remaining") == "0" or "retry-after" in headers or "rate limit" in message.lower()


def explain(answer: Any) -> str:
    """Return GitHub's own words for a failure. Its `errors` hold objects or plain strings."""
    if not isinstance(answer, dict):
        return "no reason given"
    parts = [answer, *(answer.get("errors") or [])]
    words = (part.get("message") or part.get("code") if isinstance(part, dict) else part for part in parts)
    return one_line(": ".join(dict.fromkeys(filter(None, words))), 400).rstrip(".") or "no reason given"
