"""A scripted model on loopback, in the wire formats of Anthropic, OpenAI and Google, with their token refresh."""

import json
import ssl
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.agents import wire_formats
from tests.agents.wire_formats import Fail, Run, Say, Write

__all__ = ["Fail", "Hold", "ModelServer", "Run", "Say", "Write"]

_UNPACK_ZSTD = "process.stdin.pipe(zlib.createZstdDecompress()).pipe(process.stdout)"


@dataclass
class Hold:
    """Keeps the agent waiting until `release` is set, then gives the reply."""

    reply: object
    reached: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)


@dataclass
class Request:
    path: str
    headers: dict
    text: str

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def model(self):
        return self.body.get("model") or self.path.split("/models/")[1].split(":")[0]


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        """Those of the agents' turns, without side requests such as for a title."""
        self.refreshes = []
        self.fresh_tokens = {}
        """The answer to a token refresh. With None the sign-in is stale: its refresh and its old token are refused."""
        self.tls: ssl.SSLContext | None = None
        """With this set, the server is also an HTTPS proxy that answers for every host itself."""
        self._rules = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def on(self, words, *replies, unless=None):
        """Requests that hold `words` get these replies in turn, the last for ever. The newest matching rule wins."""
        self._rules.insert(0, (words, unless, list(replies)))

    def heard(self, words):
        return any(words in request.text for request in self.requests)

    def last(self, words):
        return [request for request in self.requests if words in request.text][-1]

    def server_close(self):
        self._closing.set()
        self.shutdown()
        super().server_close()

    def reply_to(self, request):
        reply = Say("No rule matches.")
        with self._lock:
            self.requests.append(request)
            for words, unless, replies in self._rules:
                if words in request.text and not (unless and unless in request.text):
                    reply = replies.pop(0) if len(replies) > 1 else replies[0]
                    break
        if not isinstance(reply, Hold):
            return reply
        reply.reached.set()
        while not (reply.release.wait(0.05) or self._closing.is_set()):
            pass
        return reply.reply


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):  # Agents hang up when they are cancelled.
            super().handle()

    def do_CONNECT(self):
        if not self.server.tls:
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            _Handler(inner, self.client_address, self.server)

    def do_GET(self):
        self._send(404, {}, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "zstd":  # As Codex sends it on a subscription.
            body = subprocess.check_output(["node", "-e", _UNPACK_ZSTD], input=body)
        text = body.decode(errors="replace")
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, text)
        path = self.path.split("?")[0]
        if self.server.fresh_tokens is None and ("old-refresh" in text or "old-access" in str(request.headers)):
            return self._send(400 if "old-refresh" in text else 401, {}, {"error": "invalid_grant"})
        if path.endswith("/token") and "refresh_token" in text:
            self.server.refreshes.append(request)
            time.sleep(0.3)  # Long enough for a second agent to try the same token.
            return self._send(200, {}, self.server.fresh_tokens)
        if path.endswith("/tokeninfo"):
            return self._send(200, {}, {"scope": "email", "expires_in": 28800})
        if path.endswith(":loadCodeAssist"):
            return self._send(200, {}, {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "shop"})
        vendor = wire_formats.BY_PATH.get(path.replace(":", "/").rsplit("/")[-1])
        if not vendor:
            return self._send(404, {}, {})
        reply = Say("Aside.") if vendor.is_aside(request.body) else self.server.reply_to(request)
        return self._send(*vendor.answer(reply, uuid.uuid4().hex, request))

    def _send(self, status, headers, body):
        """A list is a stream of events."""
        if isinstance(body, list):
            frames = (("event: {}\n".format(each["type"]) if "type" in each else "", json.dumps(each)) for each in body)
            kind, content = "text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in frames)
        else:
            kind, content = "application/json", json.dumps(body)
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content.encode())
