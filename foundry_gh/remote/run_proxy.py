"""One remote run on the controller: sending its job out, and recording what comes back."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from foundry_gh.atomic import replacing
from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.run import Outcome, Purpose, Run, RunResult
from foundry_gh.engine import runs
from foundry_gh.engine.context import Engine
from foundry_gh.engine.work import RunChannel
from foundry_gh.execute.run import outcome_of
from foundry_gh.remote import jobs
from foundry_gh.remote.launcher import stop_relaying
from foundry_gh.remote.wire import MESSAGE_SIGNAL, Blob, Job, ProgressReport, Ticket, decode, encode, queue_for

if TYPE_CHECKING:
    from foundry_gh.remote.temporal_client import HistoryEntry, TemporalClient

TICK = 0.2
LOWEST_PRIORITY = 5
"""Temporal has five levels, unless its server is set up for more."""


def update_remote_state(engine: Engine, run_id: int, **changes: Any) -> None:
    with engine.registry.transaction():
        if (run := engine.registry.run(run_id)).live and run.remote:
            engine.registry.update_run(run_id, remote=replace(run.remote, **changes))


class RunProxy:
    """A stand-in for a local run's process, between the run's `RunChannel` and its workflow."""

    def __init__(self, engine: Engine, client: "TemporalClient", run: Run, pass_due: threading.Event) -> None:
        self._engine = engine
        self._client = client
        self._run = run
        self._pass_due = pass_due
        self._channel = RunChannel(engine, run)
        # Run ids repeat from one registry to the next, and Temporal remembers the old ones.
        self._workflow = f"foundry-run-{run.id}-{run.started_at:.0f}"
        self._job_file = engine.settings.run_dir(run.id) / "job"

    def run(self) -> None:
        engine = self._engine
        if self._run.live and (job := self._dispatch()):
            self._follow(job)
        self._pass_due.set()
        self._client.cancel(self._workflow)
        if self._job_file.exists():
            _, ticket = self._saved_job()
            self._client.discard(ticket.job)
            self._job_file.unlink()
        stop_relaying(engine.registry, self._run.id)

    def _dispatch(self) -> Job | None:
        """Start the workflow. The job is saved first, so that the work is checked against the job that was sent."""
        engine = self._engine
        run = self._run
        if not self._job_file.exists():
            try:
                job = jobs.make_job(engine, run)
                blob = self._client.put(job)
            except FoundryError as error:
                runs.end_remote_run(engine, run.id, outcome_of(error), engine.redact(str(error)))
                return None
            queue = queue_for(run.request.agent_model.agent, run.request.purpose)
            priority = min(list(Purpose).index(run.request.purpose) + 1, LOWEST_PRIORITY)
            ticket = Ticket(blob, queue, priority, job.spec.timeout, engine.settings.worker_timeout)
            with replacing(self._job_file) as draft:
                draft.write_bytes(encode((job, ticket)))
        job, ticket = self._saved_job()
        if not run.host:
            self._client.start(self._workflow, ticket)
        self._acknowledge(job.included_messages)
        return job

    def _saved_job(self) -> tuple[Job, Ticket]:
        return decode(self._job_file.read_bytes(), tuple[Job, Ticket])

    def _follow(self, job: Job) -> None:
        entries: SimpleQueue[HistoryEntry] = SimpleQueue()
        sent = set()
        cancelled = False
        assert self._run.remote
        reading = self._client.follow(self._workflow, self._run.remote.heard, entries)
        try:
            while (run := self._engine.registry.run(self._run.id)).live:
                with suppress(Empty):
                    self._handle_entry(job, entries.get(timeout=TICK), run)
                    continue
                if not cancelled and self._channel.should_stop():
                    cancelled = True
                    self._client.cancel(self._workflow)
                for message in self._channel.pending():
                    if message.id not in sent and not cancelled:
                        self._client.send(self._workflow, MESSAGE_SIGNAL, message)
                        sent.add(message.id)
        finally:
            reading.cancel()

    def _handle_entry(self, job: Job, entry: "HistoryEntry", run: Run) -> None:
        engine = self._engine
        host = run.host or "Its worker"
        match entry.kind:
            case "progress" | "result":
                try:
                    self._handle_report(job, entry, run)
                except Unreachable:
                    raise
                except FoundryError as error:
                    outcome = Outcome.CRASHED if isinstance(error, Refused) else Outcome.BLOCKED
                    reason = engine.redact(f"The work of {host} was not taken. {error}")
                    runs.end_remote_run(engine, run.id, outcome, reason)
            case "stop" if not run.host:
                runs.end_remote_run(engine, run.id, Outcome.STOPPED)
            case "lost":
                runs.end_remote_run(engine, run.id, Outcome.UNREACHABLE, f"{host} fell silent.")
            case "hung":
                runs.end_remote_run(engine, run.id, Outcome.TIMED_OUT, f"The run hung on {host}.")
            case "gone":
                runs.end_remote_run(engine, run.id, Outcome.UNREACHABLE, "Temporal no longer has the run.")

    def _handle_report(self, job: Job, entry: "HistoryEntry", run: Run) -> None:
        engine = self._engine
        blob = decode(entry.blob, Blob)
        last = entry.kind == "result"
        report = self._client.get(blob, ProgressReport)
        update_remote_state(engine, run.id, host=report.host, waiting="", seconds=min(report.seconds, job.spec.timeout))
        if not run.host:
            self._pass_due.set()
        work: RunResult | None = jobs.accept_work(engine, job, report, last=last) if report.work or last else None
        for progress in (*report.transcript, report.usage, report.session):
            if progress:
                self._channel.emit(progress)
        self._acknowledge(report.acknowledged)
        if work and work.commit:
            saved = RunResult(Outcome.STOPPED, start=work.start, on_remote=work.on_remote, commit=work.commit)
            update_remote_state(engine, run.id, work=saved)
        if work and last and (work.commit or work.message or work.outcome in (Outcome.DONE, Outcome.NO_CHANGE)):
            runs.finish(engine, run.id, work)
        elif work and last:
            runs.end_remote_run(engine, run.id, work.outcome, work.error, work.resets_at, work.blocked_hosts)
        update_remote_state(engine, run.id, heard=entry.number)
        self._client.discard(blob)

    def _acknowledge(self, ids: Sequence[int]) -> None:
        for message in self._channel.pending():
            if message.id in ids:
                self._channel.acknowledge(message)
