"""The parts of the system that every sandbox can read. They hold programs and what programs need, and nobody's data."""

from pathlib import Path

_PROGRAMS = "usr bin sbin lib lib32 lib64 libx32 opt snap sys gnu/store home/linuxbrew/.linuxbrew"
# Not Nix's daemon, which would download for the agent from anywhere.
_NIX = "nix/store nix/var/nix/profiles run/current-system run/opengl-driver"
_IN_VAR = "cache/fontconfig lib/ca-certificates lib/gems lib/ghc lib/snapd/snap lib/texmf db/timezone db/dyld"
# By name, because /etc also holds services' passwords, and many of those are readable by all.
_IN_ETC = (
    "passwd group nsswitch.conf hosts host.conf hostname resolv.conf gai.conf services protocols machine-id shells "
    "*-release debian_version localtime timezone locale.* mime.types magic terminfo fonts alternatives ld.so.* "
    "ssl/certs ssl/cert.pem ssl/ca-bundle.pem ssl/openssl.cnf ca-certificates crypto-policies gnutls static/ssl "
    "pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf pki/tls/openssl.d "
    "java* maven m2.conf gradle groovy python3* perl php* R mono dotnet clang texmf ImageMagick* chromium* "
    "ld-musl* postgresql-common xml claude-code codex gemini-cli"
)
# Not all of /System, since /System/Volumes leads to every disk.
_MACOS = (
    *("System/Library", "System/Cryptexes", "System/iOSSupport", "System/Volumes/Preboot/Cryptexes", "Applications"),
    *(f"Library/{name}" for name in ("Apple", "Developer", "Fonts", "Frameworks", "Java", "Perl", "Python", "Ruby")),
    *("Library/TeX", "Library/Preferences/com.apple.dt.Xcode.plist", "Library/Preferences/Logging"),
    *("Library/Application Support/ClaudeCode", "Library/Application Support/GeminiCli"),
    *("var/select", "var/db/xcode_select_link"),
)
# Homebrew keeps its services' databases among its programs.
DATA_AMONG_PROGRAMS = ("/opt/homebrew/var", "/usr/local/var", "/home/linuxbrew/.linuxbrew/var")


def system_paths(root: Path = Path("/")) -> list[Path]:
    """List the system's parts on the machine whose files are under `root`. Not all of them exist."""
    named = [*_PROGRAMS.split(), *_NIX.split(), *_MACOS, *(f"var/{name}" for name in _IN_VAR.split())]
    in_etc = [path for pattern in _IN_ETC.split() for path in (root / "etc").glob(pattern)]
    return [*(root / name for name in named), *in_etc]
