"""Dependencies between tasks, and the queue that follows from them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from foundry_gh.core.dependencies import Waits, named_dependencies
from foundry_gh.core.errors import Unreachable
from foundry_gh.core.plan import find_cycle
from foundry_gh.core.snapshot import Blocker, Snapshot
from foundry_gh.core.task import State, Task
from foundry_gh.engine.context import Engine
from foundry_gh.github import blockers


class Waiting(Struct, frozen=True):
    id: str
    repo: str
    title: str
    agent: str
    priority: int
    plan: str | None
    waits_for: list[str]
    reason: str


def may_be_blocked(task: Task) -> bool:
    return not task.plan and not task.read_only and task.state.open


def read_blockers(engine: Engine, wanted: Sequence[tuple[str, str, str]]) -> list[tuple[Blocker, ...] | None]:
    """For each repo, issue id and spec, what it depends on, or None if that could not be read."""
    issue_ids = [issue_id for _, issue_id, _ in wanted if issue_id]
    linked = blockers.blocked_by(engine.github, issue_ids) if issue_ids else {}

    def of(repo: str, issue_id: str, spec: str) -> tuple[Blocker, ...] | None:
        if issue_id and issue_id not in linked:
            return None
        named = (blockers.numbered(engine.github, *reference) for reference in named_dependencies(spec, repo))
        try:
            return tuple(dict.fromkeys([*linked.get(issue_id, ()), *named]))
        except Unreachable:
            return None

    return [of(*each) for each in wanted]


def waits_of(engine: Engine, task: Task, snapshot: Snapshot) -> Waits:
    if not (task.depends_on or snapshot.blockers):
        return Waits()
    states = dict(_dependencies(engine, task, snapshot))
    return Waits(
        open=tuple(name for name, state in states.items() if state.open),
        dropped=tuple(name for name, state in states.items() if state is State.CLOSED),
        # A plan's own graph was checked when it was enqueued.
        cycle=tuple(_cycle_from(engine, task, snapshot)) if snapshot.blockers else (),
    )


def _dependencies(engine: Engine, task: Task, snapshot: Snapshot) -> Iterator[tuple[str, State]]:
    """Where Foundry has a task for it, that says whether it merged. An issue can be closed as completed by hand."""
    for other in map(engine.registry.task, task.depends_on):
        yield other.id, other.state
    for blocker in snapshot.blockers:
        if blocker.id and (holder := engine.registry.task_for_issue(blocker.id)):
            yield holder.id, holder.state
        else:
            yield blocker.name, State.QUEUED if blocker.open else State.MERGED if blocker.done else State.CLOSED


def _cycle_from(engine: Engine, task: Task, snapshot: Snapshot) -> list[str]:
    graph: dict[str, list[str]] = {}
    pending = [task]
    while pending:
        if (each := pending.pop()).id not in graph:
            known = snapshot if each is task else engine.snapshot(each.id)
            holders = (engine.registry.task_for_issue(blocker.id) for blocker in known.blockers)
            unmerged = [holder for holder in holders if holder and may_be_blocked(holder)]
            graph[each.id] = [holder.id for holder in unmerged]
            pending += unmerged
    cycle = find_cycle(graph)
    return cycle if task.id in cycle else []


def turn(task: Task) -> tuple[int, float]:
    return task.priority, task.created_at


def queue(engine: Engine) -> list[Waiting]:
    """The tasks that have not begun, in the order in which they would start, if each merged before the next."""
    tasks = {task.id: task for task in sorted(engine.registry.tasks_to_reconcile(), key=turn)}
    waits = {name: waits_of(engine, task, engine.snapshot(name)) for name, task in tasks.items() if not task.pr}
    left = {
        name: [*found.open, *found.dropped]
        for name, found in waits.items()
        if tasks[name].state is State.QUEUED or (tasks[name].state is State.ATTENTION and (found.open or found.dropped))
    }
    depth: dict[str, int] = {}
    sorter = TopologicalSorter(left)
    with suppress(CycleError):  # Those in a cycle, or behind one, never become ready, and go last.
        sorter.prepare()
    while free := sorter.get_ready():
        depth |= {name: max((depth[d] + 1 for d in left.get(name, ())), default=0) for name in free}
        sorter.done(*free)
    return [
        Waiting(
            task.id,
            task.repo,
            task.title,
            task.agent_model.agent,
            task.priority,
            task.plan or None,
            left[task.id],
            task.reason,
        )
        for task in map(tasks.__getitem__, sorted(left, key=lambda name: depth.get(name, len(left) + 1)))
    ]
