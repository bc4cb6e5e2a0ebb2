"""Running git so that nothing in a repo, a worktree or the environment can steer it, and it cannot hang.

`Git` works in Foundry's own clones, without the user's config. `read_git` reads the user's checkout, with it.
"""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from foundry_gh.core.errors import FoundryError, Unreachable, no_room
from foundry_gh.core.text import one_line, redact

_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    # A worktree's index and starting point are not refs, so gc cannot know that they are in use.
    "gc.pruneExpire": "never",
    "gc.autoDetach": "false",
}
_ENVIRONMENT = {
    # Without the user's config, `.gitattributes` has no filter, diff or merge program to choose from.
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}
_USERS_OWN = re.compile(r"GIT_(SSH.*|SSL_.*|EXEC_PATH|(AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))")
# What the remote says of its own objects is not about the clone.
_DAMAGED = re.compile(
    r"^(?:fatal|error): (?:.*(?:object file .* is empty|object .* is corrupt|line in .*packed-refs|packfile .*\.pack"
    r"|bad config line \d+ in file|missing object \w+ for refs/|bad object refs/)"
    r"|unable to read (?:tree|sha1 file|[0-9a-f]{40})|not a git repository: '|bad tree object)",
    re.MULTILINE,
)
_FULL = re.compile(r"^(?:fatal|error): .*(No space left on device|Disk quota exceeded|Out of diskspace)", re.MULTILINE)


class GitResult(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def error_line(self) -> str:
        return one_line(redact(self.errors), 600)


@dataclass(frozen=True)
class Git:
    """Git in one repository. Text goes in and out as file names do, so that any bytes survive `os.fsencode`."""

    git_dir: Path
    work_tree: Path | None = None
    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    def using(self, config: Mapping[str, str] = {}, **env: str) -> "Git":
        return replace(self, config={**self.config, **config}, env={**self.env, **env})

    def __call__(self, *args: str, stdin: str = "", timeout: float = 600) -> str:
        result = self.attempt(*args, stdin=stdin, timeout=timeout)
        if result.status:
            raise FoundryError(f"git {args[0]} failed in {self.work_tree or self.git_dir}: {result.error_line}")
        return result.output

    def line(self, *args: str, stdin: str = "") -> str:
        return self(*args, stdin=stdin).strip()

    def entries(self, command: str, *args: str) -> list[str]:
        return self(command, "-z", *args).split("\0")[:-1]

    def update_index(self, *args: str, entries: Iterable[str]) -> None:
        if stdin := "".join(f"{entry}\0" for entry in entries):
            self("update-index", "-z", *args, stdin=stdin)

    def attempt(self, *args: str, stdin: str = "", timeout: float = 600) -> GitResult:
        from git.cmd import Git as Wrapper  # Imported here to keep commands quick.

        # GitPython can add to the inherited environment, but not take from it.
        env = self._variables()
        unset = [word for name in _stray_variables() if name not in env for word in ("-u", name)]
        argv = [*(["env", *unset] if unset else []), "git", *args]
        # A session of its own has no terminal to prompt on, and can be ended together with ssh and gpg.
        handle = Wrapper(self.work_tree or self.git_dir).execute(
            argv, as_process=True, istream=subprocess.PIPE, env=env, start_new_session=True
        )
        process = handle.proc
        assert process
        try:
            output, errors = process.communicate(os.fsencode(stdin), timeout)
        except subprocess.TimeoutExpired:
            raise Unreachable(f"git {args[0]} did not finish in {timeout:g} seconds.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        result = GitResult(process.returncode, os.fsdecode(output), errors.decode(errors="replace"))
        if result.status:
            self.raise_if_no_answer(args[0], result)
        return result

    def raise_if_no_answer(self, command: str, result: GitResult) -> None:
        """Raise if git was killed, the disk is full or the clone is damaged. Callers would take those for a "no"."""
        _raise_if_killed(command, result.status)
        clone = next((path for path in (self.git_dir, *self.git_dir.parents) if path.suffix == ".git"), self.git_dir)
        if full := _FULL.search(result.errors):
            raise no_room(self.work_tree or clone, full[1])
        if _DAMAGED.search(result.errors):
            raise FoundryError(
                f"The clone {clone} is damaged. Move that folder away, and Foundry makes it again and keeps the edits "
                f"in its worktrees. Git said: {one_line(redact(result.errors), 150)}"
            )

    def _variables(self) -> dict[str, str]:
        config = {**_CONFIG, **self.config}
        env = {**_ENVIRONMENT, **self.env, "GIT_DIR": str(self.git_dir), "GIT_CONFIG_COUNT": str(len(config))}
        # A relative entry would find programs in the worktree.
        env["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
        if self.work_tree:
            env["GIT_WORK_TREE"] = str(self.work_tree)
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env


def read_git(folder: Path, *args: str) -> str:
    done = run_program("git", "-C", str(folder), *args)
    _raise_if_killed(args[0], done.returncode)
    if "not a git repository" in done.stderr:
        raise FoundryError(f"{folder} is not a git checkout. Give the path of one, or owner/repo.")
    if done.returncode:
        raise FoundryError(f"Git cannot read {folder}: {one_line(done.stderr, 400)}")
    return done.stdout


def run_program(*argv: str) -> subprocess.CompletedProcess[str]:
    stray = _stray_variables()
    env = {name: value for name, value in os.environ.items() if name not in stray} | {"LC_ALL": "C"}
    try:
        return subprocess.run(argv, env=env, input="", capture_output=True, errors="surrogateescape", timeout=30)
    except FileNotFoundError:
        raise FoundryError("Git is not installed. Install git 2.34 or later.") from None
    except subprocess.TimeoutExpired:
        raise FoundryError(f"`{shlex.join(argv)}` did not finish. Run it by hand to see what it waits for.") from None


def _stray_variables() -> list[str]:
    """List the variables that would point git at another repository, trace the token, or open a prompt."""
    gits = [name for name in os.environ if name.startswith("GIT_") and not _USERS_OWN.fullmatch(name)]
    return gits + [name for name in ("GPG_TTY", "SSH_ASKPASS") if name in os.environ]


def _raise_if_killed(command: str, status: int) -> None:
    if status < 0:
        raise Unreachable(f"git {command} was killed. The next pass tries again.")
