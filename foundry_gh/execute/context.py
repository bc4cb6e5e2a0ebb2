"""What the steps of one run share: its deadline, its folders and its sandbox."""

import hashlib
import os
import selectors
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from foundry_gh.agents.launch import Launch
from foundry_gh.agents.processes import TAG_VARIABLE, end_all, identify
from foundry_gh.config import secret_values
from foundry_gh.core import limits
from foundry_gh.core.network import explanation
from foundry_gh.core.run import BaseFailure, Outcome, Process
from foundry_gh.core.run_spec import Emit, Inbox, Progress, RunSpec, TranscriptEntry
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import listed, one_line, printable, redact
from foundry_gh.execute.disk import DiskMeter
from foundry_gh.execute.home import Downloads, furnish
from foundry_gh.execute.hosts import RepoHosts
from foundry_gh.execute.watchdog import Watchdog
from foundry_gh.sandbox.environment import environment
from foundry_gh.sandbox.network import Exits, with_proxy
from foundry_gh.sandbox.scope import scope_prefix
from foundry_gh.sandbox.wrap import wrap
from foundry_gh.workspace.clone import Clone

OUTPUT_BYTES = 12_000


class RunAborted(Exception):
    """The run cannot go on."""

    def __init__(
        self, outcome: Outcome, error: str, resets_at: float | None = None, base_failure: BaseFailure | None = None
    ) -> None:
        super().__init__(error)
        self.outcome = outcome
        self.resets_at = resets_at
        self.base_failure = base_failure


def run_tag(settings: Settings, run_id: int) -> str:
    """Make the tag of a run's processes. It includes FOUNDRY_HOME, since run ids repeat from one home to the next."""
    return f"{hashlib.sha256(bytes(settings.home.resolve())).hexdigest()[:16]}-{run_id}"


def scratch_dir(settings: Settings, run_id: int) -> Path:
    """Return the folder for everything that is deleted when the run ends."""
    return settings.run_dir(run_id) / "scratch"


def agent_log(settings: Settings, run_id: int) -> Path:
    return settings.run_dir(run_id) / "agent.log"


def checkout_dir(settings: Settings, run_id: int, task_id: str, reviewer: str) -> Path:
    """A reviewer's has the same path each time, since Gemini loads a session only in the folder where it began."""
    if reviewer:
        return settings.reviews_dir(task_id) / reviewer / "checkout"
    return scratch_dir(settings, run_id) / f"checkout-{run_id}"


class RunContext:
    def __init__(
        self, spec: RunSpec, settings: Settings, clone: Clone, inbox: Inbox, emit: Emit, *, apart: bool = False
    ) -> None:
        """A context that is `apart` shares no folder with the task, so nothing that its agent wrote runs there."""
        self.spec = spec
        self.settings = settings
        self.clone = clone
        self.inbox = inbox
        self._emit = emit
        self.deadline = time.monotonic() + spec.timeout
        self.secrets = secret_values(settings)
        self.hosts = RepoHosts(settings, clone, spec.policy)
        self.network = self.hosts.network
        self._groups: list[Process] = []
        self._transcribed = 0
        scratch = scratch_dir(settings, spec.id)
        self.temp = scratch / ("tmp2" if apart else "tmp")
        if spec.request.purpose.writes and not apart:
            self.cwd = settings.worktree_dir(spec.folder)
            self.state = settings.agent_state_dir(spec.folder)
            self.home = settings.task_home(spec.folder)
        else:
            reviewer = "" if apart else spec.request.reviewer
            self.cwd = checkout_dir(settings, spec.id, spec.task_id, reviewer)
            self.state = self.cwd.with_name("state")
            self.home = scratch / "home"
        self.downloads = Downloads(settings.cache_dir(clone.path.stem), self.home)
        self.is_fresh = not (os.path.lexists(self.home) or os.path.lexists(self.cwd))
        """Whether no earlier run can have left anything in the home or among the worktree's ignored files."""

    def make_folders(self) -> None:
        for folder in (self.temp, self.state):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.settings.sandbox:
            furnish(self.home, self.settings, self.clone.author.identity)
            if self.spec.request.purpose.writes:
                self.downloads.copy_in()

    def emit(self, progress: Progress) -> None:
        if isinstance(progress, Process):
            self._groups.append(progress)
        elif isinstance(progress, TranscriptEntry):
            # The transcript's file has this limit too, but a worker would first queue and send it all.
            if self._transcribed > limits.TRANSCRIPT_BYTES:
                return
            self._transcribed += len(progress.text)
            progress = TranscriptEntry(progress.kind, redact(progress.text, self.secrets))
        self._emit(progress)

    def note(self, text: str) -> None:
        self.emit(TranscriptEntry("foundry", text))

    def raise_if_over(self, doing: str) -> None:
        if self.inbox.should_stop():
            raise RunAborted(Outcome.STOPPED, f"Stopped while {doing}.")
        if time.monotonic() > self.deadline:
            raise RunAborted(Outcome.TIMED_OUT, f"The run's {self.spec.timeout:g} seconds ran out while {doing}.")

    def end_processes(self) -> None:
        end_all(run_tag(self.settings, self.spec.id), self._groups)

    @cached_property
    def _disk(self) -> DiskMeter:
        """The meter starts with the first program, so Foundry's own checkout and copies are not counted."""
        return DiskMeter(self.settings)

    @cached_property
    def _scope(self) -> list[str]:
        return scope_prefix(self.settings)

    @contextmanager
    def capped(self, who: str, writable: Sequence[Path]) -> Iterator[None]:
        """End the run if the program that the block runs takes more than the settings allow."""
        self._disk.folders |= {self.cwd, self.temp, self.home, self.state, *writable}
        watchdog = Watchdog(self.settings, run_tag(self.settings, self.spec.id), self._groups, self._disk)
        try:
            with watchdog:
                yield
        finally:
            # Whatever else the block raised, such as a crash, came of this.
            if watchdog.excess:
                self.end_processes()
                deleted = self._disk.delete_largest()
                note = f" Foundry deleted {listed(deleted)} to free the room." if deleted else ""
                raise RunAborted(Outcome.OVER_CAP, f"{who} {watchdog.excess}.{note}")

    def fetch(self) -> tuple[str | None, str, str]:
        """Fetch and return the tips of the task's branch (None until pushed), the base and the default branch."""
        spec = self.spec
        tips = self.clone.fetch(*dict.fromkeys([spec.branch, spec.base, spec.default_branch or spec.base]))
        if spec.base not in tips:
            raise RunAborted(
                Outcome.BLOCKED,
                f"{spec.repo} has no branch {spec.base}. Push it, move to another with "
                f"`foundry respawn {spec.task_id} --base BRANCH`, or end the task: foundry close {spec.task_id}",
            )
        self.hosts.default = tips.get(spec.default_branch, tips[spec.base])
        return tips.get(spec.branch), tips[spec.base], self.hosts.default

    def sandboxed(
        self, argv: Sequence[str], exits: Exits, agent: Launch | None = None, writable: Sequence[Path] = ()
    ) -> tuple[list[str], dict[str, str]]:
        """Return a sandboxed command line and its environment. Only the agent gets its state and its variables."""
        wrapped = wrap(
            self.settings,
            argv,
            writable=[self.cwd, self.temp, self.home, *writable, *([self.state] if agent else [])],
            readable=[self.clone.path, self.cwd / ".git", *(agent.readable if agent else [])],
            hidden=[*filter(None, [self.clone.checkout]), *(agent.hidden if agent else [])],
            exits=exits,
        )
        env = environment(self.settings, temp=self.temp, home=self.home, model_keys=bool(agent and agent.own_keys))
        return [*self._scope, *wrapped], {
            **with_proxy(env, exits),
            **(agent.env if agent else {}),
            TAG_VARIABLE: run_tag(self.settings, self.spec.id),
        }

    def command(
        self, argv: Sequence[str], extra_env: Mapping[str, str], writable: Sequence[Path] = (), most: int = OUTPUT_BYTES
    ) -> tuple[int, str]:
        """Run one of the repo's commands in the sandbox, and return its exit code and the end of its output."""
        with self.network.exits() as exits:
            wrapped, env = self.sandboxed(argv, exits, writable=writable)
            with (
                self.capped(f"`{one_line(shlex.join(argv), 100)}`", writable),
                subprocess.Popen(
                    wrapped,
                    cwd=self.cwd,
                    env={**env, **extra_env},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                ) as process,
            ):
                try:
                    self.emit(identify(process.pid))
                    output = self._read_output_tail(process, f"running `{shlex.join(argv)}`", most)
                finally:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
                    self.end_processes()
        self.hosts.reached |= exits.reached
        if process.returncode and exits.blocked:  # Few tools say which host was refused, or why.
            output += f"\n{explanation(exits.blocked)}".encode()
        return process.returncode, redact(printable(output.decode(errors="replace")), self.secrets).strip()

    def _read_output_tail(self, process: "subprocess.Popen[bytes]", doing: str, most: int) -> bytearray:
        """Read output until the process exits. A server that it left behind may hold the pipe open for longer."""
        assert process.stdout
        output = bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            while True:
                self.raise_if_over(doing)
                finished = process.poll() is not None
                if selector.select(0 if finished else 0.05):
                    if not (chunk := os.read(process.stdout.fileno(), 1 << 20)):
                        selector.unregister(process.stdout)
                    output += chunk
                    del output[:-most]
                if finished:
                    return output
