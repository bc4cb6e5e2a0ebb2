"""Commands that take work on and move it along."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from foundry_gh.cli.common import (
    Agent,
    AnyRepo,
    AnyTask,
    AsJson,
    DryRun,
    RepoRef,
    Spec,
    TaskRef,
    fail_on,
    on_ctrl_c,
    open_any_task,
    open_engine,
    open_task,
    say,
    say_json,
    say_task,
    who,
)
from foundry_gh.core.errors import FoundryError

if TYPE_CHECKING:
    from foundry_gh.engine.context import Engine
    from foundry_gh.engine.intake import Found
    from foundry_gh.engine.loop import TaskOutcome

NEEDS_A_PERSON = 6


def scan(repo: AnyRepo = None, as_json: AsJson = False) -> None:
    """List the labelled issues and what would become of each. Example: foundry scan acme/shop"""
    from foundry_gh.engine.intake import Intake

    intake = Intake(open_engine(), repo, take=False).run().list_backlog()
    if as_json:
        say_json(intake.found)
    elif intake.found:
        _print_found(intake.found)
    elif not intake.problems:
        say("No open issue is labelled `foundry`.")
    fail_on(intake.problems)


def orchestrate(repo: AnyRepo = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Start labelled issues and move every task on, once. Made for cron. Example: foundry orchestrate"""
    from foundry_gh.engine import loop
    from foundry_gh.operations.comments import obey

    with _reporting_problems(unattended=not dry_run) as problems:
        intake, result = loop.orchestrate(open_engine(), repo, dry_run=dry_run, obey=obey)
        problems += intake.problems + result.problems
        if as_json:
            say_json({"issues": intake.found, "tasks": result.steps()})
        else:
            _print_found([found for found in intake.found if found.status != "taken"])
            _print_steps(result.steps(), nothing=not (intake.found or problems))


def check(task: AnyTask = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Look at GitHub and take each task's next step. Example: foundry check shop-issue-42"""
    from foundry_gh.engine import loop
    from foundry_gh.operations.comments import obey

    with _reporting_problems(unattended=not (dry_run or task)) as problems:
        result = loop.check(*open_any_task(task), dry_run=dry_run, obey=obey)
        problems += result.problems
        if as_json:
            say_json(result.steps())
        else:
            _print_steps(result.steps(), nothing=not problems)


@contextmanager
def _reporting_problems(*, unattended: bool) -> Iterator[list[FoundryError]]:
    """Yields a list for a pass's problems, and fails on them. Nobody reads cron's output, so it tells the channels."""
    from foundry_gh.operations.unattended import as_cron

    with as_cron(open_engine) if unattended else nullcontext(list[FoundryError]()) as problems:
        yield problems
    fail_on(problems)


def _print_found(found: "list[Found]") -> None:
    for each in found:
        detail = f"{each.task}, with {each.agent}." if each.status in ("queued", "taken") else each.reason
        name = f"{each.repo} {each.file}" if each.file else f"{each.repo}#{each.issue} {each.title}"
        say(f"{name}\n  {each.status}: {detail}")


def _print_steps(steps: "list[TaskOutcome]", *, nothing: bool) -> None:
    from foundry_gh.core.gates import NO_GATES, Gates
    from foundry_gh.core.narration import action_words

    for step in steps:
        say(f"{step.id} {step.state.phrase}: {step.reason}")
        if (gates := Gates.parse(step.gates)) != NO_GATES:
            say(f"  {step.reviewers.describe(gates)}")
        if step.action:
            say(f"  Foundry would {action_words(step.action)}.")
    if nothing and not steps:
        say("Nothing to do.")


def spawn(
    repo: RepoRef,
    spec: Spec,
    agent: Agent = None,
    issue_number: Annotated[int | None, typer.Option(min=1, max=10**9, help="The issue that the PR will fix.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Show progress until it is ready or needs you.")] = False,
    topic: Annotated[bool, typer.Option("--topic", help="Give it a Telegram topic, whatever the setting.")] = False,
    topic_id: Annotated[int | None, typer.Option(min=1, help="Report in this Telegram topic.")] = None,
    ref: Annotated[str, typer.Option(help="An id from another tracker, which the task's events carry.")] = "",
    base: Annotated[str, typer.Option(help="The branch to start from, and to open the PR against.")] = "",
    race: Annotated[str | None, typer.Option(help="Have these agents each build it, such as codex,claude.")] = None,
    as_json: AsJson = False,
) -> None:
    """Start one task now. Example: foundry spawn acme/shop 42 claude --wait"""
    from foundry_gh.operations import spawn as operations

    engine = open_engine()
    task = operations.spawn(
        engine,
        repo,
        spec,
        agent,
        issue_number,
        who(),
        ref=ref,
        topic=topic_id or (0 if topic else None),
        base=base,
        race=race,
    )
    if wait:
        with on_ctrl_c(f"{task.id} goes on. Follow it with `foundry status`, or stop it: foundry kill {task.id}"):
            _wait(engine, task.id, quietly=as_json)
    say_task(engine, task.id, as_json)
    if wait and engine.registry.task(task.id).state not in ("ready", "merged"):
        raise typer.Exit(NEEDS_A_PERSON)


def _wait(engine: "Engine", task_id: str, *, quietly: bool) -> None:
    from foundry_gh.cli.tables import print_event
    from foundry_gh.operations.comments import obey
    from foundry_gh.reports import follow

    go_on = follow.keep_checking(engine, task_id, obey, lambda problem: print(engine.redact(problem), file=sys.stderr))
    for event in follow.events(engine, task_id, go_on):
        if not quietly:
            print_event(event, with_task=False)


def register(
    repo: RepoRef,
    pr: Annotated[int, typer.Argument(min=1, max=10**9, help="The PR's number.", show_default=False)],
    agent: Agent = None,
    as_json: AsJson = False,
) -> None:
    """Adopt an open PR, to be reviewed and fixed. Example: foundry register acme/shop 57"""
    from foundry_gh.operations import spawn as operations

    engine = open_engine()
    say_task(engine, operations.register(engine, repo, pr, agent, who()).id, as_json)


def merge(
    task: TaskRef,
    sha: Annotated[str | None, typer.Option(help="Merge only if the PR is still at this commit.")] = None,
    as_json: AsJson = False,
) -> None:
    """Merge a ready task's PR, at the commit that `status` shows. Example: foundry merge shop-issue-42"""
    from foundry_gh.operations import control

    engine, found = open_task(task)
    say_task(engine, control.merge(engine, found, sha, who()).id, as_json)
