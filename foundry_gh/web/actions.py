"""The buttons. Each runs a row of the command table, on the task whose page it is on, or acts on a note."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import msgspec
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from foundry_gh.core.errors import FoundryError
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_task
from foundry_gh.notify.channels import deliver
from foundry_gh.operations import notes
from foundry_gh.operations.commands import COMMANDS, Arguments, Command

BY = "web"
ASKED = "An agent is reading the work. Its answer will show under your question."


class Press(msgspec.Struct, frozen=True):
    action: str
    text: str = ""
    sha: str = ""
    """The commit that the page showed. Never None, with which the engine would choose the commit itself."""
    question: str = ""
    """The approval that the page asked for."""
    agent: str = ""
    repo: str = ""
    """Where a new task goes."""


class NotePress(msgspec.Struct, frozen=True):
    action: Literal["add", "accept", "drop", "issue"]
    note: int = 0
    repo: str = ""
    text: str = ""


async def act(request: Request) -> PlainTextResponse:
    try:
        press = msgspec.json.decode(await request.body(), type=Press)
    except msgspec.DecodeError as error:
        return PlainTextResponse(f"That is not an action: {error}", 400)
    command = COMMANDS.get(press.action)
    if not command:
        return PlainTextResponse(f"That is not an action: {press.action!r}", 400)
    return await run_in_threadpool(
        _answer, request, partial(_run_command, request.path_params.get("task"), command, press)
    )


async def act_on_notes(request: Request) -> PlainTextResponse:
    try:
        # A form sends its numbers as text.
        press = msgspec.json.decode(await request.body(), type=NotePress, strict=False)
    except msgspec.DecodeError as error:
        return PlainTextResponse(f"That is not an action: {error}", 400)
    return await run_in_threadpool(_answer, request, partial(_on_notes, press))


def _run_command(task_name: str | None, command: Command, press: Press, engine: Engine) -> str:
    arguments = Arguments(
        by=BY,
        via="the dashboard",
        task=find_task(engine, task_name) if task_name else None,
        text=f"{press.repo} {press.text}" if press.repo else press.text,
        commit=press.sha,
        question=press.question,
        agent=press.agent or None,
        wait=False,
    )
    reply = command.operation(engine, arguments)
    return ASKED if command.verb == "ask" else reply.remark or reply.text


def _on_notes(press: NotePress, engine: Engine) -> str:
    if press.action == "add":
        return notes.outcome(engine, notes.add(engine, notes.find_repo_id(engine, press.repo), press.text, BY))
    operation = {"accept": notes.accept, "drop": notes.drop, "issue": notes.file_issue}[press.action]
    return notes.outcome(engine, operation(engine, press.note, BY))


def _answer(request: Request, operation: Callable[[Engine], str]) -> PlainTextResponse:
    engine: Engine = request.app.state.engine
    try:
        engine = request.app.state.open_engine()
        text, status = operation(engine), 200
    except FoundryError as error:
        text, status = str(error), 409
    news = BackgroundTask(deliver, engine) if engine.may_have_news else None
    return PlainTextResponse(engine.redact(text), status, background=news)
