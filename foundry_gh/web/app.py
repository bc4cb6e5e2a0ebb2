"""The dashboard's routes, and the stream that tells open pages to draw themselves again."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from foundry_gh.core.errors import FoundryError
from foundry_gh.engine.context import Engine
from foundry_gh.reports import dashboard, follow
from foundry_gh.web import actions, pages
from foundry_gh.web.guard import guarded

AGES_SECONDS = 20
"""Ages on a page grow even when nothing happens."""


def application(engine: Engine, open_engine: Callable[[], Engine], token: str, stopping: threading.Event) -> ASGIApp:
    async def changes(task_id: str) -> AsyncIterator[str]:
        """Yields an event at each change, and one at once, so that a page that was cut off catches up."""
        last_sent = None
        while not stopping.is_set():
            current = (dashboard.change_token(engine, task_id), time.monotonic() // AGES_SECONDS)
            if current != last_sent:
                last_sent = current
                yield f"retry: 1000\ndata: {engine.registry.last_id('events')}\n\n"
            await asyncio.sleep(follow.TICK_SECONDS)

    async def stream(request: Request) -> StreamingResponse:
        return StreamingResponse(changes(request.query_params.get("task", "")), media_type="text/event-stream")

    routes = [
        Route("/", pages.board),
        Route("/new", pages.new_task),
        Route("/do", actions.act, methods=["POST"]),
        Route("/tasks/{task}", pages.activity),
        Route("/tasks/{task}/findings", pages.findings),
        Route("/tasks/{task}/diff", pages.diff),
        Route("/tasks/{task}/spec", pages.spec),
        Route("/tasks/{task}/do", actions.act, methods=["POST"]),
        Route("/runs/{run:int}.txt", pages.whole_transcript),
        Route("/plans", pages.plans),
        Route("/plans/{plan:path}", pages.plan),
        Route("/notes", pages.notes),
        Route("/notes/do", actions.act_on_notes, methods=["POST"]),
        Route("/stats", pages.statistics),
        Route("/changes", stream),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)], exception_handlers={FoundryError: pages.problem, 404: pages.problem}
    )
    app.state.engine, app.state.open_engine, app.state.root = engine, open_engine, f"/{token}"
    return guarded(app, token)
