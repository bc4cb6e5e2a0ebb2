"""The variables that programs need under Seatbelt, where /tmp and the Keychain are closed, and its network rules."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

OPEN_NETWORK = '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))'


def closed_network(closed_ports: Iterable[int]) -> str:
    """Allow this machine alone, and no name lookup. A run's dev server may take any port, so only some are closed."""
    denied = (f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed_ports))
    return "\n".join(['(allow network-outbound (remote ip "localhost:*"))', *denied])


def listening_ports() -> set[int]:
    # psutil would need root.
    return ports_in(subprocess.check_output(["/usr/sbin/netstat", "-an", "-p", "tcp"], text=True))


def ports_in(netstat: str) -> set[int]:
    return {int(port) for port in re.findall(r"\.(\d+)\s+\S+\s+LISTEN\b", netstat)}


def seatbelt_variables(temp: Path) -> dict[str, str]:
    return {
        # Claude, and zsh for its here-documents, would use /tmp whatever TMPDIR says.
        "CLAUDE_CODE_TMPDIR": str(temp),
        "TMPPREFIX": str(temp / "zsh"),
        # Codex and other Rust programs would ask the Keychain's service for the roots of trust.
        "SSL_CERT_FILE": "/etc/ssl/cert.pem",
        # Cargo's built-in git asks that service too, and the git command does not.
        "CARGO_NET_GIT_FETCH_WITH_CLI": "true",
    }
