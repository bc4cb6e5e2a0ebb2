"""Queuing the review of a whole plan against its goal, once its last task has merged."""

from foundry_gh.core import limits
from foundry_gh.core.routing import Route
from foundry_gh.core.snapshot import Snapshot
from foundry_gh.core.task import Origin, ReadOnlyTask, State, Task
from foundry_gh.core.text import clip, one_line
from foundry_gh.engine import pin
from foundry_gh.engine.context import Engine


def review_when_whole(engine: Engine, last: Task) -> None:
    """Queue the review if it is due. Call this in the transaction that ends a task, so no crash can come between."""
    pinned, every = engine.plan(last.plan), engine.registry.tasks_of_plan(last.plan)
    tasks = [task for task in every if not task.read_only and (task.plan_digest or task.state is not State.CLOSED)]
    ids = tuple(task.id for task in tasks)
    reviewed = any(task.read_only and task.depends_on == ids for task in every)
    if not pinned or reviewed or any(task.state is not State.MERGED for task in tasks):
        return
    steps = clip("\n".join(f"- {task.plan_step}: {one_line(task.spec, 300)}" for task in tasks), limits.SPEC_CHARACTERS)
    spec = (
        f"{pinned.goal}\n\nThat is the goal of a plan. Its tasks, below, are all merged. Judge whether the whole meets "
        f"the goal. The diff runs from before the first of them, so it may hold other people's work too.\n\n{steps}"
    )
    pin.add_task(
        engine,
        engine.known_repo(last.repo_id).repo,
        f"{pinned.name} whole",
        Route(last.agent_model, "the whole is reviewed against the goal"),
        Snapshot(),
        "foundry",
        origin=Origin.SPAWN,
        title=f"Review all of {pinned.name} against its goal",
        spec=spec,
        checkout=last.checkout,
        read_only=ReadOnlyTask.GOAL,
        plan=last.plan,
        depends_on=ids,
    )
