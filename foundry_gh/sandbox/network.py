"""A run's network: what the programs in its sandbox can connect to."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from foundry_gh.core.settings import Settings
from foundry_gh.sandbox.ports import LOOPBACK, Serve, accepting


class Network:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @contextmanager
    def listening(self, serve: Serve) -> Iterator[int]:
        """Give a port of 127.0.0.1 to the programs that are started during the block, and serve it from outside.

        On macOS, or with the network open, other programs of the machine can reach it too. So `serve` must ask for a
        password.
        """
        listener = socket.create_server((LOOPBACK, 0))
        with accepting(listener, serve):
            yield listener.getsockname()[1]
