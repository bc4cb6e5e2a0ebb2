"""Serving the connections that come to a listening socket, each in a thread, and copying bytes between two sockets."""

import mmap
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Serve = Callable[[socket.socket], object]
"""Serves one connection to its end, in a thread of its own. The socket is closed afterwards."""

LOOPBACK = "127.0.0.1"
CHUNK_BYTES = 256 * 1024
_COPY_BYTES = 1024 * 1024
_MOST_CONNECTIONS = 256
"""At once, for one port. More wait for their turn."""


@contextmanager
def accepting(listener: socket.socket, serve: Serve) -> Iterator[None]:
    """Serve a listening socket during the block. Then close it, and break off every connection."""
    live: set[socket.socket] = set()
    stop, stopped = socket.socketpair()

    def serve_one(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            try:
                connection.setblocking(True)
                serve(connection)
            finally:
                live.discard(connection)

    def accept_all() -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in selector.select()):
                if len(live) < _MOST_CONNECTIONS and (connection := _accept(listener)):
                    live.add(connection)
                    threading.Thread(target=serve_one, args=(connection,), daemon=True).start()
                else:
                    time.sleep(0.01)

    listener.setblocking(False)
    thread = threading.Thread(target=accept_all, daemon=True)
    thread.start()
    with listener, stopped:
        try:
            yield
        finally:
            stop.close()
            thread.join()
            for connection in live.copy():
                hang_up(connection)


def _accept(listener: socket.socket) -> socket.socket | None:
    with suppress(OSError):  # The caller has gone already, or this process has no descriptor to spare.
        return listener.accept()[0]
    return None


def hang_up(connection: socket.socket) -> None:
    """Wake every thread that waits on a socket, which closing it would not."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def copy(source: socket.socket, target: socket.socket) -> None:
    """Pass on all that `source` sends, and then its end."""
    # Unlike a bytearray, a mapping takes memory only as far as it is filled, which a slow connection never does.
    buffer = memoryview(mmap.mmap(-1, _COPY_BYTES, flags=mmap.MAP_PRIVATE))
    try:
        while size := source.recv_into(buffer):
            target.sendall(buffer[:size])
        target.shutdown(socket.SHUT_WR)
    except OSError:
        hang_up(source)
        hang_up(target)


def join(client: socket.socket, server: socket.socket) -> None:
    """Copy in both directions until both have ended."""
    for each in (client, server):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    answers = threading.Thread(target=copy, args=(server, client), daemon=True)
    answers.start()
    copy(client, server)
    answers.join()
