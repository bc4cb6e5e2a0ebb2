"""Rules for what comes before a build, and for the tasks that only read and report."""

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, NewEvent, suggest
from foundry_gh.core.digest import digest
from foundry_gh.core.events import Approved, AwaitsPerson, Once
from foundry_gh.core.history import failed
from foundry_gh.core.policy import ADVISORY_REVIEWER, BLOCKING_REVIEWERS
from foundry_gh.core.rules.writing import give_up_after
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest, Stage
from foundry_gh.core.scheduling import how_it_ended, start
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import ReadOnlyTask, State
from foundry_gh.core.text import listed, one_line
from foundry_gh.core.verdict import APPROVE

READ_ONLY_TRIES = 2


def wait_for_dependencies(case: Case) -> Decision | None:
    """A task that has begun has its base, so it goes on, and only its merge waits."""
    return None if case.task.pr or case.history.last_writer else _wait_for_them(case)


def hold_the_merge_for_dependencies(case: Case) -> Decision | None:
    return _wait_for_them(case)


def _wait_for_them(case: Case) -> Decision | None:
    task, waits = case.task, case.waits
    mend = "change the plan and enqueue it again" if task.plan else "change the issue and label it again"
    if waits.cycle:
        cycle = " → ".join(waits.cycle)
        return Decision(State.ATTENTION, f"Its dependencies form a cycle: {cycle}. To break it, {mend}.")
    approval = Approved("without", digest(waits.dropped), text=listed(waits.dropped))
    if waits.dropped and approval not in case.events:
        reason = f"It depends on {approval.text}, which ended unmerged. Revive that, {mend}, or go on without it:"
        return suggest(State.ATTENTION, reason, case.command("approve"), approval)
    return Decision(case.waiting_state, f"Waiting for {listed(waits.open)} to be merged.") if waits.open else None


def design_first(case: Case) -> Decision | None:
    if not case.task.design_first or case.task.pr or case.history.design:
        return None
    tries = [run for run in case.history.budgeted if run.request.stage is Stage.DESIGN]
    if tries and tries[-1].live:
        return Decision(State.RUNNING, f"{tries[-1].request.agent_model} is writing the design.")
    if sum(map(failed, tries)) >= case.max_retries:
        return give_up_after(case, "No design was written.", tries[-1])
    request = RunRequest(Purpose.DESIGN, AgentModel(ADVISORY_REVIEWER), stage=Stage.DESIGN)
    return start(case, request, "{agent} is writing the design.")


def run_a_read_only_task(case: Case) -> Decision | None:
    """Such a task is one run that reads and reports. Whatever it finds starts nothing."""
    task = case.task
    if not task.read_only:
        return None
    if task.read_only is ReadOnlyTask.DRAFT:
        doing, request = "drafting a plan", RunRequest(Purpose.DESIGN, task.agent_model, stage=Stage.PLAN)
    else:
        reviewer = BLOCKING_REVIEWERS[0]
        doing, request = "reviewing the whole", RunRequest(Purpose.REVIEW, AgentModel(reviewer), reviewer=reviewer)

    tries = [run for run in case.history.budgeted if run.request.purpose is not Purpose.ASK]
    last = tries[-1] if tries else None
    if last and last.live:
        return Decision(State.RUNNING, f"{last.request.agent_model} is {doing}.")
    if last and (last.outcome in (Outcome.DONE, Outcome.BLOCKED) or sum(map(failed, tries)) >= READ_ONLY_TRIES):
        return _close_with_report(case, last)
    return start(case, request, f"{{agent}} is {doing}.")


def _close_with_report(case: Case, run: Run) -> Decision:
    if case.task.read_only is ReadOnlyTask.DRAFT:
        return Decision(State.CLOSED, "The plan is drafted." if run.outcome is Outcome.DONE else how_it_ended(run))
    text = _goal_report(case.task.plan, run)
    if run.verdict and run.verdict.verdict == APPROVE:
        return Decision(State.CLOSED, text, new_events=(NewEvent(Once(f"goal:{run.id}"), text),))
    event = NewEvent(AwaitsPerson(run.request.head, f"goal:{run.id}"), text)
    return Decision(State.CLOSED, text, new_events=(event,), waits_for_person=True)


def _goal_report(plan: str, run: Run) -> str:
    verdict = run.result.verdict if run.result else None
    if verdict and verdict.verdict == APPROVE:
        return f"Green: the plan {plan} meets its goal. {one_line(verdict.summary, 400)}"
    if not verdict:
        return f"Red: the plan {plan} could not be reviewed. {how_it_ended(run)}"
    points = listed(one_line(point.text, 200) for point in verdict.points if point.blocking)
    return f"Red: the plan {plan} is not shown to meet its goal. {one_line(verdict.summary, 400)} {points}".strip()
