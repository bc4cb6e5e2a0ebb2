"""The controller's one process for all runs on workers. All that it knows is on disk, so it may die at any time."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import Outcome, Purpose, Run
from foundry_gh.engine import runs
from foundry_gh.engine.context import Engine
from foundry_gh.remote import connect
from foundry_gh.remote.launcher import WAITING_FOR_A_WORKER, relayed_runs
from foundry_gh.remote.run_proxy import RunProxy, update_away
from foundry_gh.remote.wire import Offer
from foundry_gh.runner.__main__ import make_a_pass

if TYPE_CHECKING:
    from foundry_gh.remote.temporal_client import TemporalClient

TICK = 0.1
ROLL_CALL_SECONDS = 2
OUTAGE_SECONDS = 60
"""After this the relay ends. The next pass starts another, with whatever the settings are by then."""
NOTICE_AFTER = 900

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._link: TemporalClient | None = None
        self._threads: dict[int, threading.Thread] = {}
        self._news = threading.Event()
        self._pass = threading.Thread()

    def serve(self) -> bool:
        """True if it ended for want of runs."""
        called, in_touch, trouble = 0.0, time.monotonic(), ""
        while (open_runs := relayed_runs(self.engine.registry)) or self._news.is_set() or self._pass.is_alive():
            if time.monotonic() - called > ROLL_CALL_SECONDS:
                trouble, called = self._call_the_roll(), time.monotonic()
                if not trouble:
                    in_touch = called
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
            time.sleep(TICK)
        return True

    def _call_the_roll(self) -> str:
        """Tells each run what it waits for, and returns what is wrong with the link."""
        engine, offers, trouble = self.engine, [], ""
        try:
            self._link = self._link or connect(engine.settings)
            offers = self._link.workers()
        except FoundryError as error:
            trouble = engine.redact(str(error))
        for run in engine.registry.live_runs():
            if not run.remote:
                continue
            obstacle = _obstacle(run, run.remote.waiting, trouble, offers)
            if trouble and run.stopping:
                runs.end_remote_run(engine, run.id, Outcome.STOPPED)
            elif obstacle and run.request.purpose is Purpose.ASK:
                runs.end_remote_run(engine, run.id, Outcome.UNREACHABLE, obstacle)
            elif obstacle and engine.clock.awake() - run.started_awake > NOTICE_AFTER and not run.host:
                engine.log(run.task, "note", obstacle, key=f"no worker:{run.id}", notice=True)
            waiting = obstacle or ("" if run.host else WAITING_FOR_A_WORKER)
            if waiting != run.remote.waiting:
                update_away(engine, run.id, waiting=waiting)
                self._news.set()
        return trouble

    def _attend(self, run_id: int) -> None:
        """If this ends early, the next roll call starts it again from where the registry says it was."""
        assert self._link
        engine = Engine()
        try:
            RunProxy(engine, self._link, engine.registry.run(run_id), self._news).attend()
        except FoundryError as error:
            log.warning("Run %s: %s", run_id, engine.redact(str(error)))
        except Exception as error:
            log.exception("A bug in Foundry, met in run %s:", run_id)
            runs.end_remote_run(engine, run_id, Outcome.CRASHED, f"Foundry itself failed: {error!r}. See relay.log.")
            self._news.set()


def _obstacle(run: Run, known: str, trouble: str, offers: Sequence[Offer]) -> str:
    """What holds a run up, other than a wait for a free slot."""
    if trouble:
        # The client's own words change from try to try, and each new reason would be an event.
        return known if known.partition(": ")[0] == trouble.partition(": ")[0] else trouble
    if run.host:
        return ""
    agent = run.request.agent_model.agent
    if not (able := [offer for offer in offers if agent in offer.agents]):
        return f"Waiting: no worker offers {agent}. Start one with `foundry worker`."
    return f"Waiting: {agent} is resting on every worker." if all(agent in offer.resting for offer in able) else ""
