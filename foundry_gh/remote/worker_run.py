"""One run on a worker: `execute` on one side, its workflow on the other."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import TypeVar

from msgspec.structs import replace

from foundry_gh.config import secret_values
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.run import Message, Outcome, Progress, RunResult, RunSpec, Session, TranscriptEntry, Usage
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import known_projects
from foundry_gh.execute.run import execute, outcome_of
from foundry_gh.execute.salvage import beginning_file, with_edits
from foundry_gh.github import reads
from foundry_gh.remote.temporal_client import Claim, Entry, Gone, TemporalClient
from foundry_gh.remote.wire import Blob, Job, ProgressReport, Ticket, decode
from foundry_gh.workspace import bundles
from foundry_gh.workspace.checkout import user_config
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.worktree import Worktree

T = TypeVar("T")
FIRST_SAVE, LONGEST_SAVE = 2, 60
"""Seconds between looks for work to send home. They double from the first to the longest."""


class WorkersClone(Clone):
    """It commits in the controller's name and never signs: the controller makes each commit again."""

    identity: dict[str, str]

    @cached_property
    def user_config(self) -> dict[str, str]:
        return user_config(self.checkout) | self.identity | {"commit.gpgsign": "false"}


class WorkerRun:
    """It is also the run's inbox."""

    def __init__(self, engine: Engine, link: TemporalClient, claim: Claim, host: str, closing: threading.Event) -> None:
        self._engine, self._link, self._claim, self._host, self._closing = engine, link, claim, host, closing
        self._ticket, self._began = decode(claim.ticket, Ticket), time.monotonic()
        self._over, self._stopped = threading.Event(), False
        self._entries: SimpleQueue[Entry] = SimpleQueue()
        self._messages: dict[int, Message] = {}
        self._acknowledged: list[int] = []
        self._progress: SimpleQueue[Progress] = SimpleQueue()

    def work(self, make_room: Callable[[RunSpec, Clone], None]) -> tuple[RunResult, ProgressReport]:
        """The result, and the letter to `close` with."""
        threading.Thread(target=self._keep_alive, daemon=True).start()
        reading = self._link.follow(self._claim.workflow, 0, self._entries)
        try:
            self._send(self._letter())
            job = self._insisting(lambda: self._link.get(self._ticket.job, Job))
            spec = job.spec if job.session_host == self._host else replace(job.spec, session=None)
            clone = self._clone_for(job)
            make_room(spec, clone)
            result = self._execute(spec, clone)
            return result, self._with_work(result, clone)
        except FoundryError as error:
            result = RunResult(outcome_of(error), self._engine.redact(f"On {self._host}: {error}"))
            return result, replace(self._letter(), work=result)
        finally:
            reading.cancel()

    def close(self, letter: ProgressReport) -> None:
        try:
            self._insisting(lambda: self._link.complete(self._claim, letter))
        except (Gone, Unreachable):
            raise
        except FoundryError as error:
            bare = replace(letter, work=RunResult(Outcome.CHECKS_FAILED, str(error)), bundle=None, images={})
            self._insisting(lambda: self._link.complete(self._claim, bare))

    def end(self) -> None:
        self._over.set()

    def _clone_for(self, job: Job) -> Clone:
        """The worker asks its own GitHub where the repo is, so that no job can send its token elsewhere."""
        engine, name = self._engine, job.spec.repo
        if isinstance(repo := reads.repos(engine.github, [name])[name], FoundryError):
            raise repo
        checkout = next((p.checkout for p in known_projects(engine)[0] if p.name.lower() == name.lower()), "")
        plain = engine.clone(repo, checkout)
        clone = WorkersClone(plain.path, plain.url, engine.token, plain.checkout)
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
        tree = Worktree(clone, settings.worktree_dir(spec.task_id), spec.policy)
        beginning_file(settings, spec.id).unlink(missing_ok=True)
        sent, saved_files = 0, ""
        pause, save_at = FIRST_SAVE, time.monotonic() + FIRST_SAVE
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(execute, spec, settings, clone, self, self._progress.put)
            # Ever less often, so that even a run of days stays within Temporal's limits on a history.
            while wait([running], timeout=1 + sent / 100).not_done:
                letter = None
                if due := time.monotonic() > save_at:
                    work = with_edits(RunResult(Outcome.STOPPED), settings, spec.id, tree)
                    if work.start or not spec.request.purpose.writes:
                        pause = min(2 * pause, LONGEST_SAVE)
                    save_at = time.monotonic() + pause
                    with suppress(FoundryError):  # A save that fails must not cost the run its result.
                        files = work.commit and clone.tree_of(work.commit)
                        if files and files != saved_files:
                            letter, saved_files = self._with_work(work, clone), files
                if due or not self._progress.empty():
                    with suppress(FoundryError):
                        self._send(letter or self._letter())
                    sent += 1
            return running.result()

    def _letter(self) -> ProgressReport:
        news = [self._progress.get() for _ in range(self._progress.qsize())]
        return ProgressReport(
            self._host,
            time.monotonic() - self._began,
            said=tuple(
                TranscriptEntry(each.kind, self._engine.redact(each.text))
                for each in news
                if isinstance(each, TranscriptEntry)
            ),
            usage=next((each for each in reversed(news) if isinstance(each, Usage)), None),
            session=next((each for each in reversed(news) if isinstance(each, Session)), None),
            acknowledged=tuple(self._acknowledged),
        )

    def _with_work(self, work: RunResult, clone: Clone) -> ProgressReport:
        engine, bundle, images = self._engine, None, {}
        if work.commit:
            secrets = (engine.token, *secret_values(engine.settings))
            try:
                bundle = bundles.pack(clone, [work.commit], clone.parents(work.commit), secrets)
            except FoundryError as error:
                work = RunResult(Outcome.CHECKS_FAILED, engine.redact(str(error)))
        if shots := work.screenshots:
            images = {n: os.fsencode(clone.git("cat-file", "blob", f"{shots.commit}:{n}")) for n in shots.names}
        return replace(self._letter(), work=work, bundle=bundle, images=images)

    def _send(self, letter: ProgressReport) -> None:
        self._insisting(lambda: self._link.send(self._claim.workflow, "letter", letter))

    def _insisting(self, call: Callable[[], T]) -> T:
        while True:
            try:
                return call()
            except Unreachable:
                if self._over.wait(1):
                    raise

    def _keep_alive(self) -> None:
        """Once Temporal must have given this worker up, the run is somebody else's and only costs money here."""
        heard, lost_after = time.monotonic(), self._ticket.lost_after
        while time.monotonic() - heard < lost_after and not self._over.wait(min(lost_after / 5, 10)):
            try:
                self._link.heartbeat(self._claim)
                heard = time.monotonic()
            except Gone:
                break
            except FoundryError:
                continue
        self._over.set()

    def _read_mail(self) -> None:
        with suppress(Empty):
            while entry := self._entries.get_nowait():
                if entry.kind == "message":
                    with suppress(FoundryError):  # It stays pending, and so starts a run of its own.
                        message = self._link.get(decode(entry.parcel, Blob), Message)
                        self._messages[message.id] = message
                elif entry.kind != "letter":
                    self._stopped = True

    def pending(self) -> Sequence[Message]:
        self._read_mail()
        return [message for message in list(self._messages.values()) if message.id not in self._acknowledged]

    def acknowledge(self, message: Message) -> None:
        self._acknowledged.append(message.id)

    def should_stop(self) -> bool:
        self._read_mail()
        return self._stopped or self._over.is_set() or self._closing.is_set()
