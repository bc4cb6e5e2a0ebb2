"""A machine that offers its agents. It only dials out, and it needs only to read the repos."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from shutil import disk_usage

from foundry_gh.agents.catalog import installed_agents
from foundry_gh.agents.processes import end_all
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.facts import Cooldown
from foundry_gh.core.narration import deed
from foundry_gh.core.policy import REVIEWERS, Policy
from foundry_gh.core.run import Purpose, RunResult
from foundry_gh.core.run_spec import RunSpec
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.text import counted, listed
from foundry_gh.engine.context import Engine
from foundry_gh.engine.cooldowns import cooldown_after
from foundry_gh.execute.context import run_tag
from foundry_gh.install.doctor import try_agent
from foundry_gh.registry.locks import lock, try_lock
from foundry_gh.remote.temporal_client import Claim, TemporalClient
from foundry_gh.remote.wire import Offer, decode, encode, queue_for
from foundry_gh.remote.worker_run import WorkerRun
from foundry_gh.sandbox.wrap import check_sandbox
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.files import delete
from foundry_gh.workspace.worktree import Worktree


class Worker:
    def __init__(
        self, engine: Engine, client: TemporalClient, name: str, slots: int, print_line: Callable[[str], None]
    ) -> None:
        self._engine = engine
        self._name = name
        self._slots = slots
        self._print_line = print_line
        self._client = client
        self._capacity = {Purpose.BUILD: slots, Purpose.ASK: 1}
        """BUILD stands for every run that is not a question."""
        self._free = dict(self._capacity)
        self._cooldowns: dict[str, Cooldown] = {}
        self._slots_changed = threading.Condition()
        self._closing = threading.Event()
        self._run_files = engine.settings.home / "worked"
        """A file for each run, which names its task and its clone."""

    def serve(self) -> None:
        settings = self._engine.settings
        if not (only_worker := try_lock(settings.home / "worker.lock")):
            raise FoundryError(f"A worker is already running in {settings.home}. Give it more --slots instead.")
        with only_worker, suppress(KeyboardInterrupt):
            self._end_leftover_runs()
            # Without a token or the App's key, fail now and not in the first run.
            _ = app.installations() if (app := self._engine.app) else self._engine.token
            check_sandbox(settings)
            if not (agents := tuple(filter(self._is_ready, installed_agents(settings)))):
                raise FoundryError("No agent is installed and signed in here. `foundry diagnose` says what to do.")
            hosting = self._client.host_workflows()
            for agent in agents:
                for kind in self._free:
                    threading.Thread(target=self._take_runs, args=(agent, kind), daemon=True).start()
            self._print_line(
                f"{self._name} offers {listed(agents)} in {counted(self._slots, 'slot')}. Ctrl-C stops it."
            )
            try:
                while not hosting.done():
                    resting = tuple(filter(self._in_cooldown, agents))
                    offer = Offer(self._name, self._slots, agents, resting)
                    self._surviving_outage(partial(self._client.announce, offer))
                raise FoundryError(f"Temporal turned this worker away: {hosting.exception()}")
            finally:
                self._closing.set()
                self._print_line("Sending the work so far home.")
                with self._slots_changed:
                    self._slots_changed.wait_for(lambda: self._free == self._capacity)

    def _end_leftover_runs(self) -> None:
        """End the processes of the runs that were live when an earlier worker died here."""
        self._run_files.mkdir(exist_ok=True)
        for run_file in self._run_files.glob("*.live"):
            end_all(run_tag(self._engine.settings, int(run_file.stem)), ())
            run_file.replace(run_file.with_suffix(""))

    def _is_ready(self, agent: str) -> bool:
        try:
            return bool(list(try_agent(agent, self._engine)))
        except FoundryError as error:
            self._print_line(self._engine.redact(f"{agent} is not offered. {error}"))
            return False

    def _in_cooldown(self, agent: str) -> bool:
        cooldown = self._cooldowns.get(agent)
        return cooldown is not None and cooldown.began <= self._engine.clock.now() < cooldown.until

    def _surviving_outage(self, call: Callable[[], None]) -> None:
        try:
            call()
        except FoundryError as error:
            self._print_line(self._engine.redact(str(error)))
            time.sleep(5)

    def _take_runs(self, agent: str, kind: Purpose) -> None:
        settings = self._engine.settings

        def has_room() -> bool:
            disk = disk_usage(settings.home).free >= settings.min_free_gb * 1e9
            return self._free[kind] > 0 and disk and not self._in_cooldown(agent) and not self._closing.is_set()

        def take_one() -> None:
            if claim := self._client.poll(queue_for(agent, kind), self._name):
                with self._slots_changed:
                    if taken := has_room():
                        self._free[kind] -= 1
                if taken:
                    threading.Thread(target=self._execute, args=(claim, agent, kind), daemon=True).start()
                else:
                    self._client.hand_back(claim)

        while True:
            with self._slots_changed:
                ready = self._slots_changed.wait_for(has_room, timeout=1)
            if ready:
                self._surviving_outage(take_one)

    def _execute(self, claim: Claim, agent: str, kind: Purpose) -> None:
        began = self._engine.clock.now()
        try:
            with ExitStack() as held:
                worker_run = WorkerRun(self._engine, self._client, claim, self._name, self._closing)
                held.callback(worker_run.end)
                result, report = worker_run.work(partial(self._reserve_folders, held))
                # Before the controller hears, or the same run could come straight back.
                self._update_cooldown(agent, result, began)
                worker_run.close(report)
            self._print_line(f"{claim.workflow}: the agent {deed(result.outcome)}.")
        except FoundryError:
            self._print_line(f"{claim.workflow} was given up, since this worker was out of touch.")
        finally:
            with self._slots_changed:
                self._free[kind] += 1
                self._slots_changed.notify_all()
        self._remove_unused()

    def _update_cooldown(self, agent: str, result: RunResult, began: float) -> None:
        if result.outcome.needs_cooldown:
            self._cooldowns[agent] = cooldown_after(
                agent, result, self._cooldowns.get(agent), began, self._engine.clock.now()
            )
            self._print_line(self._cooldowns[agent].text)
        elif not result.outcome.blameless and not self._in_cooldown(agent):
            self._cooldowns.pop(agent, None)

    def _worktree_lock(self, task_id: str) -> Path:
        return self._engine.settings.home / "locks" / f"{task_id}.worktree"

    def _reserve_folders(self, held: ExitStack, spec: RunSpec, clone: Clone) -> None:
        if not re.fullmatch(r"\.*[\w-][\w.-]*", spec.folder):
            raise FoundryError(f"{spec.folder!r} is not a task's id.")
        if spec.request.purpose.writes:
            # A run that Temporal has given up may still be winding down in the same worktree.
            held.enter_context(lock(self._worktree_lock(spec.folder)))
        elif reviewer := spec.request.reviewer:
            if reviewer not in REVIEWERS:
                raise FoundryError(f"{reviewer!r} is not a reviewer.")
            held.enter_context(lock(self._worktree_lock(f"{spec.task_id}+{reviewer}")))
        self._engine.settings.run_dir(spec.id).mkdir(parents=True, exist_ok=True)
        run_file = self._run_files / f"{spec.id}.live"
        run_file.write_bytes(encode((spec.folder, str(clone.path))))
        held.callback(run_file.replace, run_file.with_suffix(""))

    def _remove_unused(self) -> None:
        """Remove the folders of tasks unused for a day, since a worker is not told when a task ends.

        Their edits stay in a ref.
        """
        settings = self._engine.settings
        with lock(settings.home / "locks" / "worked"), suppress(OSError, FoundryError):
            run_files = {
                run_file: decode(run_file.read_bytes(), tuple[str, str]) for run_file in self._run_files.iterdir()
            }
            in_use = {task for run_file, (task, _) in run_files.items() if time.time() - run_file.stat().st_mtime < DAY}
            for run_file, (task, path) in run_files.items():
                if task not in in_use and (idle := try_lock(self._worktree_lock(task))):
                    with idle:
                        Worktree(Clone(Path(path), "", ""), settings.worktree_dir(task), Policy()).remove()
                        delete(settings.agent_state_dir(task))
                        delete(settings.task_home(task))
                        delete(settings.reviews_dir(task))
                        # On the controller's own machine this is also where the transcript is.
                        if not self._engine.registry.find_task(task):
                            delete(settings.run_dir(int(run_file.stem)))
                        run_file.unlink()
