"""The buttons. Each is the engine operation of the command with the same name."""

from typing import Literal

import msgspec
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.task import Task
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_task
from foundry_gh.notify.channels import deliver
from foundry_gh.operations import control, spawn

BY = "web"


class Press(msgspec.Struct, frozen=True):
    action: Literal["steer", "ask", "nudge", "respawn", "approve", "kill", "merge"]
    text: str = ""
    sha: str = ""
    """Never None, with which the engine would choose the commit itself."""


async def act(request: Request) -> PlainTextResponse:
    try:
        press = msgspec.json.decode(await request.body(), type=Press)
    except msgspec.DecodeError as error:
        return PlainTextResponse(f"That is not an action: {error}", 400)
    return await run_in_threadpool(_answer, request, press)


def _answer(request: Request, press: Press) -> PlainTextResponse:
    engine: Engine = request.app.state.engine
    try:
        engine = request.app.state.open_engine()
        text, status = _perform(engine, find_task(engine, request.path_params["task"]), press), 200
    except FoundryError as error:
        text, status = str(error), 409
    news = BackgroundTask(deliver, engine) if engine.may_have_news else None
    return PlainTextResponse(engine.redact(text), status, background=news)


def _perform(engine: Engine, task: Task, press: Press) -> str:
    match press.action:
        case "steer":
            return control.steer(engine, task, press.text, BY)
        case "ask":
            return control.ask(engine, task, press.text, BY)
        case "nudge":
            return control.nudge(engine, task, BY)
        case "respawn":
            return spawn.respawn(engine, task, None, None, BY) or engine.registry.task(task.id).reason
        case "approve":
            return control.approve(engine, task, press.sha, BY)
        case "kill":
            return control.kill(engine, task, BY)
        case "merge":
            return control.merge(engine, task, press.sha, BY).reason
