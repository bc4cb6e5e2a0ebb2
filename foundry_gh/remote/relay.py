"""The controller's one process for all runs on workers. All that it knows is on disk, so it may die at any time."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.events import Once
from foundry_gh.core.run import Outcome, Purpose, Run
from foundry_gh.engine import runs
from foundry_gh.engine.context import Engine
from foundry_gh.remote.connection import connect
from foundry_gh.remote.launcher import WAITING_FOR_A_WORKER, relayed_runs
from foundry_gh.remote.run_proxy import RunProxy, update_remote_state
from foundry_gh.remote.wire import Offer
from foundry_gh.runner.__main__ import make_a_pass

if TYPE_CHECKING:
    from foundry_gh.remote.temporal_client import TemporalClient

TICK = 0.1
WORKER_CHECK_SECONDS = 2
OUTAGE_SECONDS = 60
"""After this the relay ends. The next pass starts another, with whatever the settings are by then."""
NOTICE_AFTER = 900

log = logging.getLogger(__name__)


class WorkerRelay:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._client: TemporalClient | None = None
        self._threads: dict[int, threading.Thread] = {}
        self._pass_due = threading.Event()
        self._pass = threading.Thread()

    def serve(self) -> bool:
        """Relay until no run is open, and return True. Return False if Temporal stays unreachable."""
        checked_at = 0.0
        connected_at = time.monotonic()
        error = ""
        while (open_runs := relayed_runs(self.engine.registry)) or self._pass_due.is_set() or self._pass.is_alive():
            if time.monotonic() - checked_at > WORKER_CHECK_SECONDS:
                error = self._check_workers()
                checked_at = time.monotonic()
                if not error:
                    connected_at = checked_at
                self._threads = {run_id: thread for run_id, thread in self._threads.items() if thread.is_alive()}
            if checked_at - connected_at > OUTAGE_SECONDS and not self._pass.is_alive():
                return False
            if not error:
                self._start_proxies(open_runs)
            self._start_pass_if_due()
            time.sleep(TICK)
        return True

    def _start_proxies(self, run_ids: Sequence[int]) -> None:
        for run_id in set(run_ids).difference(self._threads):
            self._threads[run_id] = threading.Thread(target=self._run_proxy, args=[run_id], daemon=True)
            self._threads[run_id].start()

    def _start_pass_if_due(self) -> None:
        # One pass at a time, however many runs end together.
        if self._pass_due.is_set() and not self._pass.is_alive():
            self._pass_due.clear()
            self._pass = threading.Thread(target=make_a_pass)
            self._pass.start()

    def _check_workers(self) -> str:
        """Record what each run is waiting for, and return the connection's error, if any."""
        engine = self.engine
        offers = []
        connection_error = ""
        try:
            self._client = self._client or connect(engine.settings)
            offers = self._client.workers()
        except FoundryError as error:
            connection_error = engine.redact(str(error))
        for run in engine.registry.live_runs():
            if not run.remote:
                continue
            blocked = _blocking_reason(run, run.remote.waiting, connection_error, offers)
            if connection_error and run.stopping:
                runs.end_remote_run(engine, run.id, Outcome.STOPPED)
            elif blocked and run.request.purpose is Purpose.ASK:
                runs.end_remote_run(engine, run.id, Outcome.UNREACHABLE, blocked)
            elif blocked and engine.clock.awake() - run.started_awake > NOTICE_AFTER and not run.host:
                engine.log(run.task, Once(f"no worker:{run.id}"), blocked, notice=True)
            waiting = blocked or ("" if run.host else WAITING_FOR_A_WORKER)
            if waiting != run.remote.waiting:
                update_remote_state(engine, run.id, waiting=waiting)
                self._pass_due.set()
        return connection_error

    def _run_proxy(self, run_id: int) -> None:
        """Follow one run. If this ends early, it is started again from where the registry says it was."""
        assert self._client
        engine = Engine()
        try:
            RunProxy(engine, self._client, engine.registry.run(run_id), self._pass_due).run()
        except FoundryError as error:
            log.warning("Run %s: %s", run_id, engine.redact(str(error)))
        except Exception as error:
            log.exception("A bug in Foundry, met in run %s:", run_id)
            runs.end_remote_run(engine, run_id, Outcome.CRASHED, f"Foundry itself failed: {error!r}. See relay.log.")
            self._pass_due.set()


def _blocking_reason(run: Run, known: str, connection_error: str, offers: Sequence[Offer]) -> str:
    """Say what holds a run up, other than a wait for a free slot."""
    if connection_error:
        # The client's own words change from try to try, and each new reason would be an event.
        same_cause = known.partition(": ")[0] == connection_error.partition(": ")[0]
        return known if same_cause else connection_error
    if run.host:
        return ""
    agent = run.request.agent_model.agent
    able = [offer for offer in offers if agent in offer.agents]
    if not able:
        return f"Waiting: no worker offers {agent}. Start one with `foundry worker`."
    if all(agent in offer.resting for offer in able):
        return f"Waiting: {agent} is unavailable on every worker, for a usage limit, a sign-in or an outage."
    return ""
