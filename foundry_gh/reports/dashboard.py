"""What the dashboard shows of the tasks. All of it comes from this machine, and none needs a token."""

from collections import defaultdict

from msgspec import Struct

from foundry_gh.core.case import Case
from foundry_gh.core.decide import decide
from foundry_gh.core.events import Approved, Event, RunEnded
from foundry_gh.core.run import Answer, Finding, Purpose, Run
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.task import BY_URGENCY, State, Task
from foundry_gh.engine import transcript
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.reports import views
from foundry_gh.reports.diagnose import Diagnosis, diagnose
from foundry_gh.reports.views import TaskView

NEWEST_SHOWN = 5
PAGE = 50
TIMELINE_EVENTS = 200
TAIL_BYTES = 16_000


class Group(Struct, frozen=True):
    state: State
    count: int
    tasks: list[TaskView]


class Board(Struct, frozen=True):
    groups: list[Group]
    repos: list[str]
    usd_today: float
    notional_usd_today: float


class TaskDetail(Struct, frozen=True):
    case: Case
    diagnosis: Diagnosis
    approval: Approved | None
    """What waits for a person's approval, if anything does."""
    rounds: "list[ReviewRound]"


class ReviewRound(Struct, frozen=True):
    head: str
    run: Run | None
    """The run that fixed them, or None for findings that no fix has been given yet."""
    points: list[tuple[Finding, Answer | None]]


class Tail(Struct, frozen=True):
    text: str
    cut: bool


def change_token(engine: Engine, task_id: str) -> object:
    """A value that changes with each write, and as the task's transcripts grow. Ask for it from one thread."""
    runs = engine.registry.live_runs() if task_id else []
    return engine.registry.revision(), [_transcript_size(engine, run.id) for run in runs if run.task == task_id]


def board(engine: Engine, *, state: str, repo: str, agent: str, search: str, page: int) -> Board:
    """The newest few tasks of each state, or a page of one state. With no filter, only those shown are read."""
    ids = engine.registry.task_ids_by_state()
    if repo or agent or search:
        found = {task.id for task in views.status(engine) if _matches(task, repo, agent, search)}
        ids = {name: [each for each in group if each in found] for name, group in ids.items()}

    def group(of: State) -> Group:
        members = ids.get(of, [])
        if not state:
            shown = members[:NEWEST_SHOWN]
        elif of == state:
            shown = members[(page - 1) * PAGE :][:PAGE]
        else:
            shown = []
        return Group(of, len(members), [views.view(engine, task_id) for task_id in shown])

    repos = sorted(task.repo for task in engine.registry.newest_task_of_each_repo())
    since = engine.clock.now() - DAY
    spent = engine.registry.usd_since(since), engine.registry.notional_usd_since(since)
    return Board(list(map(group, BY_URGENCY)), repos, *spent)


def _matches(task: TaskView, repo: str, agent: str, search: str) -> bool:
    numbers = " ".join(f"{task.repo}#{number}" for number in (task.issue, task.pr) if number)
    text = f"{task.id} {task.title} {task.repo} {numbers} {task.agent} {task.reason}".casefold()
    words = search.casefold().split()
    return repo in ("", task.repo) and agent in ("", task.agent) and all(word in text for word in words)


def task_detail(engine: Engine, task: Task) -> TaskDetail:
    case = load_case(engine, task.id)
    approval = decide(case).approval if case.task.state is State.ATTENTION else None
    return TaskDetail(case, diagnose(engine, case.task, with_diff=False), approval, _rounds(case))


def _rounds(case: Case) -> list[ReviewRound]:
    # A fix that failed is given again with the same key, and that is still one round.
    fixes = {run.request.key or run.id: run for run in case.runs if run.request.purpose is Purpose.FIX}
    rounds = []
    for run in fixes.values():
        answers = {answer.id: answer for answer in run.result.answers} if run.result else {}
        points = [(finding, answers.get(finding.id)) for finding in run.request.findings]
        rounds.append(ReviewRound(run.request.head, run, points))
    if case.snapshot.pr:
        given = {finding.id for each in rounds if each.head == case.pr.head for finding, _ in each.points}
        if left := [each for each in (*case.feedback.disputed, *case.feedback.for_a_fix) if each.id not in given]:
            rounds.append(ReviewRound(case.pr.head, None, [(finding, None) for finding in left]))
    return rounds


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
