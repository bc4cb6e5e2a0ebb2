"""Rules that end a task or hold it still."""

from foundry_gh.core import marks
from foundry_gh.core.case import Case
from foundry_gh.core.decision import CloseIssue, Decision, FindPr, PinAgain, Stop
from foundry_gh.core.history import completed
from foundry_gh.core.run import Purpose
from foundry_gh.core.snapshot import LABEL, PrState
from foundry_gh.core.task import Origin, State
from foundry_gh.core.trust import why_not_take

OVERDUE = 600
"""A run ends itself at its timeout. One that is this much later has hung."""


def _stopping_runs(case: Case, state: State, reason: str) -> Decision:
    live = tuple(run.id for run in case.history.live if run.request.purpose is not Purpose.ASK)
    return Decision(state, reason, Stop(live) if live else None, gates=case.task.gates)


def stay_ended(case: Case) -> Decision | None:
    return None if case.task.state.open else _stopping_runs(case, case.task.state, case.task.reason)


def see_the_merge(case: Case) -> Decision | None:
    pr, issue = case.snapshot.pr, case.snapshot.issue
    if not pr or (pr.state is not PrState.MERGED and marks.merged() not in case.marks):
        return None
    # GitHub heeds `Fixes #N` only on the default branch, and only if nobody edited it away.
    closes_itself = issue and pr.base == case.repo.default_branch and f"Fixes #{issue.number}" in pr.body
    if issue and issue.open and not closes_itself and marks.issue_closed() not in case.marks:
        return Decision(
            case.task.state, "Merged; closing the issue.", CloseIssue(marks.issue_closed()), gates=case.task.gates
        )
    return _stopping_runs(case, State.MERGED, f"PR #{pr.number} was merged into {pr.base}.")


def stop_when_called_off(case: Case) -> Decision | None:
    pr, issue, task = case.snapshot.pr, case.snapshot.issue, case.task
    if pr and pr.state is PrState.CLOSED:
        what = f"PR #{pr.number} was closed"
    elif issue and not issue.open:
        what = "The issue was closed"
    elif issue and task.origin is Origin.LABEL and LABEL not in issue.labels:
        what = f"The `{LABEL}` label was removed"
    elif case.snapshot.gone:
        what = f"{case.snapshot.gone} was deleted or moved"
    else:
        return None
    # If the reply to opening the PR was lost, what closed the issue may be that very PR's merge.
    sought = marks.sought(task.nudges)
    if not task.pr and any(map(completed, case.history.writers)) and sought not in case.marks:
        return Decision(task.state, task.reason, FindPr(sought), gates=task.gates)
    return _stopping_runs(case, State.CLOSED, f"{what}; the branch is kept. To go on: foundry respawn {task.id}")


def obey_a_halt(case: Case) -> Decision | None:
    task = case.task
    if task.halted:
        return _stopping_runs(case, State.ATTENTION, f"{task.halted} To go on: foundry resume {task.id}")
    if case.capacity.halted:
        waiting = State.REVIEWING if task.pr else State.QUEUED
        return _stopping_runs(case, waiting, f"{case.capacity.halted} To go on: foundry resume")
    return None


def pin_again_on_a_fresh_label(case: Case) -> Decision | None:
    issue = case.snapshot.issue
    if issue and issue.labelled and issue.labelled.at > case.task.labelled_at and not why_not_take(issue):
        return Decision(case.task.state, case.task.reason, PinAgain())
    return None


def stay_killed(case: Case) -> Decision | None:
    if not case.task.killed:
        return None
    return _stopping_runs(case, State.ATTENTION, f"{case.task.killed} To go on: foundry respawn {case.task.id}")


def stop_a_hung_run(case: Case) -> Decision | None:
    limit = case.settings.agent_timeout + OVERDUE
    if hung := tuple(run.id for run in case.history.live if run.seconds(case.awake) > limit):
        return Decision(case.task.state, case.task.reason, Stop(hung))
    return None


def need_a_valid_policy(case: Case) -> Decision | None:
    return Decision(State.ATTENTION, case.policy_error, gates=case.task.gates) if case.policy_error else None
