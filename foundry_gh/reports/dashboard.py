"""What the dashboard shows of the tasks. All of it comes from this machine, and none needs a token."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from foundry_gh.core.case import Case
from foundry_gh.core.decide import decide
from foundry_gh.core.event_log import Event
from foundry_gh.core.events import Approved, RunEnded
from foundry_gh.core.run import Purpose, Run
from foundry_gh.core.task import BY_URGENCY, State, Task
from foundry_gh.engine import transcript
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.reports.diagnose import Diagnosis, diagnose
from foundry_gh.reports.rounds import ReviewRound, rounds

TIMELINE_EVENTS = 200
TAIL_BYTES = 16_000


class TaskDetail(Struct, frozen=True):
    case: Case
    diagnosis: Diagnosis
    approval: Approved | None
    """What waits for a person's approval, if anything does."""
    rounds: list[ReviewRound]
    verbs: set[str]
    """The commands that would do something now."""
    questions: list[Run]


class Tail(Struct, frozen=True):
    text: str
    cut: bool


def change_token(engine: Engine, task_id: str) -> object:
    """A value that changes with each write, and as the task's transcripts grow. Ask for it from one thread."""
    runs = engine.registry.live_runs() if task_id else []
    return engine.registry.revision(), [_transcript_size(engine, run.id) for run in runs if run.task == task_id]


def task_detail(engine: Engine, task: Task) -> TaskDetail:
    case = load_case(engine, task.id)
    approval = decide(case).approval if case.task.state is State.ATTENTION else None
    questions = [run for run in case.runs if run.request.purpose is Purpose.ASK]
    diagnosis = diagnose(engine, case.task, with_diff=False)
    return TaskDetail(case, diagnosis, approval, rounds(case), _verbs(case), questions)


def _verbs(case: Case) -> set[str]:
    task = case.task
    halted = task.state.open and bool(task.halted or case.capacity.halted)
    moving = task.state.open and not (halted or task.killed)
    up_to_a_person = task.state is State.READY or task.waits_for_person or case.history.awaiting_reply
    applies = {
        "resume": task.state.open and task.halted,
        "nudge": moving and not up_to_a_person,
        "respawn": task.state is not State.MERGED and not halted,
        "kill": moving,
        "close": task.listening or task.needs_you,
    }
    return {verb for verb, does in applies.items() if does}


def run_to_follow(case: Case) -> Run | None:
    """The latest run that is at work on the task, or else the one that began last."""
    at_work = [run for run in case.history.live if run.request.purpose is not Purpose.ASK]
    return next(reversed(at_work or case.runs), None)


def timeline(engine: Engine, case: Case) -> list[tuple[Event, Run | None]]:
    """The task's latest events, newest first. The event that ends a run comes with that run."""
    runs = {run.id: run for run in case.runs}
    events = engine.registry.latest_events(case.task.id, TIMELINE_EVENTS)
    return [(event, runs.get(event.payload(RunEnded).run) if event.kind == RunEnded.KIND else None) for event in events]


def tail(engine: Engine, run_id: int) -> Tail:
    text, end = transcript.read(engine.settings, run_id, -TAIL_BYTES)
    return Tail(text, end > TAIL_BYTES)


def _transcript_size(engine: Engine, run_id: int) -> int:
    path = transcript.path_of(engine.settings, run_id)
    return path.stat().st_size if path.exists() else 0


def plans(engine: Engine) -> dict[str, list[Task]]:
    """The tasks of each plan, with the newest plan first."""
    members = defaultdict(list)
    for task in engine.registry.tasks_of_plans():
        members[task.plan].append(task)
    return dict(reversed(members.items()))


def holding_up(tasks: Sequence[Task]) -> list[tuple[Task, int]]:
    """A plan's unmerged tasks that wait for no other, each with how many wait for it. The most pressing is first."""
    unmerged = {task.id: task for task in tasks if task.state is not State.MERGED}
    dependents = defaultdict(list)
    for task in unmerged.values():
        for other in task.depends_on if task.state.open else ():
            dependents[other].append(task.id)

    def count_behind(task: Task) -> int:
        behind, to_visit = set[str](), [task.id]
        while to_visit:
            new = set(dependents[to_visit.pop()]) - behind
            behind |= new
            to_visit += new
        return len(behind)

    first = [
        task
        for task in unmerged.values()
        if task.state is not State.QUEUED or unmerged.keys().isdisjoint(task.depends_on)
    ]
    found = [(task, count) for task in first if (count := count_behind(task)) or task.needs_you]
    return sorted(found, key=lambda each: (not each[0].needs_you, -each[1], BY_URGENCY.index(each[0].state)))
