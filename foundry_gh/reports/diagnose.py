"""Why a task is where it is, and what to type next."""

from msgspec import Struct

from foundry_gh.core.case import Case
from foundry_gh.core.ci.state import CiState
from foundry_gh.core.decide import decide
from foundry_gh.core.gates import Gate
from foundry_gh.core.history import completed, notional_usd, total_usd
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.posts.scoreboard import Scoreboard, scoreboard
from foundry_gh.core.scheduling import how_it_ended
from foundry_gh.core.task import Task
from foundry_gh.core.text import counted, dollars
from foundry_gh.core.verdict import VERDICT_WORDS
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.reports.changes import held_diff
from foundry_gh.reports.views import TaskView, view


class GateDetail(Struct, frozen=True):
    name: str
    passed: bool
    detail: str
    skipped: bool
    """Nobody reviewed for it: its reviewer is switched off, or only advises and was late."""


class Diagnosis(Struct, frozen=True):
    task: TaskView
    gates: dict[str, GateDetail]
    budgets: dict[str, str]
    last_error: str | None
    held_diff: str | None
    next_command: str
    question: str | None
    """What `foundry approve --question` takes, if an approval is asked for."""
    message: str | None
    """The whole question, answer, advice or plan that the last writing run ended with."""
    race: Scoreboard | None


def diagnose(engine: Engine, task: Task, *, with_diff: bool = True) -> Diagnosis:
    case = load_case(engine, task.id)
    failed_runs = [run for run in case.runs if run.result and not (completed(run) or run.message)]
    decision, details = decide(case), zip(Gate, _gate_details(case), strict=True)
    last = case.history.last_writer
    return Diagnosis(
        task=view(engine, task.id),
        gates={gate.value: _gate(task, gate, detail) for gate, detail in details},
        budgets=_budgets(case),
        last_error=how_it_ended(failed_runs[-1]) if failed_runs else None,
        held_diff=held_diff(engine, case) if with_diff and decision.approvable_commit else None,
        next_command=decision.command,
        question=decision.approval.question if decision.approval else None,
        message=(last.message or None) if last else None,
        race=scoreboard(case),
    )


def _gate(task: Task, gate: Gate, detail: str) -> GateDetail:
    panel = task.reviewers
    if not panel.skips(gate) and panel.label(gate) != gate.label:
        detail = f"{panel.label(gate)}: {detail}" if detail else f"{panel.label(gate)}."
    return GateDetail(gate.label, gate in task.gates, detail, panel.skips(gate))


def _gate_details(case: Case) -> list[str]:
    if not case.snapshot.pr or not case.task.state.open:
        return ["" if case.task.pr else "There is no PR yet."] * len(Gate)
    review_details = {
        r.name: f"It {VERDICT_WORDS[r.verdict]}, with {counted(len(r.findings), 'finding')}."
        if r.verdict
        else r.given_up or "Awaited."
        for r in case.reviewers
    }
    sync = {None: "GitHub is working it out.", True: "It conflicts with the base.", False: "No conflict."}
    return [
        f"Waiting for {case.ci.text}." if case.ci.state is CiState.PENDING else case.ci.text,
        *(review_details.get(name, "The repo does not use this reviewer.") for name in REVIEWERS),
        "It is behind the base." if case.behind else sync[case.pr.conflicting],
    ]


def _budgets(case: Case) -> dict[str, str]:
    history, settings = case.history, case.settings
    cost = dollars(total_usd(history.budgeted), notional_usd(history.budgeted))
    cap = "with no limit" if settings.max_task_usd is None else f"of ${settings.max_task_usd:.2f}"
    return {
        "attempts": f"{history.attempt} of {case.max_retries}",
        "fix cycles": f"{history.fixes_this_attempt} of {settings.max_review_fixes} in this attempt",
        "hours": f"{history.hours(case.awake):.2f} of {settings.max_task_hours:g}",
        "cost": f"{cost}, {cap}",
    }
