"""Serving the dashboard on loopback, at a link that stays the same from one start to the next."""

import secrets
import shlex
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from foundry_gh.config.web_link import USUAL_PORT, last_link, link_file
from foundry_gh.core.errors import FoundryError
from foundry_gh.engine.context import Engine
from foundry_gh.registry.locks import lock

HOST = "127.0.0.1"
GRACE_SECONDS = 5


@contextmanager
def serving(open_engine: Callable[[], Engine], port: int | None = None) -> Iterator[str]:
    """Serves in a thread, and gives the link. Each action opens an engine, since a GitHub client is for one thread."""
    try:
        import uvicorn

        from foundry_gh.web.app import application
    except ModuleNotFoundError as error:
        # Foundry has an environment of its own, which the `pip` on PATH would not install into.
        command = shlex.join([sys.executable, "-m", "pip", "install", "foundry-gh[web]"])
        raise FoundryError(f"The dashboard needs {error.name}, from the `web` extra. Run: {command}") from None

    engine, stopping = open_engine(), threading.Event()
    listener, token = _listen(engine, port)
    config = uvicorn.Config(
        application(engine, open_engine, token, stopping),
        access_log=False,  # Every path holds the token.
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="dashboard", daemon=True)
    with listener:
        thread.start()
        try:
            yield _link(listener, token)
        finally:
            stopping.set()
            server.should_exit = True
            thread.join()


def _link(listener: socket.socket, token: str) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/{token}/"


def _listen(engine: Engine, port: int | None) -> tuple[socket.socket, str]:
    """Returns the socket and the token. The link is kept in Foundry's home, which the sandbox hides from agents."""
    file = link_file(engine.settings)
    with lock(file):
        file.chmod(0o600)
        last_port, token = last_link(engine.settings) or (None, secrets.token_urlsafe(24))
        listener = _bind(last_port if port is None else port)
        file.write_text(_link(listener, token) + "\n")
    # Without this, a page's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, token


def _bind(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, USUAL_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except (OSError, OverflowError) as error:
        raise FoundryError(
            f"The dashboard cannot listen on port {port}, where one may be running already. "
            "Stop what is there, or choose another port with: foundry web --port NUMBER"
        ) from error
