"""Commands for work that is bigger than one issue."""

from pathlib import Path
from typing import Annotated

import typer

from foundry_gh.cli.common import Agent, AsJson, RepoRef, Spec, open_engine, say, say_json, say_task, who


def plan(
    repo: RepoRef,
    spec: Spec,
    agent: Annotated[str | None, typer.Argument(help="The agent or agent:model that drafts it.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have an agent draft a plan for you to read. Example: foundry plan acme/shop "Add gift cards" """
    from foundry_gh.operations.drafting import draft_plan

    path, drafted = draft_plan(open_engine(), repo, spec, agent, output, who())
    if as_json:
        say_json({"file": str(path), "plan": drafted})
        return
    say(f"Goal: {drafted.goal}\n")
    for number, stage in enumerate(drafted.stages(), 1):
        for index, task in enumerate(stage):
            after = f"  ← {', '.join(task.depends_on)}" if task.depends_on else ""
            title = f": {task.title}" if task.title else ""
            label = "" if index else number
            say(f"{label:>3}  {task.id}{after}{title}")
    say(f"\nNothing runs yet. Read {path}, then: foundry enqueue {repo} {path}")


def enqueue(
    repo: RepoRef,
    file: Annotated[Path, typer.Argument(help="A plan, in YAML or JSON.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Queue a plan's tasks, or its changes. Example: foundry enqueue acme/shop gift-cards.plan.yml"""
    from foundry_gh.operations import plans

    done = plans.enqueue(open_engine(), repo, file, who())
    if as_json:
        say_json(done)
        return
    counts = f"{len(done.added)} added, {len(done.changed)} changed, {len(done.dropped)} dropped"
    say("\n".join([f"{done.plan}: {counts}. See the order with: foundry queue", *done.remarks]))


def queue(as_json: AsJson = False) -> None:
    """Show the tasks that have not begun, in order, and what each waits for. Uses no network. Example: foundry queue"""
    from foundry_gh.engine import dependencies
    from foundry_gh.operations import plans

    engine = open_engine()
    waiting, drift = dependencies.queue(engine), plans.drift(engine)
    if as_json:
        say_json({"tasks": waiting, "drift": drift})
        return
    lines = []
    for position, task in enumerate(waiting, 1):
        reason = f"waits for {', '.join(task.waits_for)}" if task.waits_for else task.reason
        lines.append(f"{position:>3}  {task.id} (P{task.priority}, {task.agent}): {reason}")
    say("\n".join([*(lines or ["Nothing is waiting."]), *drift.values()]))


def design(repo: RepoRef, spec: Spec, agent: Agent = None, as_json: AsJson = False) -> None:
    """Have Gemini write a design, and an agent build from it, as one PR. Example: foundry design acme/shop 42"""
    from foundry_gh.operations import spawn

    engine = open_engine()
    say_task(engine, spawn.spawn(engine, repo, spec, agent, None, who(), design_first=True).id, as_json)
