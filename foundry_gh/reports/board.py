"""The board: tasks by state, latest change first."""

from collections import defaultdict

from msgspec import Struct

from foundry_gh.core.scheduling import DAY
from foundry_gh.core.search import listing, terms
from foundry_gh.core.task import BY_URGENCY, State
from foundry_gh.engine.context import Engine
from foundry_gh.reports import views
from foundry_gh.reports.archive import summarized_archive
from foundry_gh.reports.views import TaskView

LATEST_SHOWN = 5
PAGE = 50
ARCHIVED_DAYS = 7
"""An archived task stays on the board for so long after it ended. After that a search finds it."""


class Group(Struct, frozen=True):
    state: State
    count: int
    tasks: list[TaskView]


class Board(Struct, frozen=True):
    groups: list[Group]
    repos: list[str]
    usd_today: float | None
    """None if there were runs, and the cost of none is known."""
    notional_usd_today: float
    ever_had_a_task: bool


def board(engine: Engine, *, state: str, repo: str, agent: str, search: str, page: int) -> Board:
    """All that needs a person and the latest few of each other state, or a page of one state."""
    registry, now = engine.registry, engine.clock.now()
    archive, wanted, recently = summarized_archive(engine), terms(search), now - ARCHIVED_DAYS * DAY
    current = registry.task_ids_by_latest_change()
    if repo or agent or wanted:
        current = [(name, task_id) for name, task_id in current if _matches(engine, task_id, wanted, repo, agent)]
    waiting = {task.id: task.shown_state for task in registry.tasks_waiting_for_a_person()}
    ids = defaultdict(list)
    for name, task_id in [*current, *archive.find(wanted, repo, agent, since=0 if wanted else recently)]:
        ids[waiting.get(task_id, name)].append(task_id)

    def group(of: State) -> Group:
        members = ids[of]
        if state:
            shown = members[(page - 1) * PAGE :][:PAGE] if of == state else []
        else:
            shown = members if of is State.ATTENTION else members[:LATEST_SHOWN]
        return Group(of, len(members), [views.view(engine, task_id) for task_id in shown])

    repos = {*(task.repo for task in registry.newest_task_of_each_repo()), *archive.repos(recently)}
    usd = registry.usd_since(now - DAY)
    unknown = not usd and registry.ran_unpriced_since(now - DAY)
    spent = None if unknown else usd, registry.notional_usd_since(now - DAY)
    return Board(list(map(group, BY_URGENCY)), sorted(repos), *spent, registry.has_tasks())


def _matches(engine: Engine, task_id: str, wanted: list[str], repo: str, agent: str) -> bool:
    found = listing(engine.registry.task(task_id), views.view(engine, task_id).agent)
    return repo in ("", found.repo) and agent in ("", found.agent) and all(term in found.words for term in wanted)
