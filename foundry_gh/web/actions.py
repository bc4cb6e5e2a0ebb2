"""The buttons. Each runs a row of the command table on the task whose page it is on."""

import msgspec
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from foundry_gh.core.errors import FoundryError
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_task
from foundry_gh.notify.channels import deliver
from foundry_gh.operations.commands import COMMANDS, Arguments, Command, Target

BY = "web"


class Press(msgspec.Struct, frozen=True):
    action: str
    text: str = ""
    sha: str = ""
    """The commit that the page showed. Never None, with which the engine would choose the commit itself."""
    question: str = ""
    """The approval that the page asked for."""
    agent: str = ""


async def act(request: Request) -> PlainTextResponse:
    try:
        press = msgspec.json.decode(await request.body(), type=Press)
    except msgspec.DecodeError as error:
        return PlainTextResponse(f"That is not an action: {error}", 400)
    command = COMMANDS.get(press.action)
    if not command or command.target is not Target.TASK:
        return PlainTextResponse(f"That is not an action: {press.action!r}", 400)
    return await run_in_threadpool(_answer, request, command, press)


def _answer(request: Request, command: Command, press: Press) -> PlainTextResponse:
    engine: Engine = request.app.state.engine
    try:
        engine = request.app.state.open_engine()
        task = find_task(engine, request.path_params["task"])
        arguments = Arguments(
            by=BY, task=task, text=press.text, commit=press.sha, question=press.question, agent=press.agent or None
        )
        reply = command.operation(engine, arguments)
        text, status = reply.remark or reply.text, 200
    except FoundryError as error:
        text, status = str(error), 409
    news = BackgroundTask(deliver, engine) if engine.may_have_news else None
    return PlainTextResponse(engine.redact(text), status, background=news)
