"""Rules that end a task or hold it still."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Action, CloseIssue, ClosePr, Decision, FindPr, PinAgain, Stop, suggest
from foundry_gh.core.events import (
    InMergeQueue,
    IssueClosed,
    Merged,
    NoPrFound,
    PrClosed,
    Pushed,
    StateChanged,
    TaskClosed,
)
from foundry_gh.core.history import completed
from foundry_gh.core.run import Purpose, Run
from foundry_gh.core.snapshot import LABEL, PrState
from foundry_gh.core.task import Origin, State
from foundry_gh.core.trust import why_not_take

OVERDUE = 600
"""A run ends itself at its timeout. One that is this much later has hung."""


def _hung(case: Case, run: Run) -> bool:
    return run.seconds(case.awake) > case.settings.agent_timeout + OVERDUE


def _stopping_runs(case: Case, decision: Decision) -> Decision:
    live = tuple(run.id for run in case.history.live if run.request.purpose is not Purpose.ASK or _hung(case, run))
    return replace(decision, action=Stop(live) if live else None, gates=case.task.gates)


def _unchanged(case: Case, action: Action) -> Decision:
    return Decision(case.task.state, case.task.reason, action)


def close_the_pr_of_a_closed_task(case: Case) -> Decision | None:
    task = case.task
    due = TaskClosed(task.nudges) in case.events and PrClosed(task.nudges) not in case.events
    if task.state is not State.CLOSED or not due or not (task.pr or any(map(completed, case.history.writers))):
        return None
    return replace(_unchanged(case, ClosePr()), gates=task.gates)


def stay_ended(case: Case) -> Decision | None:
    if case.task.state.open or (case.task.answered and case.steered):
        return None
    return _stopping_runs(case, Decision(case.task.state, case.task.reason))


def see_the_merge(case: Case) -> Decision | None:
    pr, issue = case.snapshot.pr, case.snapshot.issue
    if not pr or (pr.state is not PrState.MERGED and Merged() not in case.events):
        return None
    # GitHub heeds `Fixes #N` only on the default branch, and only if nobody edited it away.
    closes_itself = issue and pr.base == case.repo.default_branch and f"Fixes #{issue.number}" in pr.body
    if issue and issue.open and not closes_itself and IssueClosed() not in case.events:
        return Decision(case.task.state, "Merged; closing the issue.", CloseIssue(), gates=case.task.gates)
    reason = f"PR #{pr.number} was merged into {pr.base}."
    if expected := _commit_passed_over(case):
        reason += f" A different commit was merged: {pr.head[:7]}, not {expected[:7]}."
    return _stopping_runs(case, Decision(State.MERGED, reason))


def _commit_passed_over(case: Case) -> str:
    """The commit that Foundry last called ready or pushed, if someone else merged another of their own."""
    head, events = case.pr.head, case.events
    if any(known in events for known in (Merged(), InMergeQueue(head), Pushed(head))):
        return ""
    offered = [event.payload(StateChanged).head for event in events.matching(StateChanged) if event.kind == State.READY]
    if head in offered:
        return ""
    return next(reversed(offered or [push.commit for push in case.pushes]), "")


def stop_when_called_off(case: Case) -> Decision | None:
    task, cause = case.task, _why_called_off(case)
    if not cause:
        return None
    # If the reply to opening the PR was lost, what closed the issue may be that very PR's merge.
    may_have_a_pr = not task.pr and any(map(completed, case.history.writers))
    if may_have_a_pr and NoPrFound(task.nudges) not in case.events:
        return replace(_unchanged(case, FindPr()), gates=task.gates)
    reason = f"{cause}; the branch is kept. To go on:"
    return _stopping_runs(case, suggest(State.CLOSED, reason, case.command("respawn")))


def _why_called_off(case: Case) -> str | None:
    pr, issue = case.snapshot.pr, case.snapshot.issue
    if pr and pr.state is PrState.CLOSED:
        return f"PR #{pr.number} was closed"
    if issue and not issue.open:
        return "The issue was closed"
    if issue and case.task.origin is Origin.LABEL and LABEL not in issue.labels:
        return f"The `{LABEL}` label was removed"
    if case.snapshot.gone:
        return f"{case.snapshot.gone} was deleted or moved"
    return None


def obey_a_halt(case: Case) -> Decision | None:
    task = case.task
    if task.halted:
        return _stopping_runs(case, suggest(State.ATTENTION, f"{task.halted} To go on:", case.command("resume")))
    if case.capacity.halted:
        return _stopping_runs(case, suggest(case.waiting_state, f"{case.capacity.halted} To go on:", "foundry resume"))
    return None


def pin_again_on_a_fresh_label(case: Case) -> Decision | None:
    issue = case.snapshot.issue
    if issue and issue.labelled and issue.labelled.at > case.task.labelled_at and not why_not_take(issue):
        return _unchanged(case, PinAgain())
    return None


def stay_killed(case: Case) -> Decision | None:
    if not case.task.killed:
        return None
    return _stopping_runs(case, suggest(State.ATTENTION, f"{case.task.killed} To go on:", case.command("respawn")))


def stop_a_hung_run(case: Case) -> Decision | None:
    hung = tuple(run.id for run in case.history.live if _hung(case, run))
    return _unchanged(case, Stop(hung)) if hung else None


def need_a_valid_policy(case: Case) -> Decision | None:
    return Decision(State.ATTENTION, case.policy_error, gates=case.task.gates) if case.policy_error else None
