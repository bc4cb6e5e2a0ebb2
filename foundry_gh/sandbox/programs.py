"""The sandbox's rules as arguments for bubblewrap on Linux, and for Seatbelt on macOS."""

from pathlib import Path

from foundry_gh.sandbox.rules import TMP, Access, SandboxRules

_SEATBELT_BASE = Path(__file__).with_name("seatbelt.sb")
_SEATBELT_RULES = {
    # Hidden paths can still be looked up by name, or nothing inside them could be reached.
    Access.HIDDEN: "(deny file-read-data file-read-xattr file-write* {0})",
    Access.READ: "(allow file-read-data file-read-xattr {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read-data file-read-xattr file-write* {0})",
}
_SEATBELT_SOCKETS = "({0} network-bind (local unix-socket {1})) ({0} network-outbound (remote unix-socket {1}))"


def bubblewrap_arguments(rules: SandboxRules) -> list[str]:
    arguments = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--dev", "/dev", "--proc", "/proc"]
    sealed = ["--remount-ro", "/"]
    for path, access in rules.paths.items():
        if access is not Access.HIDDEN:
            arguments += ["--bind" if access is Access.WRITE else "--ro-bind", str(path), str(path)]
        elif not path.is_dir():
            arguments += ["--ro-bind", "/dev/null", str(path)]
        else:
            arguments += ["--tmpfs", str(path)]
            # Too many programs ignore TMPDIR. This /tmp is the sandbox's own and goes with it.
            sealed += [] if path == TMP else ["--remount-ro", str(path)]
    for link in rules.links:
        arguments += ["--symlink", str(link.readlink()), str(link)]
    return [*arguments, *sealed, "--"]


def seatbelt_arguments(rules: SandboxRules, network: str) -> list[str]:
    """Build the profile. Paths are parameters, so no name can be read as part of it. The last matching rule holds."""
    names: dict[Path, str] = {}

    def parameter(path: Path) -> str:
        name = names.setdefault(path, f"P{len(names)}")
        return f'(param "{name}")'

    profile = [_SEATBELT_BASE.read_text("utf-8"), network]
    writable = [path for path, access in rules.paths.items() if access is Access.WRITE]
    pinned = set()
    for path, access in rules.paths.items():
        subpath = f"(subpath {parameter(path)})"
        profile.append(_SEATBELT_RULES[access].format(subpath))
        if way := [step for step in (path, *path.parents) if any(map(step.is_relative_to, writable))]:
            profile.append(_SEATBELT_SOCKETS.format("allow" if access is Access.WRITE else "deny", subpath))
            pinned.update(way)
    # A rule goes by name. Moving a folder would take what is in it from under its rule, and a link in place of a
    # writable folder would make its target writable in the next run.
    profile += [f"(deny file-write-unlink (literal {parameter(path)}))" for path in sorted(pinned)]
    definitions = [word for path, name in names.items() for word in ("-D", f"{name}={path}")]
    return ["-p", "\n".join(profile), *definitions, "--"]
