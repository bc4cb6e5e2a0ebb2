"""Tasks put straight into a registry, for pages that need more of them than a story could work through."""

import os
import time

from foundry_gh.config import load_settings
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest, RunResult, Usage
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.snapshot import Repo
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.engine.context import Engine


def open_engine(home):
    return Engine(load_settings({"FOUNDRY_HOME": str(home), "HOME": str(home), "PATH": os.environ["PATH"]}))


def add_task(engine, number, title, state="queued", *, repo="acme/shop", agent="codex", hours=1, costs=(), **fields):
    """It began `hours` ago, and has had a build and then fixes: one run for each of `costs`."""
    name, began, state = repo.partition("/")[2], time.time() - hours * 3600, State(state)
    blank = {"url": "", "clone_url": "", "private": True, "can_push": True, "merge_methods": ()}
    engine.save_repo(Repo(id=repo, key=name, name=repo, default_branch="main", **blank))
    task = Task(
        id=f"{name}-issue-{number}",
        repo=repo,
        repo_id=repo,
        origin=Origin.LABEL,
        title=title,
        spec=f"# {title}\n\n" + "What to build, and how to tell that it works. " * 20,
        branch=f"foundry/{name}-issue-{number}",
        base="main",
        agent_model=AgentModel(agent),
        created_at=began,
        pinned_at=began,
        issue=number,
        state=state,
        ended_at=None if state.open else began + 1200 * len(costs),
        **fields,
    )
    engine.registry.add_task(task)
    for index, usd in enumerate(costs):
        add_run(engine, task, Purpose.FIX if index else Purpose.BUILD, RunResult(Outcome.DONE), usd=usd)
    return task


def add_run(engine, task, purpose, result, *, usd=None, **request):
    """With no result, the run is still at work."""
    run = Run(
        id=engine.registry.last_id("runs") + 1,
        task=task.id,
        request=RunRequest(purpose, task.agent_model, attempt=1, **request),
        started_at=task.created_at,
        started_awake=0,
        ended_at=task.created_at + 600 if result else None,
        ended_awake=600 if result else None,
        result=result,
        usage=Usage(usd=usd),
    )
    engine.registry.add_run(run)
    return run
