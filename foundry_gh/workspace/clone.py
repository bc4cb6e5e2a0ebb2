"""Foundry's own bare clone of a repo. Any number of processes and threads may use one at once."""

import fcntl
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urljoin

from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.files.change import Commit, FileChange, Identity
from foundry_gh.core.policy import CommitStyle
from foundry_gh.workspace import diffs
from foundry_gh.workspace.author import Author
from foundry_gh.workspace.checkout import address, ssh_remote, user_config
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.merging import SubmoduleConflict, merge_trees
from foundry_gh.workspace.remote import Moved, Remote, Token

__all__ = ["Clone", "Moved", "kept_name"]


class Clone:
    """A bare clone. Neither the address nor the token is stored, so a renamed repo or a new token needs no repair."""

    def __init__(
        self, path: Path, url: str, token: Token, checkout: Path | None = None, bot: Identity | None = None
    ) -> None:
        self.path = path.absolute()
        self.url = url
        self.checkout = checkout if checkout and checkout.is_dir() else None
        self.token = token
        self.bot = bot
        """The GitHub App in whose name commits are written and pushed, if Foundry is one."""

    @property
    def git(self) -> Git:
        git = Git(self.path)
        if not all((self.path / part).exists() for part in ("HEAD", "refs", "objects")):
            with self.writing_refs():
                # HEAD names no branch, so git and git-lfs find no attributes or .lfsconfig to obey.
                git("init", "--bare", "--template=", "--initial-branch=unborn")
        return git

    @cached_property
    def user_config(self) -> dict[str, str]:
        return user_config(self.checkout)

    @cached_property
    def remote(self) -> Remote:
        if self.bot:
            # Over SSH a push would be the user's, so neither their remote nor their `insteadOf` may lead there.
            config = {key: value for key, value in self.user_config.items() if not _rewrites_to_ssh(key)}
            return Remote(self.git, self.url, self.token, config)
        ssh = self.checkout and ssh_remote(self.checkout, self.url, self.user_config)
        return Remote(self.git, ssh or self.url, self.token, self.user_config)

    @property
    def author(self) -> Author:
        return Author(self.git, self.user_config, self.bot)

    def fetch(self, *branches: str) -> dict[str, str]:
        """Fetch branches, and return the tip of each that the remote has."""
        self._reread_user_config()
        tips = self.remote.tips(branches)
        # Flat names, so that a deleted branch `a` cannot stand in the way of a new `a/b`.
        self._download({f"refs/remotes/origin/{quote(branch, safe='')}": sha for branch, sha in tips.items()})
        return tips

    def branch_in_the_way(self, branch: str) -> str:
        """Name a remote branch that rules this one out, as `a` and `a/b/c` each do `a/b`, or return ""."""
        above = [branch[:index] for index, character in enumerate(branch) if character == "/"]
        patterns = [f"refs/heads/{name}" for name in (*above, f"{branch}/*")]
        names = re.findall(r"\trefs/heads/(.*)", self.remote("ls-remote", "--heads", "origin", *patterns, timeout=60))
        return next((name for name in names if name in above or name.startswith(f"{branch}/")), "")

    def submodule(self, url: str, commit: str) -> "Clone":
        """Fetch a submodule's commit into this clone. One on the same host is reached as this repo is."""
        own = address(self.url)
        wanted = address(url)
        same_host = url.startswith(("./", "../")) or bool(wanted.host and wanted.host == own.host)
        if same_host:
            root = re.sub(r"[^/:]+/[^/]+/?$", "", self.remote.url)
            url = root + (f"{wanted.repo}.git" if wanted.host else urljoin(f"/{own.repo}.git/", url).lstrip("/"))
        elif own.host and not wanted.host:
            raise FoundryError(f"The submodule at {url} is a path on this machine. Give it a URL in .gitmodules.")
        clone = Clone(self.path, url, self.token if same_host else "")
        clone.user_config = self.user_config
        clone._download({f"refs/submodules/{commit}": commit}, "--no-tags")
        return clone

    def read(self, commit: str, path: str) -> str | None:
        """Return a file's text, or None if the commit has no such file."""
        entry = self.git.using(GIT_LITERAL_PATHSPECS="1")("ls-tree", commit, "--", path).split()
        if entry[1:2] != ["blob"]:
            return None
        return self._blob(entry[2])

    def read_folder(self, commit: str, folder: str) -> dict[str, str]:
        """Return the text of each file directly in a folder, by name."""
        listing = self.git.using(GIT_LITERAL_PATHSPECS="1").entries("ls-tree", commit, "--", f"{folder}/")
        entries = [(*fields.split(), path) for fields, _, path in (entry.partition("\t") for entry in listing)]
        return {_text(path.rpartition("/")[2]): self._blob(blob) for _, kind, blob, path in entries if kind == "blob"}

    def _blob(self, blob: str) -> str:
        return _text(self.git("cat-file", "blob", blob))

    def files(self, commit: str) -> list[str]:
        return self.git.entries("ls-tree", "-r", "--name-only", commit)

    def has(self, commit: str) -> bool:
        return not self.git.attempt("cat-file", "-e", commit).status

    def parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def message(self, commit: str) -> str:
        return self.git("log", "-1", "--format=%B", commit, "--")

    def credits(self, commits: Sequence[str]) -> list[str]:
        """List the commits' sign-offs and co-authors as trailers, with each author other than Foundry's own."""
        if not commits:
            return []
        form = "%(trailers:key=Signed-off-by,key=Co-authored-by,unfold)Co-authored-by: %an <%ae>"
        lines = self.git("show", "--no-patch", "--no-show-signature", f"--format={form}", *commits).splitlines()
        identity = self.author.identity
        own = f"Co-authored-by: {identity['GIT_AUTHOR_NAME']} <{identity['GIT_AUTHOR_EMAIL']}>"
        return [_text(line) for line in dict.fromkeys(lines) if line and line != own]

    def tree_of(self, commit: str) -> str:
        return self.git.line("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, a: str, b: str) -> bool:
        status = self.git.attempt("merge-base", "--is-ancestor", a, b).status
        if status > 1:
            # A commit that was never fetched is no ancestor of one that was. Of an unknown `b`, nothing can be said.
            self.git("cat-file", "-e", f"{b}^{{commit}}")
        return status == 0

    def commits(self, since: str, until: str) -> list[Commit]:
        """List the commits after `since` up to `until`, oldest first."""
        log = self.git("log", "-z", "--reverse", "--format=%H%n%an%n%s", f"{since}..{until}", "--")
        entries = os.fsencode(log).decode(errors="replace").split("\0")[:-1]
        return [Commit(*entry.split("\n", 2)) for entry in entries]

    def changes(self, base: str, head: str) -> list[FileChange]:
        """List the files changed since the merge base, with renames."""
        return diffs.file_changes(self.git, self.merge_base(base, head), head)

    def own_changes(self, commit: str) -> list[FileChange]:
        """List what this one commit changes. For a merge, that is the paths that differ from every parent."""
        return diffs.own_changes(self.git, commit, self.parents(commit))

    def own_names(self, commit: str) -> list[str]:
        return diffs.own_names(self.git, commit)

    def diff(self, base: str, head: str, paths: Sequence[str] = ()) -> str:
        return diffs.patch(self.git, self.merge_base(base, head), head, paths=paths)

    def merge(self, ours: str, theirs: str, message: str, style: CommitStyle) -> str | None:
        """Make a merge commit, or return None if the two conflict."""
        try:
            tree, conflicts = merge_trees(self.git, ours, theirs)
        except SubmoduleConflict:
            return None
        author = self.author
        return None if conflicts else author.commit(tree, [ours, theirs], author.styled(message, style), sign=True)

    def commit_files(self, parent: str | None, files: Mapping[str, bytes], message: str) -> str:
        """Make a commit that adds these files to those of its parent."""
        with tempfile.TemporaryDirectory() as folder:
            git = self.git.using(GIT_INDEX_FILE=f"{folder}/index")
            git("read-tree", parent or "--empty")
            blobs = {name: git.line("hash-object", "-w", "--stdin", stdin=os.fsdecode(files[name])) for name in files}
            git.update_index("--index-info", entries=(f"100644 {blob}\t{name}" for name, blob in blobs.items()))
            return self.author.commit(git.line("write-tree"), [parent] if parent else [], message, sign=True)

    def keep(self, name: str, commit: str) -> None:
        git = self.git
        ref = f"refs/foundry/{name}"
        with self._lock():
            (self.path / f"{ref}.lock").unlink(missing_ok=True)
            git("update-ref", ref, commit)

    def keep_found(self, worktree: str, tree: str, commit: str) -> str:
        """Keep files that were found in a worktree, under a ref that cleanup reports. Return that ref."""
        name = f"{kept_name(worktree)}-{tree[:12]}"
        self.keep(name, commit)
        return f"refs/foundry/{name}"

    @contextmanager
    def writing_refs(self) -> Iterator[None]:
        with self._lock():
            self._clear_stale_locks()
            yield

    def push(self, commit: str, branch: str, lease: str | None) -> None:
        """Fast-forward the branch, provided that it is at `lease`, or for None that it does not exist."""
        if lease and not self.is_ancestor(lease, commit):
            raise Refused(f"Pushing {commit[:7]} would drop commits from {branch}, so it was not pushed.")
        if (self.path / "lfs" / "objects").is_dir():
            self.remote("lfs", "push", "origin", commit)
        try:
            self.remote.move(branch, lease, commit)
        except Moved:
            # An earlier push may have landed unheard, and somebody may have built on it since.
            tip = self.fetch(branch).get(branch)
            if not (tip and self.is_ancestor(commit, tip)):
                raise

    def delete_branch(self, branch: str, lease: str) -> None:
        try:
            self.remote.move(branch, lease, "")
        except Moved:
            if self.remote.tips((branch,)):
                raise

    def check_signing(self, required: bool) -> None:
        self._reread_user_config()
        self.author.check_signing(required)

    def merge_base(self, base: str, head: str) -> str:
        found = self.git.attempt("merge-base", base, head)
        if found.status > 1:
            raise FoundryError(f"Cannot compare {head[:7]} with {base[:7]}: {found.error_line}")
        return found.output.strip() or diffs.EMPTY_TREE

    def _download(self, refs: Mapping[str, str], *options: str) -> None:
        git = self.git
        remote = self.remote

        def missing() -> set[str]:
            held = git("for-each-ref", "--format=+%(objectname):%(refname)", *refs).split()
            return {f"+{sha}:{ref}" for ref, sha in refs.items()}.difference(held)

        if refs and missing():
            with self._lock():
                if wanted := missing():
                    self._clear_stale_locks()
                    remote("fetch", "--quiet", "--no-write-fetch-head", *options, "origin", *wanted)

    def _reread_user_config(self) -> None:
        """Drop the cached config, so that a daemon notices when its user fixes a key or a remote."""
        for name in ("user_config", "remote"):
            vars(self).pop(name, None)

    def _clear_stale_locks(self) -> None:
        """Delete the lock files that a killed git left.

        Call this under the clone's lock, which every ref write takes.
        """
        for lock in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / "foundry-lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def kept_name(worktree: str) -> str:
    return f"kept/{re.sub(r'[^A-Za-z0-9_-]', '-', worktree)}"


def _rewrites_to_ssh(key: str) -> bool:
    return key.startswith("url.") and address(key.removeprefix("url.")).ssh


def _text(output: str) -> str:
    return os.fsencode(output).decode("utf-8-sig", errors="replace")
