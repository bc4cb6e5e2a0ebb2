"""The HTTP of the sandbox's proxy: tunnels for HTTPS, which it cannot read, and plain requests, one to a connection."""

import hmac
import socket
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

import h11
from msgspec import Struct

from foundry_gh.core.network import BlockedHost, Host, explanation
from foundry_gh.core.text import one_line
from foundry_gh.sandbox.ports import CHUNK_BYTES, copy, hang_up, join

USER = "foundry"
_CONNECT_SECONDS = 30
_NOT_PASSED_ON = (b"host", b"connection", b"keep-alive", b"upgrade", b"proxy-connection", b"proxy-authorization")


class ProxyRoute(Struct, frozen=True):
    """The way to an allowed host: the addresses that were checked, or the user's proxy."""

    addresses: tuple[str, ...] = ()
    proxy: SplitResult | None = None


def serve(client: socket.socket, route_to: Callable[[Host, str], ProxyRoute | BlockedHost], password: str) -> None:
    """Answer one client. `route_to` takes a host and `http` or `https`."""
    reader = h11.Connection(h11.SERVER)
    try:
        if not isinstance(request := _next_event(reader, client), h11.Request):
            return None
        scheme, host = _destination(request)
    except (h11.ProtocolError, ValueError):
        return _refuse(client, 400, "This proxy takes CONNECT, and requests for http:// addresses.")
    given = dict(request.headers).get(b"proxy-authorization", b"")
    if password and not hmac.compare_digest(given, _basic(USER, password)):
        return _refuse(client, 407, "Use the password in HTTPS_PROXY.")
    try:
        if isinstance(route := route_to(host, scheme), BlockedHost):
            return _refuse(client, 403, explanation([route]))
        server = _connect(route, host, tunnel=scheme == "https")
    except (OSError, ValueError, h11.ProtocolError) as error:
        return _refuse(client, 502, f"{host} is allowed, but cannot be reached: {error}")
    with server:
        if scheme == "http":
            return _forward(reader, request, host, route, client, server)
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        server.sendall(reader.trailing_data[0])
        return join(client, server)


def _destination(request: h11.Request) -> tuple[str, Host]:
    target = request.target.decode()
    scheme, usual_port = ("https", 443) if request.method == b"CONNECT" else ("http", 80)
    host = Host.parse(target)
    if "*" in host.name or (scheme == "http" and urlsplit(target).scheme != "http"):
        raise ValueError(target)
    return scheme, Host(host.name, host.port or usual_port)


def _connect(route: ProxyRoute, host: Host, *, tunnel: bool) -> socket.socket:
    if route.proxy:
        server = socket.create_connection((route.proxy.hostname, route.proxy.port or 80), _CONNECT_SECONDS)
    else:
        server = _first_to_answer(route.addresses, host.port or 0)
    try:
        if route.proxy and tunnel:
            _ask_for_tunnel(server, route.proxy, host)
    except Exception:
        server.close()
        raise
    server.settimeout(None)
    return server


def _first_to_answer(addresses: tuple[str, ...], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):  # A short wait, since a machine's IPv6 often leads nowhere.
            return socket.create_connection((address, port), 3)
    return socket.create_connection((addresses[-1], port), _CONNECT_SECONDS)


def _ask_for_tunnel(server: socket.socket, proxy: SplitResult, host: Host) -> None:
    link = h11.Connection(h11.CLIENT)
    target = f"{Host(host.name)}:{host.port}".encode()
    request = h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *_sign_in(proxy)])
    server.sendall(link.send(request))
    link.send(h11.EndOfMessage())
    # Byte by byte, so that nothing of the tunnel is read with the answer.
    answer = _next_event(link, server, size=1)
    if not (isinstance(answer, h11.Response) and answer.status_code // 100 == 2):
        raise ConnectionError(f"your proxy answered {getattr(answer, 'status_code', 'nothing')}")


def _forward(
    reader: h11.Connection,
    request: h11.Request,
    host: Host,
    route: ProxyRoute,
    client: socket.socket,
    server: socket.socket,
) -> None:
    """Pass on this one request. A second on the same connection could name another host."""
    url = urlsplit(request.target.decode())
    authority = str(Host(host.name)) + (f":{url.port}" if url.port else "")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    # With both lengths, the next server might see the end of the body elsewhere.
    dropped = (*_NOT_PASSED_ON, *([b"content-length"] if b"transfer-encoding" in dict(request.headers) else []))
    headers = [(b"Host", authority.encode()), (b"Connection", b"close"), *_sign_in(route.proxy)]
    headers += [(name, value) for name, value in request.headers.raw_items() if name.lower() not in dropped]
    target = f"http://{authority}{path}" if route.proxy else path
    writer = h11.Connection(h11.CLIENT)
    answer = threading.Thread(target=copy, args=(server, client), daemon=True)
    answer.start()
    with suppress(OSError, h11.ProtocolError):
        server.sendall(writer.send(h11.Request(method=request.method, target=target, headers=headers)))
        while isinstance(event := _next_event(reader, client), h11.Data):
            server.sendall(writer.send(event))
        server.sendall(writer.send(h11.EndOfMessage()))
        while client.recv(CHUNK_BYTES):
            pass
    hang_up(server)
    answer.join()


def _next_event(link: h11.Connection, source: socket.socket, size: int = CHUNK_BYTES) -> object:
    while (event := link.next_event()) is h11.NEED_DATA:
        link.receive_data(source.recv(size))
    return event


def _sign_in(proxy: SplitResult | None) -> list[tuple[bytes, bytes]]:
    if not (proxy and proxy.username):
        return []
    return [(b"Proxy-Authorization", _basic(unquote(proxy.username), unquote(proxy.password or "")))]


def _basic(user: str, password: str) -> bytes:
    return b"Basic " + b64encode(f"{user}:{password}".encode())


def _refuse(client: socket.socket, status: int, text: str) -> None:
    """Refuse with the text in the status line too, which is all that most clients show of a refused tunnel."""
    words = one_line(text, 1000).encode("ascii", "replace")
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(words) + 1)), ("Connection", "close")]
    headers += [("Proxy-Authenticate", f'Basic realm="{USER}"')] if status == 407 else []
    head = h11.Connection(h11.SERVER).send(h11.Response(status_code=status, reason=words, headers=headers))
    client.sendall(head + words + b"\n")
    # Closing with a request's body unread would reset the connection, and the client would lose the answer.
    client.shutdown(socket.SHUT_WR)
    client.settimeout(2)
    while client.recv(CHUNK_BYTES):
        pass
