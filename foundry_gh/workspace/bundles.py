"""Moving unpublished commits from one clone to another."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from foundry_gh.atomic import replacing
from foundry_gh.core.errors import FoundryError
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.diffs import EMPTY_TREE, NO_DIFF_DRIVERS


class Bundle(Struct, frozen=True):
    git: bytes = b""
    lfs: tuple[bytes, ...] = ()
    """The contents of the LFS files that the commits add, which no server has yet."""


def pack(clone: Clone, commits: Iterable[str], known: Sequence[str], secrets: Iterable[str] = ()) -> Bundle:
    """Bundle commits for a clone that has the `known` ones. Refuse if they hold one of the `secrets`."""
    commits = [commit for commit in commits if not any(clone.is_ancestor(commit, tip) for tip in known)]
    if not commits:
        return Bundle()
    options = ("-p", "--text", *NO_DIFF_DRIVERS, "-U0")
    befores = {commit: [*clone.parents(commit), EMPTY_TREE][0] for commit in commits}
    changes = "".join(clone.git("diff-tree", *options, before, commit) for commit, before in befores.items())
    added = "\n".join(re.findall(r"^\+(.*)", changes, re.MULTILINE))
    paths = (_lfs_file(clone, name) for name in set(re.findall(r"^oid sha256:(\w{64})$", added, re.MULTILINE)))
    large = tuple(path.read_bytes() for path in paths if path.exists())
    messages = clone.git("log", "--no-walk", "--format=%B", *commits, "--")
    listing = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d")
    names = "".join(clone.git(*listing, before, commit) for commit, before in befores.items())
    sent = (os.fsencode(added), os.fsencode(messages), os.fsencode(names), *large)
    if any(os.fsencode(secret) in content for secret in secrets for content in sent):
        raise FoundryError("The change holds one of this machine's keys, so it was not sent. Leave the key out.")
    for commit in commits:
        clone.keep(f"sent/{commit}", commit)
    with tempfile.TemporaryDirectory() as folder:
        refs = (f"refs/foundry/sent/{commit}" for commit in commits)
        clone.git("bundle", "create", f"{folder}/bundle", *refs, "--not", *known)
        return Bundle(Path(folder, "bundle").read_bytes(), large)


def unpack(clone: Clone, bundle: Bundle) -> None:
    """Add a bundle's objects to the clone. No ref moves, whatever the bundle says."""
    for content in bundle.lfs:
        if not (path := _lfs_file(clone, hashlib.sha256(content).hexdigest())).exists():
            with replacing(path) as draft:
                draft.write_bytes(content)
    if bundle.git:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(bundle.git)
            clone.git("bundle", "unbundle", file.name)


def _lfs_file(clone: Clone, name: str) -> Path:
    return clone.path / "lfs" / "objects" / name[:2] / name[2:4] / name
