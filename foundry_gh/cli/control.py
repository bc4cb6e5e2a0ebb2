"""Commands that tell a task, or all of them, what to do."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundry_gh.cli.common import (
    Agent,
    AnyTask,
    AsJson,
    TaskRef,
    make_room,
    on_ctrl_c,
    open_any_task,
    open_task,
    say,
    say_json,
    say_task,
    who,
)

if TYPE_CHECKING:
    from foundry_gh.core.task import Task
    from foundry_gh.engine.context import Engine


def steer(
    task: TaskRef,
    message: Annotated[str, typer.Argument(help="What to do differently.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Redirect a task's agent. Example: foundry steer shop-issue-42 "Keep the old endpoint too" """
    engine, found = open_task(task)
    say_task(engine, found.id, as_json, _run("steer", engine, found, text=message))


def ask(
    task: TaskRef,
    question: Annotated[str, typer.Argument(help="What you want to know.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Ask about a task without disturbing it. Example: foundry ask shop-issue-42 "Why a new table?" """
    engine, found = open_task(task)
    with on_ctrl_c(f"The agent goes on. Its answer will be in: foundry logs {found.id}"):
        answer = _run("ask", engine, found, text=question)
    if as_json:
        say_json({"id": found.id, "answer": answer})
    else:
        say(answer)


def nudge(
    task: TaskRef,
    pr: Annotated[int | None, typer.Argument(help="A PR's number, after owner/repo.", show_default=False)] = None,
    as_json: AsJson = False,
) -> None:
    """Tell a stuck agent to go on, or retry what the task waits for. Example: foundry nudge acme/shop 57"""
    engine, found = open_task(task if pr is None else f"{task}#{pr}")
    say_task(engine, found.id, as_json, _run("nudge", engine, found))


def approve(
    task: TaskRef,
    sha: Annotated[str | None, typer.Option(help="Approve only if it is still this commit.")] = None,
    question: Annotated[str | None, typer.Option(help="Approve only if it still asks this question.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say yes to what a task asks you to approve. Example: foundry approve shop-issue-42"""
    engine, found = open_task(task)
    say_task(engine, found.id, as_json, _run("approve", engine, found, commit=sha, question=question))


def respawn(
    task: TaskRef,
    agent: Agent = None,
    prompt_file: Annotated[Path | None, typer.Option(help="Further instructions.")] = None,
    base: Annotated[str, typer.Option(help="Another branch to open the PR against.")] = "",
    as_json: AsJson = False,
) -> None:
    """Read the issue again and retry, with fresh budgets. Example: foundry respawn shop-issue-42 claude:opus"""
    from foundry_gh.operations import spawn

    engine, found = open_task(task)
    remark = spawn.respawn(engine, found, agent, prompt_file, who(), base=base)
    say_task(engine, found.id, as_json, remark and f"{remark} {engine.registry.task(found.id).reason}")


def pick(
    task: TaskRef,
    agent: Annotated[str, typer.Argument(help="Whose entry to take.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """After a race, use another agent's work instead. Example: foundry pick shop-issue-42 codex"""
    engine, found = open_task(task)
    say_task(engine, found.id, as_json, _run("pick", engine, found, agent=agent))


def kill(task: TaskRef, as_json: AsJson = False) -> None:
    """End a task's agents, keeping their edits. Example: foundry kill shop-issue-42"""
    make_room()
    engine, found = open_task(task)
    say_task(engine, found.id, as_json, _run("kill", engine, found))


def close(task: TaskRef, as_json: AsJson = False) -> None:
    """End a task and close its PR, keeping its work. Example: foundry close shop-issue-42"""
    make_room()
    engine, found = open_task(task)
    say_task(engine, found.id, as_json, _run("close", engine, found))


def halt(
    task: AnyTask = None,
    reason: Annotated[str, typer.Option(help="Shown until you resume.")] = "",
    as_json: AsJson = False,
) -> None:
    """Stop agents and merges until `resume`. Example: foundry halt --reason "Release freeze" """
    make_room()
    engine, found = open_any_task(task)
    _say_halt(engine, found, as_json, _run("halt", engine, found, text=reason))


def resume(task: AnyTask = None, as_json: AsJson = False) -> None:
    """Let work go on after `halt`. Example: foundry resume"""
    engine, found = open_any_task(task)
    _say_halt(engine, found, as_json, _run("resume", engine, found))


def _run(
    verb: str,
    engine: "Engine",
    task: "Task | None",
    *,
    text: str = "",
    commit: str | None = None,
    question: str | None = None,
    agent: str | None = None,
) -> str:
    from foundry_gh.operations.commands import COMMANDS, Arguments

    arguments = Arguments(by=who(), task=task, text=text, commit=commit, question=question, agent=agent)
    return COMMANDS[verb].operation(engine, arguments).text


def _say_halt(engine: "Engine", task: "Task | None", as_json: bool, text: str) -> None:
    if not as_json:
        say(text)
    elif task:
        say_task(engine, task.id, as_json)
    else:
        say_json({"halted": engine.halted() or None})
