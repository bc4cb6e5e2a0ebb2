"""The relay between an agent and its model. The agent holds a placeholder, and the credential is added out here."""

import json
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode, urlsplit

import h11
from msgspec import Struct

from foundry_gh.agents.sign_in import SignIn
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import redact

if TYPE_CHECKING:
    import httpx

_REQUEST_BYTES = 64 * 1024**2
_CALLS_AT_ONCE = 32
_CHUNK_BYTES = 64 * 1024
_OF_ONE_CONNECTION = {"connection", "content-length", "expect", "keep-alive", "te", "transfer-encoding", "upgrade"}
_CREDENTIALS = {"authorization", "proxy-authorization", "api-key", "x-api-key", "x-goog-api-key", "cookie"}
_NOT_SENT_ON = {*_OF_ONE_CONNECTION, *_CREDENTIALS, "host", "accept-encoding"}
_NOT_SENT_BACK = {*_OF_ONE_CONNECTION, "content-encoding", "set-cookie"}


class Upstream(Struct, frozen=True, kw_only=True):
    """Where an agent's model calls go, and what signs them."""

    url: str
    calls: str
    """A pattern for the method and path of a model call. Nothing else is sent on, since a token opens far more."""
    headers: Mapping[str, str] = {}
    query: Mapping[str, str] = {}
    sign_in: SignIn | None = None


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Relay:
    def __init__(self, settings: Settings) -> None:
        self.url = ""
        self.placeholder = f"foundry-placeholder-{secrets.token_hex(16)}"
        """What the agent takes for its credential. It is the relay's password, and is worth nothing elsewhere."""
        self.upstream: Upstream | None = None
        self._settings = settings
        self._signed_out = False
        self._calls = threading.Semaphore(_CALLS_AT_ONCE)
        self._client: httpx.Client | None = None
        self._client_lock = threading.Lock()
        self._cleanup = ExitStack()

    @contextmanager
    def serving(
        self, listening: Callable[[Callable[[socket.socket], None]], AbstractContextManager[int]]
    ) -> Iterator[None]:
        """Serve during the block, on the port that `listening` gives."""
        with self._cleanup, listening(self._serve) as port:
            self.url = f"http://127.0.0.1:{port}"
            yield

    def _serve(self, connection: socket.socket) -> None:
        agent = _Agent(connection)
        with suppress(h11.ProtocolError), self._calls:
            request = agent.read_head()
            try:
                self._relay(agent, request, agent.read_body())
            except _Refusal as refusal:
                error = {"type": "error", "error": {"code": refusal.status, "message": str(refusal)}}
                agent.answer(refusal.status, [(b"content-type", b"application/json")], [json.dumps(error).encode()])

    def _relay(self, agent: "_Agent", request: h11.Request, body: bytes) -> None:
        import httpx  # Slow, and most commands that import this module start no agent.

        upstream = self._admit(request)
        token = self._access_token(upstream)
        response = self._send(upstream, request, body, token)
        if response.status_code == 401 and upstream.sign_in:
            # The user's own program may have renewed the token in this very moment.
            response.close()
            token = self._access_token(upstream, refused=token)
            response = self._send(upstream, request, body, token)
        # An answer that breaks off is left unfinished, so that the agent sees it and tries again.
        with closing(response), suppress(httpx.HTTPError):
            headers = [(name, value) for name, value in response.headers.raw if _lower(name) not in _NOT_SENT_BACK]
            chunks: Iterable[bytes] = response.iter_bytes()
            if response.is_error:
                # Some servers quote the key that they refuse.
                signed = [token, *upstream.headers.values(), *upstream.query.values()]
                keys = [key.removeprefix("Bearer ") for key in signed if len(key) >= 8]
                chunks = [redact(response.read().decode(errors="replace"), keys).encode()]
            agent.answer(response.status_code, headers, chunks)

    def _admit(self, request: h11.Request) -> Upstream:
        given = (value.removeprefix(b"Bearer ") for name, value in request.headers if _lower(name) in _CREDENTIALS)
        if not (self.upstream and any(secrets.compare_digest(each, self.placeholder.encode()) for each in given)):
            raise _Refusal(401, "Foundry's relay serves only the agent that it was started for.")
        path = request.target.decode().partition("?")[0]
        if not re.fullmatch(self.upstream.calls, f"{request.method.decode()} {path}"):
            raise _Refusal(404, f"Foundry's relay passes on model calls only, and {path} is not one.")
        return self.upstream

    def _access_token(self, upstream: Upstream, refused: str = "") -> str:
        if not upstream.sign_in:
            return ""
        if not self._signed_out and (token := upstream.sign_in.access_token(self._settings, refused=refused)):
            return token
        self._signed_out = True  # Each of the agent's retries would start the renewal again.
        raise _Refusal(401, "The sign-in was refused or has expired, and could not be renewed. Please sign in again.")

    def _send(self, upstream: Upstream, request: h11.Request, body: bytes, token: str) -> "httpx.Response":
        import httpx

        from foundry_gh.agents.upstream_client import client_for

        path, _, query = request.target.decode().partition("?")
        asked = {name: value for name, value in parse_qsl(query) if name not in ("key", "access_token")}
        query = urlencode({**asked, **upstream.query})
        url = upstream.url.rstrip("/") + path + (f"?{query}" if query else "")
        headers = httpx.Headers([(name, value) for name, value in request.headers if _lower(name) not in _NOT_SENT_ON])
        signature = {**upstream.headers, **({"authorization": f"Bearer {token}"} if token else {})}
        try:
            headers.update({name: value.strip() for name, value in signature.items()})
            with self._client_lock:
                self._client = self._client or self._cleanup.enter_context(client_for(url, self._settings.environ))
            call = httpx.Request(request.method.decode(), url, headers=headers, content=body)
            return self._client.send(call, stream=True)
        except (httpx.LocalProtocolError, UnicodeError):  # The message would quote the key.
            raise _Refusal(401, "The key holds a line break or an unusual character. Paste it again.") from None
        # A RuntimeError says that the client is closed: the turn ended while this call waited for a token.
        except (httpx.HTTPError, httpx.InvalidURL, OSError, RuntimeError) as error:
            raise _Refusal(502, f"Foundry could not reach {urlsplit(url).hostname}: {error}") from None


class _Agent:
    """The agent's end of one connection, which carries one request."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._http = h11.Connection(h11.SERVER)

    def read_head(self) -> h11.Request:
        if isinstance(event := self._next_event(), h11.Request):
            return event
        raise ConnectionError

    def read_body(self) -> bytes:
        body = bytearray()
        while isinstance(event := self._next_event(), h11.Data):
            body += event.data
            if len(body) > _REQUEST_BYTES:
                raise _Refusal(413, f"The request exceeds the maximum of {_REQUEST_BYTES // 1024**2} MB.")
        return bytes(body)

    def answer(self, status: int, headers: list[tuple[bytes, bytes]], chunks: Iterable[bytes]) -> None:
        self._write(h11.Response(status_code=status, headers=[*headers, (b"connection", b"close")]))
        for chunk in chunks:
            self._write(h11.Data(chunk))
        self._write(h11.EndOfMessage())

    def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(self._socket.recv(_CHUNK_BYTES))
        return event

    def _write(self, event: h11.Event) -> None:
        self._socket.sendall(self._http.send(event) or b"")


def _lower(name: bytes) -> str:
    return name.decode().lower()
