"""The pages. Each reads the request, asks the engine for a view, and fills a template."""

from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse

from foundry_gh.core.errors import FoundryError, NoSuchTask
from foundry_gh.core.narration import deed, event_label
from foundry_gh.core.task import BY_URGENCY
from foundry_gh.core.text import clip, counted
from foundry_gh.engine import transcript
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import current_health
from foundry_gh.engine.names import find_task, known_projects
from foundry_gh.reports import board as boards
from foundry_gh.reports import dashboard, figures, trends
from foundry_gh.reports.changes import whole_diff
from foundry_gh.reports.notes import listing
from foundry_gh.reports.stats import stats
from foundry_gh.web import drawing, wording

PERIODS = {"day": 1, "week": 7, "month": 30}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("foundry_gh.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS = (
    figures.span,
    wording.with_code,
    wording.moment,
    wording.usd,
    wording.entries,
    wording.diff_rows,
    wording.lamps,
    deed,
    event_label,
)
_templates.filters |= {each.__name__: each for each in (*_FILTERS, clip, counted, quote)}
_templates.globals |= {
    "STATE_NAMES": wording.STATE_NAMES,
    "views": dashboard,
    "drawing": drawing,
    "figures": figures,
    "boards": boards,
    "BY_URGENCY": BY_URGENCY,
}


def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


def _page(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    values |= {"root": request.app.state.root, "now": _engine(request).clock.now(), "page": name}
    return HTMLResponse(_templates.get_template(f"{name}.html").render(values), status)


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    return int(text[:18]) if text.isdecimal() else 0


def board(request: Request) -> HTMLResponse:
    engine, number = _engine(request), _number(request, "page") or 1
    filters = {name: request.query_params.get(name, "").strip() for name in ("state", "repo", "agent", "search")}

    def link(**changes: object) -> str:
        return f"?{urlencode({name: value for name, value in (filters | changes).items() if value})}"

    return _page(
        request,
        "board",
        board=boards.board(engine, page=number, **filters),
        filters=filters,
        number=number,
        link=link,
        agents=engine.settings.agents,
        health=current_health(engine),
        cooldowns=engine.cooldowns(),
        halted=engine.halted(),
    )


def new_task(request: Request) -> HTMLResponse:
    return _page(request, "new", projects=known_projects(_engine(request))[0])


def _task_detail(request: Request) -> dashboard.TaskDetail:
    engine = _engine(request)
    return dashboard.task_detail(engine, find_task(engine, request.path_params["task"]))


def activity(request: Request) -> HTMLResponse:
    engine, detail = _engine(request), _task_detail(request)
    followed = dashboard.run_to_follow(detail.case)
    run = next((run for run in detail.case.runs if run.id == _number(request, "run")), followed)
    tail = run and dashboard.tail(engine, run.id)
    return _page(
        request,
        "activity",
        detail=detail,
        run=run,
        followed=followed,
        tail=tail,
        timeline=dashboard.timeline(engine, detail.case),
    )


def findings(request: Request) -> HTMLResponse:
    return _page(request, "findings", detail=_task_detail(request))


def diff(request: Request) -> HTMLResponse:
    detail = _task_detail(request)
    return _page(request, "diff", detail=detail, diff=whole_diff(_engine(request), detail.case))


def spec(request: Request) -> HTMLResponse:
    return _page(request, "spec", detail=_task_detail(request))


def whole_transcript(request: Request) -> PlainTextResponse:
    # A file response would announce a length that a live transcript outgrows.
    text, _ = transcript.read(_engine(request).settings, request.path_params["run"], 0)
    if not text:
        raise HTTPException(404)
    return PlainTextResponse(text)


def plans(request: Request) -> HTMLResponse:
    return _page(request, "plans", plans=dashboard.plans(_engine(request)))


def plan(request: Request) -> HTMLResponse:
    name = request.path_params["plan"]
    if not (tasks := dashboard.plans(_engine(request)).get(name)):
        raise HTTPException(404)
    return _page(request, "plan", name=name, tasks=tasks, graph=drawing.graph(tasks))


def notes(request: Request) -> HTMLResponse:
    engine = _engine(request)
    views = listing(engine)
    repos = {task.repo for task in engine.registry.newest_task_of_each_repo()} | {view.repo for view in views}
    return _page(request, "notes", notes=views, repos=sorted(repos))


def statistics(request: Request) -> HTMLResponse:
    engine, period = _engine(request), request.query_params.get("by", "")
    period = period if period in PERIODS else "day"
    trend = {f"{day:%b} {day.day}": record for day, record in trends.trend(engine, PERIODS[period]).items()}
    return _page(request, "stats", stats=stats(engine), trend=trend, period=period, periods=PERIODS)


def problem(request: Request, error: Exception) -> HTMLResponse:
    text = _engine(request).redact(str(error)) if isinstance(error, FoundryError) else "There is no such page."
    return _page(request, "problem", 404 if isinstance(error, HTTPException | NoSuchTask) else 409, text=text)
