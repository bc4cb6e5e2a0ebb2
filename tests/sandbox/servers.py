"""A web server on loopback that notes who called, and can act as the user's own proxy."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from foundry_gh.sandbox import network


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_port
        self.connections = 0
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def process_request(self, *arguments):
        self.connections += 1
        super().process_request(*arguments)

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        """It is the tunnel's other end too."""
        self.server.requests.append((self.requestline, self.headers))
        self.send_response(200)
        self.end_headers()

    def do_GET(self, body=b"hello"):
        self.server.requests.append((self.requestline, self.headers))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        total = 0
        while size := int(self.rfile.readline(), 16):
            total += len(self.rfile.read(size + 2)) - 2
        self.rfile.readline()
        self.do_GET(str(total).encode())


def resolve_to_loopback(monkeypatch, *, public):
    """Makes every name lead to loopback, which may pass for the internet. Returns the names that are looked up."""
    asked = []
    monkeypatch.setattr(network, "resolve", lambda host: asked.append(host.name) or ("127.0.0.1",))
    monkeypatch.setattr(network, "is_public", lambda *_: public)
    return asked
