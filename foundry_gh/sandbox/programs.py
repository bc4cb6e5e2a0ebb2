"""The sandbox's rules as arguments for bubblewrap on Linux, and for Seatbelt on macOS."""

from pathlib import Path

from foundry_gh.sandbox.rules import Access, SandboxRules

# No Keychain, Launch Services or Apple events: each would act for the program outside the sandbox.
_SEATBELT_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger") (global-name "com.apple.logd") (global-name "com.apple.FSEvents")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""
_SEATBELT_RULES = {
    # Hidden paths can still be looked up by name, or nothing inside them could be reached.
    Access.HIDDEN: "(deny file-read-data file-read-xattr file-write* {0})",
    Access.READ: "(allow file-read-data file-read-xattr {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read-data file-read-xattr file-write* network-bind network-outbound {0})",
}


def bubblewrap_arguments(rules: SandboxRules) -> list[str]:
    arguments = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    sealed = []
    for path, access in rules.paths.items():
        if access is not Access.HIDDEN:
            arguments += ["--bind" if access is Access.WRITE else "--ro-bind", str(path), str(path)]
        elif not path.is_dir():
            arguments += ["--ro-bind", "/dev/null", str(path)]
        else:
            arguments += ["--tmpfs", str(path)]
            # Too many programs ignore TMPDIR. This /tmp is the sandbox's own and goes with it.
            sealed += [] if path == Path("/tmp") else ["--remount-ro", str(path)]
    for link in rules.links:
        arguments += ["--symlink", str(link.readlink()), str(link)]
    return [*arguments, *sealed, "--"]


def seatbelt_arguments(rules: SandboxRules) -> list[str]:
    """Build the profile. Paths are parameters, so no name can be read as part of it. The last matching rule holds."""
    profile = [_SEATBELT_BASE]
    arguments = []
    for number, (path, access) in enumerate(rules.paths.items()):
        profile.append(_SEATBELT_RULES[access].format(f'(subpath (param "P{number}"))'))
        arguments += ["-D", f"P{number}={path}"]
    return ["-p", "\n".join(profile), *arguments, "--"]
