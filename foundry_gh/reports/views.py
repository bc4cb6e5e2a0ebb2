"""Tasks as people and scripts are shown them. All of it comes from this machine; none needs the network."""

from collections.abc import Sequence

from msgspec import Struct

from foundry_gh.core.history import History, notional_usd, total_tokens, total_usd
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.run import Run
from foundry_gh.core.task import State, Task
from foundry_gh.engine import transcript
from foundry_gh.engine.context import Engine

PEEK_BYTES = 4000


class TaskView(Struct, frozen=True, kw_only=True):
    id: str
    repo: str
    issue: int | None
    pr: int | None
    pr_url: str | None
    ref: str | None
    title: str
    branch: str
    head: str | None
    agent: str
    model: str | None
    host: str | None
    """The worker that has, or had, its latest run."""
    state: State
    needs_you: bool
    reason: str
    gates: str
    reviewers: Panel
    attempts: int
    fix_cycles: int
    tokens: int | None
    usd: float | None
    """The sum of the costs that are known."""
    notional_usd: float
    """The part of that which was run up on a subscription."""
    created_at: float

    @property
    def shown_state(self) -> State:
        return State.ATTENTION if self.needs_you else self.state


class RunView(Struct, frozen=True, kw_only=True):
    id: int
    purpose: str
    reviewer: str | None
    agent: str
    model: str | None
    host: str | None
    outcome: str | None
    error: str | None
    tokens: int | None
    usd: float | None
    notional_usd: float
    started_at: float
    ended_at: float | None
    pid: int | None
    activity: list[str]
    """The last lines of a live run's transcript."""
    last_active_at: float | None


class Peek(Struct, frozen=True):
    task: TaskView
    worktree: str
    runs: list[RunView]
    pending_messages: list[str]


def view(engine: Engine, task_id: str) -> TaskView:
    return _view(engine.registry.task(task_id), engine.registry.runs(task_id))


def status(engine: Engine) -> list[TaskView]:
    return [_view(task, engine.registry.runs(task.id)) for task in engine.registry.tasks()]


def _view(task: Task, runs: Sequence[Run]) -> TaskView:
    history = History(runs, task.budget_from)
    agent_model = history.agent_model or task.agent_model
    return TaskView(
        id=task.id,
        repo=task.repo,
        issue=task.issue,
        pr=task.pr,
        pr_url=task.pr_url or None,
        ref=task.ref or None,
        title=task.title,
        branch=task.branch,
        head=task.head or None,
        agent=agent_model.agent,
        model=agent_model.model or None,
        host=(runs[-1].host or None) if runs else None,
        state=task.state,
        needs_you=task.needs_you,
        reason=task.reason,
        gates=str(task.gates),
        reviewers=task.reviewers,
        attempts=history.attempt,
        fix_cycles=history.fix_cycles,
        tokens=total_tokens(runs),
        usd=total_usd(runs),
        notional_usd=notional_usd(runs),
        created_at=task.created_at,
    )


def peek(engine: Engine, task: Task) -> Peek:
    runs = engine.registry.runs(task.id)
    pending = [message.text for message in engine.registry.messages(task.id) if message.run is None]
    worktree = str(engine.settings.worktree_dir(task.id))
    return Peek(_view(task, runs), worktree, [_run_view(engine, run) for run in runs], pending)


def _run_view(engine: Engine, run: Run) -> RunView:
    path = transcript.path_of(engine.settings, run.id)
    return RunView(
        id=run.id,
        purpose=run.request.purpose,
        reviewer=run.request.reviewer or None,
        agent=run.request.agent_model.agent,
        model=run.request.agent_model.model or None,
        host=run.host or None,
        outcome=run.outcome,
        error=(run.result.error or None) if run.result else None,
        tokens=total_tokens([run]),
        usd=run.usage.usd,
        notional_usd=notional_usd([run]),
        started_at=run.started_at,
        ended_at=run.ended_at,
        pid=run.runner.pid if run.live and run.runner else None,
        activity=transcript.read(engine.settings, run.id, -PEEK_BYTES)[0].splitlines()[-10:] if run.live else [],
        last_active_at=path.stat().st_mtime if run.live and path.exists() else None,
    )
