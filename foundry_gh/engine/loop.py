"""One pass over the tasks. Any number of passes may run at once."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Decision, Start
from foundry_gh.core.errors import FoundryError, disk_errors
from foundry_gh.core.people.comment_commands import written_in
from foundry_gh.core.retries import status_is_due
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.run import Purpose
from foundry_gh.core.task import BY_URGENCY, State, Task
from foundry_gh.engine import faults, runs
from foundry_gh.engine.act import reconcile, store_observation
from foundry_gh.engine.actions.github import show_status_when_due
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.engine.dependencies import turn
from foundry_gh.engine.health import record_pass
from foundry_gh.engine.intake import Intake
from foundry_gh.engine.observe import Observation, Observer
from foundry_gh.engine.record import record

PATIENCE = 5
"""How long free slots are kept back for a repo that is still pushing, and so about to want reviews."""
MOST_REPOS_AT_ONCE = 16
BACKLOG = 5
"""With more queued tasks than this due a status comment, they get it only in a lull."""
Obey = Callable[[Engine, str], None]
"""Carries out the commands in a task's comments. They are operations, so whoever asks for the pass supplies this."""


class TaskOutcome(Struct, frozen=True):
    id: str
    state: State
    gates: str
    reason: str
    action: str | None
    """What is still to be done, which after a real pass is nothing."""
    reviewers: Panel


class Pass:
    """What a pass decided for each task, and what got in its way."""

    def __init__(
        self,
        engine: Engine,
        watched: Sequence[str] = (),
        busy_repos: set[str] | None = None,
        *,
        may_start: bool = True,
        obey: Obey | None = None,
    ) -> None:
        """The daemon's passes also watch repos for labels, and leave a repo to the one that is still busy with it."""
        self.engine, self._watched, self._may_start = engine, watched, may_start
        self._obey = obey
        self._busy_repos = set() if busy_repos is None else busy_repos
        self.label_fingerprints: dict[str, str] = {}
        self.decisions: dict[str, Decision] = {}
        self.problems: list[FoundryError] = []
        self._unread: dict[str, FoundryError] = {}
        self._previewed_panels: dict[str, Panel] = {}

    def steps(self) -> list[TaskOutcome]:
        return [self._step(task_id, decision) for task_id, decision in sorted(self.decisions.items())]

    def _step(self, task_id: str, decision: Decision) -> TaskOutcome:
        panel = self._previewed_panels.get(task_id) or self.engine.registry.task(task_id).reviewers
        action = str(decision.action) if decision.action else None
        return TaskOutcome(
            task_id, decision.state, str(decision.gates), self.engine.redact(decision.reason), action, panel
        )

    def preview(self, tasks: Sequence[Task]) -> "Pass":
        """Decide the next step of each task, and do nothing."""
        for task_id, observation in self._observe(tasks).items():
            case = load_case(self.engine, task_id, observation.snapshot if observation else None)
            self.decisions[task_id], self._previewed_panels[task_id] = decide(case), case.panel
        return self

    def run_all(self) -> "Pass":
        registry = self.engine.registry
        tasks = [task for task in registry.tasks_to_reconcile() if task.repo_id not in self._busy_repos]
        self._work(tasks)
        # A task that has just ended may be what a queued one was waiting for.
        if any(task.state.open and not self.decisions.get(task.id, task).state.open for task in tasks):
            self._work(
                [task for task in registry.tasks_to_reconcile() if not task.pr and task.state is not State.RUNNING]
            )
        self._show_statuses()
        return self

    def run(self, tasks: Sequence[Task]) -> "Pass":
        self._work(tasks)
        self._show_statuses()
        return self

    def _work(self, tasks: Sequence[Task]) -> None:
        self.engine.may_have_news = True
        self._reap()
        observations = self._observe(tasks)
        tasks = [task for task in tasks if task.id in observations]

        def reconcile_without_starting(task: Task) -> None:
            self._busy_repos.add(task.repo_id)
            try:
                observation = self._obey_comments(task, observations[task.id])
                self.decisions[task.id] = reconcile(self.engine, task.id, observation, may_start=False)
            finally:
                self._busy_repos.discard(task.repo_id)

        with ThreadPoolExecutor(MOST_REPOS_AT_ONCE) as pool:
            busy = self._repo_by_repo(pool, tasks, reconcile_without_starting)
            while True:
                busy = wait(busy, timeout=PATIENCE).not_done
                if self._may_start:
                    self._give_out_slots(tasks)
                if not busy:
                    break

    def tell_of_faults(self, problems: Sequence[FoundryError], covers: str) -> None:
        """Tell of the problems that last, and let no task that they hide from Foundry stay `ready`."""
        engine = self.engine
        faults.track(engine, problems, covers)
        faults.warn_of_expiry(engine)
        for task_id, error in self._unread.items():
            if engine.registry.task(task_id).state is State.READY and faults.has_lasted(engine, error):
                with engine.lock(task_id):
                    snapshot = replace(engine.snapshot(task_id), unreadable=engine.redact(str(error)))
                    engine.save_snapshot(task_id, snapshot)
                    case = load_case(engine, task_id)
                    record(engine, case, decide(case))

    def _obey_comments(self, task: Task, observation: Observation | None) -> Observation | None:
        """Commands come before the rules, so that `stop` is not too late. Returns what is still to be stored."""
        engine = self.engine
        if not self._obey or not any(written_in(observation.snapshot if observation else engine.snapshot(task.id))):
            return observation
        if observation:
            with engine.lock(task.id):
                store_observation(engine, task.id, observation)
        self._obey(engine, task.id)
        return None

    def _reap(self) -> None:
        """End the dead runs of all tasks, since each holds a slot."""
        self.engine.launcher.keep_running()
        for run in self.engine.registry.live_runs():
            if runs.is_abandoned(self.engine, run):
                with self._isolate_errors(run.task), self.engine.lock(run.task):
                    runs.reap(self.engine, run.id)

    def _observe(self, tasks: Sequence[Task]) -> dict[str, Observation | None]:
        seen: dict[str, Observation | None] = {task.id: None for task in tasks if not task.listening}
        listening = [task for task in tasks if task.listening]
        reopenable = [task for task in tasks if task.may_reopen and not task.listening]
        with self._isolate_errors("the pass"):
            observations = Observer(self.engine, [*listening, *reopenable]).observe(self._watched)
            self.label_fingerprints = observations.label_fingerprints
            for task_id, observation in observations.by_task.items():
                if not isinstance(observation, FoundryError):
                    seen[task_id] = observation
                elif task_id not in seen:  # A task that has ended can do without, as when its repo is deleted.
                    self.problems.append(observation)
                    self._unread[task_id] = observation
            return seen
        self._unread |= {task.id: self.problems[-1] for task in listening}
        return seen

    def _repo_by_repo(
        self, pool: ThreadPoolExecutor, tasks: Sequence[Task], work: Callable[[Task], None]
    ) -> set[Future[None]]:
        """Work on repos side by side, so that a slow one holds up no other. In each, the oldest PR is first."""

        def in_turn(group: Iterable[Task]) -> None:
            for task in group:
                with self._isolate_errors(task.id):
                    work(task)

        repos = defaultdict(list)
        for task in sorted(tasks, key=lambda task: task.pr or float("inf")):
            repos[task.repo_id].append(task)
        return {pool.submit(in_turn, group) for group in repos.values()}

    def _give_out_slots(self, tasks: Sequence[Task]) -> None:
        wanted = [
            (list(Purpose).index(decision.action.request.purpose), turn(self.engine.registry.task(task.id)), task.id)
            for task in tasks
            if (decision := self.decisions.get(task.id)) and isinstance(decision.action, Start)
        ]
        for _, _, task_id in sorted(wanted):
            del self.decisions[task_id]
            with self._isolate_errors(task_id):
                self.decisions[task_id] = reconcile(self.engine, task_id)

    def _show_statuses(self) -> None:
        """Write the status comments that there is room for. The others stay unreported, and wait for a later pass."""
        engine, awake = self.engine, self.engine.clock.awake()
        due = [task for task in map(engine.registry.task, self.decisions) if status_is_due(task, awake)]
        with_a_comment = [task for task in due if task.issue or task.pr]
        queued = sorted((task for task in with_a_comment if task.state is State.QUEUED), key=turn)
        under_way = [task for task in with_a_comment if task.state is not State.QUEUED]
        under_way.sort(key=lambda task: BY_URGENCY.index(task.state))
        room = engine.pace.room_for_status(backlog=len(queued) > BACKLOG) - len(under_way)
        chosen = [*under_way[: engine.pace.room_for_status()], *queued[: max(room, 0)]]
        chosen += [task for task in due if not (task.issue or task.pr)]
        with ThreadPoolExecutor(MOST_REPOS_AT_ONCE) as pool:
            self._repo_by_repo(pool, chosen, self._show_status)

    def _show_status(self, task: Task) -> None:
        with self.engine.lock(task.id):
            show_status_when_due(self.engine, task.id)

    @contextmanager
    def _isolate_errors(self, what: str) -> Iterator[None]:
        """One task's failure never stops the pass."""
        try:
            with disk_errors():
                yield
        except FoundryError as error:
            self.problems.append(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A bug in Foundry, met in %s:", what)
            self.problems.append(FoundryError(f"Foundry failed on {what}: {error!r}. Please report it."))


def check(engine: Engine, task: Task | None = None, *, dry_run: bool = False, obey: Obey | None = None) -> Pass:
    if dry_run:
        return Pass(engine).preview([task] if task else engine.registry.tasks_to_reconcile())
    if not task:
        return _whole_pass(engine, [], faults.TASKS, obey)
    finished = Pass(engine, obey=obey).run([task])
    if task.state.open:
        runs.wake_those_waiting(engine, task.id)
    return finished


def orchestrate(
    engine: Engine, repo: str | None, *, dry_run: bool = False, obey: Obey | None = None
) -> tuple[Intake, Pass]:
    intake = Intake(engine, repo, take=not dry_run).run()
    if dry_run:
        return intake, check(engine, dry_run=True)
    return intake, _whole_pass(engine, intake.problems, repo or faults.EVERYTHING, obey)


def _whole_pass(engine: Engine, intake_problems: list[FoundryError], covers: str, obey: Obey | None) -> Pass:
    finished = Pass(engine, obey=obey).run_all()
    problems = finished.problems + intake_problems
    record_pass(engine, problems)
    finished.tell_of_faults(problems, covers)
    return finished
