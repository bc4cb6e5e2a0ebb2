"""`foundry daemon`: timers round the engine, and the bot. It holds no state, so it can be stopped at any moment."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from queue import Empty, SimpleQueue

from apscheduler.schedulers.background import BackgroundScheduler

from foundry_gh.core.errors import FoundryError, Refused, disk_errors
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.daemon import upkeep
from foundry_gh.daemon.poller import Poller
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import daemon_lock
from foundry_gh.notify import alarm
from foundry_gh.notify.channels import deliver
from foundry_gh.registry.locks import try_lock

TICKS_AT_ONCE = 8
BOT_STOP_SECONDS = 10
EVENTS_AT_ONCE = 500

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self) -> None:
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
        logging.getLogger("foundry_gh").setLevel(logging.INFO)
        # It warns of each tick that it skips, which a slow pass makes normal.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._poller = Poller()
        self._last_logged = self._poller.engine.registry.last_id("events")
        self._settings: Settings | None = None
        self._job_errors: dict[object, Exception | None] = {}
        """How each job ended when it last ran."""
        self._bot: tuple[threading.Thread, threading.Event] | None = None
        # By default a job that is a second late is dropped, as every job is after the laptop has slept.
        self._scheduler = BackgroundScheduler(job_defaults={"misfire_grace_time": None, "coalesce": True})

    def run(self, *, web: bool) -> None:
        settings = self._poller.engine.settings
        signals = _catch_signals()
        lock = try_lock(daemon_lock(settings))
        if not lock:
            raise Refused("A daemon is already running. `foundry status` shows its last pass.")
        with lock, ExitStack() as stack:
            lock.truncate(0)
            os.write(lock.fileno(), str(os.getpid()).encode())
            if web:
                from foundry_gh.web.server import serving

                link = stack.enter_context(serving(self._open_engine))
                # A service's log is no place for a link that can merge.
                where = link if sys.stdout.isatty() else f"see {settings.home}/web-link"
                print(f"The dashboard: {where}", flush=True)
            self._start_timers()
            received = self._wait_for(signals)
            self._scheduler.pause()
            self._stop_bot()
        log.info("%s Agents go on.", "Restarting." if received == signal.SIGUSR1 else "Stopped.")
        if received == signal.SIGUSR1:
            # The command by the name that it was started with, which an update has pointed at the new version.
            command = sys.argv[:1] if os.access(sys.argv[0], os.X_OK) else [sys.executable, "-m", "foundry_gh"]
            os.execve(command[0], [*command, *sys.argv[1:]], self._poller.environ)
        # A pass may be waiting on a slow remote. The next one finishes whatever it had begun.
        os._exit(0)

    def _wait_for(self, signals: SimpleQueue[int]) -> int:
        """The timers go by wall time, so while this waits it sets them back whenever the clock is set back."""
        offset = time.time() - time.monotonic()
        while True:
            with suppress(Empty):
                return signals.get(timeout=1)
            earlier, offset = offset, time.time() - time.monotonic()
            if earlier - offset > 1:
                log.info("The clock was set back by %.0f s.", earlier - offset)
                for job in self._scheduler.get_jobs():
                    job.modify(next_run_time=job.next_run_time - timedelta(seconds=earlier - offset))

    def _start_timers(self) -> None:
        """Starts every timer but the poller's, which `_apply_settings` sets."""
        scheduler, poller = self._scheduler, self._poller
        scheduler.add_job(self._apply_settings, "interval", seconds=1, next_run_time=datetime.now())
        scheduler.add_job(self._run_job, "interval", [lambda: deliver(poller.engine)], seconds=1)
        scheduler.add_job(self._run_job, "interval", [self._log_events], seconds=1)
        scheduler.add_job(self._sound_the_alarm, "interval", seconds=1)
        cleanup = scheduler.add_job(
            self._run_job, "cron", [lambda: upkeep.clean_up(poller.engine)], hour=upkeep.CLEANUP_HOUR
        )
        if upkeep.missed_a_cleanup(poller.engine):
            cleanup.modify(next_run_time=datetime.now())
        scheduler.start()

    def _run_job(self, job: Callable[[], None]) -> None:
        """A full disk or a damaged registry is logged once, and the job is tried until it works again."""
        try:
            with disk_errors():
                job()
            self._job_errors[job] = None
        except FoundryError as error:
            if str(error) not in {*map(str, list(self._job_errors.values())), *self._poller.logged_problems}:
                log.warning("%s", self._poller.engine.redact(str(error)))
            self._job_errors[job] = error
        except Exception as bug:
            self._job_errors[job] = bug
            raise

    def _sound_the_alarm(self) -> None:
        settings = self._poller.engine.settings
        if errors := [error for error in list(self._job_errors.values()) if error and alarm.is_alarming(error)]:
            alarm.sound(settings, errors[0])
        elif self._poller.tick in self._job_errors:
            alarm.all_clear(settings)

    def _log_events(self) -> None:
        """Logs what tasks do. It is read from the registry, since runs and commands are processes of their own."""
        for event in self._poller.engine.registry.events(None, after=self._last_logged, most=EVENTS_AT_ONCE):
            log.info("%s: %s", event.task or "foundry", one_line(event.text, 1000))
            self._last_logged = event.id

    def _open_engine(self) -> Engine:
        """Opens an engine with the settings in force, so that a mistake in the file does not break `/halt`."""
        return Engine(self._poller.engine.settings)

    def _apply_settings(self) -> None:
        earlier, settings = self._settings, self._poller.engine.settings
        self._settings = settings
        if not earlier or earlier.poll_seconds != settings.poll_seconds:
            timing = {"seconds": settings.poll_seconds, "next_run_time": datetime.now(), "max_instances": TICKS_AT_ONCE}
            self._scheduler.add_job(
                self._run_job, "interval", [self._poller.tick], id="tick", replace_existing=True, **timing
            )
            log.info("Looking at GitHub every %g s.", settings.poll_seconds)
        if not settings.known_projects and (not earlier or earlier.known_projects):
            log.warning("No labelled issue is taken until KNOWN_PROJECTS is set in %s.", settings.local_file)
        if not earlier or _bot_settings(earlier) != _bot_settings(settings):
            self._stop_bot()
            if settings.tg_listens:
                self._start_bot()

    def _start_bot(self) -> None:
        from foundry_gh.bot.polling import listen

        stop = threading.Event()
        thread = threading.Thread(target=listen, args=[stop, self._open_engine], daemon=True)
        self._bot = thread, stop
        thread.start()

    def _stop_bot(self) -> None:
        if self._bot:
            (thread, stop), self._bot = self._bot, None
            stop.set()
            thread.join(BOT_STOP_SECONDS)


def _catch_signals() -> SimpleQueue[int]:
    """Returns a queue of the signals that stop or restart the daemon. An ignored one, as under nohup, stays so."""
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: signals.put(number))
    return signals


def _bot_settings(settings: Settings) -> list[object]:
    return [getattr(settings, name) for name in settings.__struct_fields__ if "tg_" in name]
