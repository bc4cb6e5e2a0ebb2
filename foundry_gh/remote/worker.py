"""A machine that offers its agents. It only dials out, and it needs only to read the repos."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from shutil import disk_usage
from typing import TYPE_CHECKING

from foundry_gh.agents.catalog import installed_agents
from foundry_gh.agents.processes import end_all
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.facts import Cooldown
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Purpose, RunResult, RunSpec
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.text import counted, listed
from foundry_gh.engine.context import Engine
from foundry_gh.engine.cooldowns import cooldown_after
from foundry_gh.execute.context import run_tag
from foundry_gh.install.doctor import try_agent
from foundry_gh.registry.locks import lock, try_lock
from foundry_gh.remote import connect
from foundry_gh.remote.wire import Offer, decode, encode, queue_for
from foundry_gh.sandbox.wrap import check_sandbox
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.files import delete
from foundry_gh.workspace.worktree import Worktree

if TYPE_CHECKING:
    from foundry_gh.remote.temporal_client import Claim


class Worker:
    def __init__(self, engine: Engine, name: str, slots: int, say: Callable[[str], None]) -> None:
        self._engine, self._name, self._slots, self._say = engine, name, slots, say
        self._link = connect(engine.settings)
        self._capacity = {Purpose.BUILD: slots, Purpose.ASK: 1}
        """BUILD stands for every run that is not a question."""
        self._free = dict(self._capacity)
        self._rests: dict[str, Cooldown] = {}
        self._turn, self._closing = threading.Condition(), threading.Event()
        self._notes = engine.settings.home / "worked"
        """A file for each run, which names its task and its clone."""

    def serve(self) -> None:
        settings = self._engine.settings
        if not (alone := try_lock(settings.home / "worker.lock")):
            raise FoundryError(f"A worker is already running in {settings.home}. Give it more --slots instead.")
        with alone, suppress(KeyboardInterrupt):
            self._notes.mkdir(exist_ok=True)
            for note in self._notes.glob("*.live"):
                end_all(run_tag(settings, int(note.stem)), ())
                note.replace(note.with_suffix(""))
            _ = self._engine.token
            check_sandbox(settings)
            if not (agents := tuple(filter(self._is_ready, installed_agents(settings)))):
                raise FoundryError("No agent is installed and signed in here. `foundry diagnose` says what to do.")
            hosting = self._link.host_workflows()
            for agent in agents:
                for kind in self._free:
                    threading.Thread(target=self._take_runs, args=(agent, kind), daemon=True).start()
            self._say(f"{self._name} offers {listed(agents)} in {counted(self._slots, 'slot')}. Ctrl-C stops it.")
            try:
                while not hosting.done():
                    resting = tuple(filter(self._is_resting, agents))
                    self._despite_outages(
                        partial(self._link.answer_the_roll, Offer(self._name, self._slots, agents, resting))
                    )
                raise FoundryError(f"Temporal turned this worker away: {hosting.exception()}")
            finally:
                self._closing.set()
                self._say("Sending the work so far home.")
                with self._turn:
                    self._turn.wait_for(lambda: self._free == self._capacity)

    def _is_ready(self, agent: str) -> bool:
        try:
            return bool(list(try_agent(agent, self._engine)))
        except FoundryError as error:
            self._say(self._engine.redact(f"{agent} is not offered. {error}"))
            return False

    def _is_resting(self, agent: str) -> bool:
        return agent in self._rests and self._engine.clock.now() < self._rests[agent].until

    def _despite_outages(self, call: Callable[[], None]) -> None:
        try:
            call()
        except FoundryError as error:
            self._say(self._engine.redact(str(error)))
            time.sleep(5)

    def _take_runs(self, agent: str, kind: Purpose) -> None:
        settings = self._engine.settings

        def has_room() -> bool:
            disk = disk_usage(settings.home).free >= settings.min_free_gb * 1e9
            return self._free[kind] > 0 and disk and not self._is_resting(agent) and not self._closing.is_set()

        def take_one() -> None:
            if claim := self._link.poll(queue_for(agent, kind), self._name):
                with self._turn:
                    if taken := has_room():
                        self._free[kind] -= 1
                if taken:
                    threading.Thread(target=self._carry_out, args=(claim, agent, kind), daemon=True).start()
                else:
                    self._link.hand_back(claim)

        while True:
            with self._turn:
                ready = self._turn.wait_for(has_room, timeout=1)
            if ready:
                self._despite_outages(take_one)

    def _carry_out(self, claim: "Claim", agent: str, kind: Purpose) -> None:
        from foundry_gh.remote.worker_run import WorkerRun

        began = self._engine.clock.now()
        try:
            with ExitStack() as held:
                shift = WorkerRun(self._engine, self._link, claim, self._name, self._closing)
                held.callback(shift.end)
                result, letter = shift.work(partial(self._make_room, held))
                # Before the controller hears, or the same run could come straight back.
                self._learn_from(agent, result, began)
                shift.close(letter)
            self._say(f"{claim.workflow} ended as {result.outcome}.")
        except FoundryError:
            self._say(f"{claim.workflow} was given up, since this worker was out of touch.")
        finally:
            with self._turn:
                self._free[kind] += 1
                self._turn.notify_all()
        self._tidy()

    def _learn_from(self, agent: str, result: RunResult, began: float) -> None:
        if result.outcome.needs_cooldown:
            self._rests[agent] = cooldown_after(agent, result, self._rests.get(agent), began, self._engine.clock.now())
            self._say(self._rests[agent].text)
        elif not result.outcome.blameless and not self._is_resting(agent):
            self._rests.pop(agent, None)

    def _worktree_lock(self, task_id: str) -> Path:
        return self._engine.settings.home / "locks" / f"{task_id}.worktree"

    def _make_room(self, held: ExitStack, spec: RunSpec, clone: Clone) -> None:
        if not re.fullmatch(r"\.*[\w-][\w.-]*", spec.task_id):
            raise FoundryError(f"{spec.task_id!r} is not a task's id.")
        if spec.request.purpose.writes:
            # A run that Temporal has given up may still be winding down in the same worktree.
            held.enter_context(lock(self._worktree_lock(spec.task_id)))
        self._engine.settings.run_dir(spec.id).mkdir(parents=True, exist_ok=True)
        note = self._notes / f"{spec.id}.live"
        note.write_bytes(encode((spec.task_id, str(clone.path))))
        held.callback(note.replace, note.with_suffix(""))

    def _tidy(self) -> None:
        """A worker is not told when a task ends, so what has lain unused for a day goes. Its edits stay in a ref."""
        settings = self._engine.settings
        with lock(settings.home / "locks" / "worked"), suppress(OSError, FoundryError):
            notes = {note: decode(note.read_bytes(), tuple[str, str]) for note in self._notes.iterdir()}
            in_use = {task for note, (task, _) in notes.items() if time.time() - note.stat().st_mtime < DAY}
            for note, (task, path) in notes.items():
                if task not in in_use and (idle := try_lock(self._worktree_lock(task))):
                    with idle:
                        Worktree(Clone(Path(path), "", ""), settings.worktree_dir(task), Policy()).remove()
                        delete(settings.agent_state_dir(task))
                        # On the controller's own machine this is also where the transcript is.
                        if not self._engine.registry.find_task(task):
                            delete(settings.run_dir(int(note.stem)))
                        note.unlink()
