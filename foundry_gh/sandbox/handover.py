"""Listening on the loopback of a Linux sandbox from outside it.

The sandbox's first program makes the listening sockets, hands them out over a Unix socket, and becomes the real one.
"""

import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from foundry_gh.sandbox.ports import Serve, accepting

_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
PYTHON_FILES = (_PYTHON, Path(sys.base_prefix, "lib"), Path(sys.base_prefix, sys.platlibdir))
_FIRST_PROGRAM = """
import os, signal, socket, sys
path, ports, *argv = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as outside:
    outside.connect(path)
    for port in map(int, ports.split(",")):
        listeners = [socket.create_server(("127.0.0.1", port), backlog=1024)]
        try:
            listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
        except OSError:
            pass
        socket.send_fds(outside, [b"."], [each.fileno() for each in listeners])
    outside.shutdown(socket.SHUT_WR)
    outside.recv(1)
# Python has changed these signals and the locale's variable, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
with open("/proc/self/environ", "rb") as file:
    environ = dict(entry.split(b"=", 1) for entry in file.read().split(b"\\0") if b"=" in entry)
try:
    os.execvpe(argv[0], argv, environ)
except OSError as error:
    print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
    sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
"""


def first_program(path: Path, ports: Iterable[int]) -> list[str]:
    return [str(_PYTHON), "-I", "-S", "-c", _FIRST_PROGRAM, str(path), ",".join(map(str, ports))]


@contextmanager
def receiving(servers: Mapping[int, Serve]) -> Iterator[Path]:
    """Give the path of a socket for one sandbox, and serve the ports that it hands out until the block ends."""
    # Not below TMPDIR, since a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="foundry-", dir="/tmp") as folder, ExitStack() as served:
        path = Path(folder, "ports")

        def receive(connection: socket.socket) -> None:
            path.unlink()  # Before the real program starts, so that it can hand out nothing.
            while descriptors := socket.recv_fds(connection, 1, 2)[1]:
                for descriptor in descriptors:
                    listener = socket.socket(fileno=descriptor)
                    listener.set_inheritable(False)
                    served.enter_context(accepting(listener, servers[listener.getsockname()[1]]))

        with accepting(socket.create_server(str(path), family=socket.AF_UNIX), receive):
            yield path
