"""One run, as the controller tends it: sending its job out, and taking in what comes back."""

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
from foundry_gh.remote.wire import Blob, Job, ProgressReport, Ticket, decode, encode, queue_for

if TYPE_CHECKING:
    from foundry_gh.remote.temporal_client import Entry, TemporalClient

TICK = 0.2


def update_away(engine: Engine, run_id: int, **changes: Any) -> None:
    with engine.registry.transaction():
        if (run := engine.registry.run(run_id)).live and run.remote:
            engine.registry.update_run(run_id, remote=replace(run.remote, **changes))


class RunProxy:
    """Stands where a local run's process would, between one run's `Line` and its workflow."""

    def __init__(self, engine: Engine, link: "TemporalClient", run: Run, news: threading.Event) -> None:
        self._engine, self._link, self._run, self._news = engine, link, run, news
        self._line = RunChannel(engine, run)
        # Run ids repeat from one registry to the next, and Temporal remembers the old ones.
        self._workflow = f"foundry-run-{run.id}-{run.started_at:.0f}"
        self._job_file = engine.settings.run_dir(run.id) / "job"

    def attend(self) -> None:
        engine = self._engine
        if self._run.live and (job := self._dispatch()):
            self._follow(job)
        self._news.set()
        self._link.cancel(self._workflow)
        if self._job_file.exists():
            _, ticket = self._saved_job()
            self._link.discard(ticket.job)
            self._job_file.unlink()
        stop_relaying(engine.registry, self._run.id)

    def _dispatch(self) -> Job | None:
        """The job is saved first, so that the work is checked against the very job that the worker was given."""
        engine, run = self._engine, self._run
        if not self._job_file.exists():
            try:
                job = jobs.make_job(engine, run)
                parcel = self._link.put(job)
            except FoundryError as error:
                runs.end_remote_run(engine, run.id, outcome_of(error), engine.redact(str(error)))
                return None
            queue = queue_for(run.request.agent_model.agent, run.request.purpose)
            priority = list(Purpose).index(run.request.purpose) + 1
            ticket = Ticket(parcel, queue, priority, job.spec.timeout, engine.settings.worker_timeout)
            with replacing(self._job_file) as draft:
                draft.write_bytes(encode((job, ticket)))
        job, ticket = self._saved_job()
        if not run.host:
            self._link.start(self._workflow, ticket)
        self._acknowledge(job.told)
        return job

    def _saved_job(self) -> tuple[Job, Ticket]:
        return decode(self._job_file.read_bytes(), tuple[Job, Ticket])

    def _follow(self, job: Job) -> None:
        entries: SimpleQueue[Entry] = SimpleQueue()
        sent, cancelled = set(), False
        assert self._run.remote
        reading = self._link.follow(self._workflow, self._run.remote.heard, entries)
        try:
            while (run := self._engine.registry.run(self._run.id)).live:
                with suppress(Empty):
                    self._take(job, entries.get(timeout=TICK), run)
                    continue
                if not cancelled and self._line.should_stop():
                    cancelled = True
                    self._link.cancel(self._workflow)
                for message in self._line.pending():
                    if message.id not in sent and not cancelled:
                        self._link.send(self._workflow, "message", message)
                        sent.add(message.id)
        finally:
            reading.cancel()

    def _take(self, job: Job, entry: "Entry", run: Run) -> None:
        engine, host = self._engine, run.host or "Its worker"
        match entry.kind:
            case "letter" | "result":
                try:
                    self._read(job, entry, run)
                except Unreachable:
                    raise
                except FoundryError as error:
                    outcome = Outcome.CRASHED if isinstance(error, Refused) else Outcome.BLOCKED
                    runs.end_remote_run(
                        engine, run.id, outcome, engine.redact(f"The work of {host} was not taken. {error}")
                    )
            case "stop" if not run.host:
                runs.end_remote_run(engine, run.id, Outcome.STOPPED)
            case "lost":
                runs.end_remote_run(engine, run.id, Outcome.UNREACHABLE, f"{host} fell silent.")
            case "hung":
                runs.end_remote_run(engine, run.id, Outcome.TIMED_OUT, f"The run hung on {host}.")
            case "gone":
                runs.end_remote_run(engine, run.id, Outcome.UNREACHABLE, "Temporal no longer has the run.")

    def _read(self, job: Job, entry: "Entry", run: Run) -> None:
        engine, parcel, last = self._engine, decode(entry.parcel, Blob), entry.kind == "result"
        letter = self._link.get(parcel, ProgressReport)
        update_away(engine, run.id, host=letter.host, waiting="", seconds=min(letter.seconds, job.spec.timeout))
        if not run.host:
            self._news.set()
        work: RunResult | None = jobs.bring_home(engine, job, letter, last=last) if letter.work or last else None
        for progress in (*letter.said, letter.usage, letter.session):
            if progress:
                self._line.emit(progress)
        self._acknowledge(letter.acknowledged)
        if work and work.commit:
            saved = RunResult(Outcome.STOPPED, start=work.start, on_remote=work.on_remote, commit=work.commit)
            update_away(engine, run.id, work=saved)
        if work and last and (work.commit or work.outcome in (Outcome.DONE, Outcome.NO_CHANGE)):
            runs.finish(engine, run.id, work)
        elif work and last:
            runs.end_remote_run(engine, run.id, work.outcome, work.error, work.resets_at)
        update_away(engine, run.id, heard=entry.number)
        self._link.discard(parcel)

    def _acknowledge(self, ids: Sequence[int]) -> None:
        for message in self._line.pending():
            if message.id in ids:
                self._line.acknowledge(message)
