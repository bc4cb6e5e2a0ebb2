"""The controller's one process for all runs on workers. All that it knows is on disk, so it may die at any time."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.run import Outcome, Purpose, Run, RunResult
from foundry_gh.engine import runs
from foundry_gh.engine.context import Engine
from foundry_gh.engine.work import Line
from foundry_gh.remote import connect, jobs
from foundry_gh.remote.wire import Job, Letter, Offer, Parcel, Ticket, decode, encode, queue_for
from foundry_gh.runner.__main__ import make_a_pass

if TYPE_CHECKING:
    from foundry_gh.remote.link import Entry, Link

TICK = 0.2
ROLL_CALL_SECONDS = 2
OUTAGE_SECONDS = 60
"""After this the relay ends. The next pass starts another, with whatever the settings are by then."""
NOTICE_AFTER = 900

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._link: Link | None = None
        self._threads: dict[int, threading.Thread] = {}
        self._news = threading.Event()
        self._pass = threading.Thread()

    def serve(self) -> bool:
        """True if it ended for want of runs."""
        called, in_touch, trouble = 0.0, time.monotonic(), ""
        while (open_runs := runs.relayed(self.engine)) or self._news.is_set() or self._pass.is_alive():
            if time.monotonic() - called > ROLL_CALL_SECONDS:
                trouble, called = self._call_the_roll(), time.monotonic()
                in_touch = in_touch if trouble else called
                self._threads = {run_id: thread for run_id, thread in self._threads.items() if thread.is_alive()}
            if called - in_touch > OUTAGE_SECONDS and not self._pass.is_alive():
                return False
            for run_id in () if trouble else set(open_runs).difference(self._threads):
                self._threads[run_id] = threading.Thread(target=self._attend, args=[run_id], daemon=True)
                self._threads[run_id].start()
            # One pass at a time, however many runs end together.
            if self._news.is_set() and not self._pass.is_alive():
                self._news.clear()
                self._pass = threading.Thread(target=make_a_pass)
                self._pass.start()
            time.sleep(TICK / 2)
        return True

    def _call_the_roll(self) -> str:
        """Tells each run what it waits for, and returns what is wrong with the link."""
        engine, offers, trouble = self.engine, [], ""
        try:
            self._link = self._link or connect(engine.settings)
            offers = self._link.workers()
        except FoundryError as error:
            trouble = engine.safe(str(error))
        for run in engine.registry.live_runs():
            if not run.away:
                continue
            # The client's own words change from try to try, and each new reason would be an event.
            same = trouble and run.away.waiting.partition(": ")[0] == trouble.partition(": ")[0]
            obstacle = run.away.waiting if same else trouble or ("" if run.host else _lack(run, offers))
            if trouble and run.stopping:
                runs.end_away(engine, run.id, Outcome.STOPPED)
            elif obstacle and run.order.purpose is Purpose.ASK:
                runs.end_away(engine, run.id, Outcome.UNREACHABLE, obstacle)
            elif obstacle and engine.clock.awake() - run.started_awake > NOTICE_AFTER and not run.host:
                engine.log(run.task, "note", obstacle, key=f"no worker:{run.id}", notice=True)
            waiting = obstacle or ("" if run.host else runs.WAITING_FOR_A_WORKER)
            if waiting != run.away.waiting:
                _update(engine, run.id, waiting=waiting)
                self._news.set()
        return trouble

    def _attend(self, run_id: int) -> None:
        """If this ends early, the next roll call starts it again from where the registry says it was."""
        assert self._link
        engine = Engine()
        try:
            Attendant(engine, self._link, engine.registry.run(run_id), self._news).attend()
        except FoundryError as error:
            log.warning("Run %s: %s", run_id, engine.safe(str(error)))
        except Exception as error:
            log.exception("A bug in Foundry, met in run %s:", run_id)
            runs.end_away(engine, run_id, Outcome.CRASHED, f"Foundry itself failed: {error!r}. See relay.log.")
            self._news.set()


def _lack(run: Run, offers: Sequence[Offer]) -> str:
    agent = run.order.choice.agent
    if not (able := [offer for offer in offers if agent in offer.agents]):
        return f"Waiting: no worker offers {agent}. Start one with `foundry worker`."
    return f"Waiting: {agent} is resting on every worker." if all(agent in offer.resting for offer in able) else ""


def _update(engine: Engine, run_id: int, **changes: Any) -> None:
    with engine.registry.transaction():
        if (run := engine.registry.run(run_id)).live and run.away:
            engine.registry.update_run(run_id, away=replace(run.away, **changes))


class Attendant:
    """Stands where a local run's process would, between one run's `Line` and its workflow."""

    def __init__(self, engine: Engine, link: "Link", run: Run, news: threading.Event) -> None:
        self._engine, self._link, self._run, self._news = engine, link, run, news
        self._line = Line(engine, run)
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
            self._link.discard(decode(self._job_file.read_bytes(), tuple[Job, Ticket])[1].job)
            self._job_file.unlink()
        with engine.registry.transaction():
            engine.registry.remember("relayed", [other for other in runs.relayed(engine) if other != self._run.id])

    def _dispatch(self) -> Job | None:
        """The job is saved first, so that the work is checked against the very job that the worker was given."""
        engine, run = self._engine, self._run
        if not self._job_file.exists():
            try:
                job = jobs.make_job(engine, run)
                purpose, parcel = run.order.purpose, self._link.put(job)
            except FoundryError as error:
                outcome = Outcome.UNREACHABLE if isinstance(error, Unreachable) else Outcome.BLOCKED
                runs.end_away(engine, run.id, outcome, engine.safe(str(error)))
                return None
            queue, priority = queue_for(run.order.choice.agent, purpose), list(Purpose).index(purpose) + 1
            ticket = Ticket(parcel, queue, priority, job.spec.timeout, engine.settings.worker_timeout)
            self._job_file.with_suffix(".new").write_bytes(encode((job, ticket)))
            self._job_file.with_suffix(".new").replace(self._job_file)
        job, ticket = decode(self._job_file.read_bytes(), tuple[Job, Ticket])
        if not run.host:
            self._link.start(self._workflow, ticket)
        self._acknowledge(job.told)
        return job

    def _follow(self, job: Job) -> None:
        entries: SimpleQueue[Entry] = SimpleQueue()
        sent, cancelled = set(), False
        assert self._run.away
        reading = self._link.follow(self._workflow, self._run.away.heard, entries)
        try:
            while (run := self._engine.registry.run(self._run.id)).live:
                with suppress(Empty):
                    self._take(job, entries.get(timeout=TICK), run)
                    continue
                if not cancelled and (cancelled := self._line.should_stop()):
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
                    runs.end_away(engine, run.id, outcome, engine.safe(f"The work of {host} was not taken. {error}"))
            case "stop" if not run.host:
                runs.end_away(engine, run.id, Outcome.STOPPED)
            case "lost":
                runs.end_away(engine, run.id, Outcome.UNREACHABLE, f"{host} fell silent.")
            case "hung":
                runs.end_away(engine, run.id, Outcome.TIMED_OUT, f"The run hung on {host}.")
            case "gone":
                runs.end_away(engine, run.id, Outcome.UNREACHABLE, "Temporal no longer has the run.")

    def _read(self, job: Job, entry: "Entry", run: Run) -> None:
        engine, parcel, last = self._engine, decode(entry.parcel, Parcel), entry.kind == "result"
        letter = self._link.get(parcel, Letter)
        _update(engine, run.id, host=letter.host, waiting="", seconds=min(letter.seconds, job.spec.timeout))
        if not run.host:
            self._news.set()
        work: RunResult | None = jobs.bring_home(engine, job, letter, last=last) if letter.work or last else None
        for progress in (*letter.said, letter.usage, letter.session):
            if progress:
                self._line.emit(progress)
        self._acknowledge(letter.acknowledged)
        if work and work.commit:
            saved = RunResult(Outcome.STOPPED, start=work.start, on_remote=work.on_remote, commit=work.commit)
            _update(engine, run.id, work=saved)
        if work and last and (work.commit or work.outcome in (Outcome.DONE, Outcome.NO_CHANGE)):
            runs.finish(engine, run.id, work)
        elif work and last:
            runs.end_away(engine, run.id, work.outcome, work.error, work.resets_at)
        _update(engine, run.id, heard=entry.number)
        self._link.discard(parcel)

    def _acknowledge(self, ids: Sequence[int]) -> None:
        for message in self._line.pending():
            if message.id in ids:
                self._line.acknowledge(message)
