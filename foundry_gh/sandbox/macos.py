"""The variables that programs need under Seatbelt, where /tmp and the Keychain are closed."""

from pathlib import Path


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
