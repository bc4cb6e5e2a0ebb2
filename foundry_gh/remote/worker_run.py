"""One run on a worker: `execute` on one side, its workflow on the other."""

import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import TypeVar

from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.run import Message, Outcome, RunResult, Session, Usage
from foundry_gh.core.run_spec import Progress, RunSpec, TranscriptEntry
from foundry_gh.core.text import printable, redact
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import known_projects
from foundry_gh.execute.run import execute, masked, outcome_of
from foundry_gh.execute.salvage import beginning_file, with_edits
from foundry_gh.github import reads
from foundry_gh.remote.temporal_client import Claim, Gone, HistoryEntry, TemporalClient
from foundry_gh.remote.wire import PROGRESS_SIGNAL, Blob, Job, ProgressReport, Ticket, decode
from foundry_gh.workspace import bundles
from foundry_gh.workspace.checkout import user_config
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.worktree import Worktree

T = TypeVar("T")
FIRST_SAVE = 2
LONGEST_SAVE = 60
"""Seconds between checks for edits to send to the controller. They double from the first to the longest."""


def _holds_key(keys: Sequence[str], name: str, content: bytes = b"") -> bool:
    """Search a name and its content. Only letters and digits count in the name, since its punctuation is rewritten."""
    letters = re.sub(r"[\W_]", "", name)
    return any(os.fsencode(key) in content or (re.sub(r"[\W_]", "", key) or key) in letters for key in keys)


class WorkersClone(Clone):
    """A clone that commits in the controller's name and never signs: the controller makes each commit again."""

    identity: dict[str, str]

    @cached_property
    def user_config(self) -> dict[str, str]:
        return user_config(self.checkout) | self.identity | {"commit.gpgsign": "false"}


class WorkerRun:
    """One claimed run, which also serves as that run's inbox."""

    def __init__(
        self, engine: Engine, client: TemporalClient, claim: Claim, host: str, closing: threading.Event
    ) -> None:
        self._engine = engine
        self._client = client
        self._claim = claim
        self._host = host
        self._closing = closing
        self._ticket = decode(claim.ticket, Ticket)
        self._began = time.monotonic()
        self._ended = threading.Event()
        self._stopped = False
        self._entries: SimpleQueue[HistoryEntry] = SimpleQueue()
        self._messages: dict[int, Message] = {}
        self._acknowledged: list[int] = []
        self._progress: SimpleQueue[Progress] = SimpleQueue()

    def work(self, reserve_folders: Callable[[RunSpec, Clone], None]) -> tuple[RunResult, ProgressReport]:
        """Execute the run, and return its result and the last report, which is for `close`."""
        threading.Thread(target=self._keep_alive, daemon=True).start()
        reading = self._client.follow(self._claim.workflow, 0, self._entries)
        try:
            self._send(self._progress_report())
            job = self._retrying(lambda: self._client.get(self._ticket.job, Job))
            spec = job.spec if job.session_host == self._host else replace(job.spec, session=None)
            clone = self._clone_for(job)
            reserve_folders(spec, clone)
            result = self._execute(spec, clone)
            return result, self._with_work(result, clone)
        except FoundryError as error:
            result = RunResult(outcome_of(error), self._engine.redact(f"On {self._host}: {error}"))
            return result, replace(self._progress_report(), work=result)
        finally:
            reading.cancel()

    def close(self, report: ProgressReport) -> None:
        try:
            self._retrying(lambda: self._client.complete(self._claim, report))
        except (Gone, Unreachable):
            raise
        except FoundryError as error:
            bare = replace(report, work=RunResult(Outcome.CHECKS_FAILED, str(error)), bundle=None, images={})
            self._retrying(lambda: self._client.complete(self._claim, bare))

    def end(self) -> None:
        self._ended.set()

    def _clone_for(self, job: Job) -> Clone:
        """Prepare the repo's clone. The worker asks its own GitHub for the URL, so no job can divert its token."""
        engine = self._engine
        name = job.spec.repo
        if isinstance(repo := reads.repos(engine.github, [name])[name], FoundryError):
            raise repo
        projects = known_projects(engine)[0]
        checkout = next((project.checkout for project in projects if project.name.lower() == name.lower()), "")
        plain = engine.clone(repo, checkout)
        clone = WorkersClone(plain.path, plain.url, plain.token, plain.checkout, plain.bot)
        clone.identity = job.identity
        if job.bundle.git:
            clone.fetch(job.spec.branch, job.spec.base)
            try:
                bundles.unpack(clone, job.bundle)
            except FoundryError:
                raise Unreachable(f"{job.spec.branch} or its base was rewritten while the run waited.") from None
        if job.spec.policy.copy and job.spec.request.purpose.writes and not plain.checkout:
            self._progress.put(
                TranscriptEntry("foundry", f"{self._host} has no checkout of {name}, so `copy` copies nothing.")
            )
        return clone

    def _execute(self, spec: RunSpec, clone: Clone) -> RunResult:
        settings = self._engine.settings
        tree = Worktree(clone, settings.worktree_dir(spec.folder), spec.policy)
        beginning_file(settings, spec.id).unlink(missing_ok=True)
        sent = 0
        saved_files = ""
        pause = FIRST_SAVE
        save_at = time.monotonic() + FIRST_SAVE
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(execute, spec, settings, clone, self, self._progress.put)
            # Ever less often, so that even a run of days stays within Temporal's limits on a history.
            while wait([running], timeout=1 + sent / 100).not_done:
                report = None
                due = time.monotonic() > save_at
                if due:
                    work = with_edits(RunResult(Outcome.STOPPED), settings, spec.id, tree)
                    if work.start or not spec.request.purpose.writes:
                        pause = min(2 * pause, LONGEST_SAVE)
                    save_at = time.monotonic() + pause
                    with suppress(FoundryError):  # A save that fails must not cost the run its result.
                        files = work.commit and clone.tree_of(work.commit)
                        if files and files != saved_files:
                            report = self._with_work(work, clone)
                            saved_files = files
                if due or not self._progress.empty():
                    with suppress(FoundryError):
                        self._send(report or self._progress_report())
                    sent += 1
            return running.result()

    def _progress_report(self) -> ProgressReport:
        keys = self._engine.credentials()
        progress = [self._progress.get() for _ in range(self._progress.qsize())]
        sessions = [each for each in progress if isinstance(each, Session)]
        return ProgressReport(
            self._host,
            time.monotonic() - self._began,
            transcript=tuple(
                TranscriptEntry(each.kind, redact(printable(each.text), keys))
                for each in progress
                if isinstance(each, TranscriptEntry)
            ),
            usage=next((each for each in reversed(progress) if isinstance(each, Usage)), None),
            session=next((each for each in reversed(sessions) if not _holds_key(keys, each.id)), None),
            acknowledged=tuple(self._acknowledged),
        )

    def _with_work(self, work: RunResult, clone: Clone) -> ProgressReport:
        engine = self._engine
        secrets = engine.credentials()
        bundle = None
        images: dict[str, bytes] = {}
        if commits := list(filter(None, [work.commit, work.unpushed_source.commit if work.unpushed_source else ""])):
            known = clone.parents(work.commit) if work.commit else [work.start]
            try:
                bundle = bundles.pack(clone, commits, known, secrets)
            except FoundryError as error:
                work = RunResult(Outcome.CHECKS_FAILED, engine.redact(str(error)))
        if screenshots := work.screenshots:
            for name in screenshots.names:
                image = os.fsencode(clone.git("cat-file", "blob", f"{screenshots.commit}:{name}"))
                if _holds_key(secrets, name, image):
                    self._progress.put(TranscriptEntry("foundry", "A screenshot holds a key, so it was not sent."))
                else:
                    images[name] = image
            work = replace(work, screenshots=replace(screenshots, names=tuple(images)))
        return replace(self._progress_report(), work=masked(work, secrets), bundle=bundle, images=images)

    def _send(self, report: ProgressReport) -> None:
        self._retrying(lambda: self._client.send(self._claim.workflow, PROGRESS_SIGNAL, report))

    def _retrying(self, call: Callable[[], T]) -> T:
        while True:
            try:
                return call()
            except Unreachable:
                if self._ended.wait(1):
                    raise

    def _keep_alive(self) -> None:
        """Send heartbeats. Once Temporal must have given this worker up, end the run, which only costs money."""
        heartbeat_at = time.monotonic()
        lost_after = self._ticket.lost_after
        while time.monotonic() - heartbeat_at < lost_after and not self._ended.wait(min(lost_after / 5, 10)):
            try:
                self._client.heartbeat(self._claim)
                heartbeat_at = time.monotonic()
            except Gone:
                break
            except FoundryError:
                continue
        self._ended.set()

    def _read_history(self) -> None:
        with suppress(Empty):
            while entry := self._entries.get_nowait():
                if entry.kind == "message":
                    with suppress(FoundryError):  # It stays pending, and so starts a run of its own.
                        message = self._client.get(decode(entry.blob, Blob), Message)
                        self._messages[message.id] = message
                elif entry.kind != "progress":
                    self._stopped = True

    def pending(self) -> Sequence[Message]:
        self._read_history()
        return [message for message in list(self._messages.values()) if message.id not in self._acknowledged]

    def acknowledge(self, message: Message) -> None:
        self._acknowledged.append(message.id)

    def should_stop(self) -> bool:
        self._read_history()
        return self._stopped or self._ended.is_set() or self._closing.is_set()
