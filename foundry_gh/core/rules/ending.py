"""Rules that end a task or hold it still, and that let it go on when what is around it changes."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import (
    Action,
    CheckRename,
    CloseIssue,
    ClosePr,
    Decision,
    DropIssue,
    FindPr,
    NewEvent,
    PinAgain,
    Reopen,
    Stop,
    suggest,
)
from foundry_gh.core.events import (
    InMergeQueue,
    IssueClosed,
    Merged,
    NoPrFound,
    Once,
    PrClosed,
    Pushed,
    RenameChecked,
    StateChanged,
    Targeted,
    TaskClosed,
)
from foundry_gh.core.history import completed
from foundry_gh.core.run import Purpose, Run
from foundry_gh.core.snapshot import LABEL, THE_ISSUE, PrState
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


def _keeping_gates(case: Case, action: Action) -> Decision:
    return replace(_unchanged(case, action), gates=case.task.gates)


def close_the_pr_of_a_closed_task(case: Case) -> Decision | None:
    task = case.task
    due = TaskClosed(task.nudges) in case.events and PrClosed(task.nudges) not in case.events
    if task.state is not State.CLOSED or not due or not (task.pr or any(map(completed, case.history.writers))):
        return None
    return _keeping_gates(case, ClosePr())


def stay_ended(case: Case) -> Decision | None:
    if case.task.state.open or (case.task.answered and case.steered):
        return None
    task = case.task
    return _stopping_runs(case, Decision(task.state, task.reason, waits_for_person=task.waits_for_person))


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
    task, cause = case.task, why_called_off(case)
    if not cause:
        return None
    # If the reply to opening the PR was lost, what closed the issue may be that very PR's merge.
    may_have_a_pr = not task.pr and any(map(completed, case.history.writers))
    if may_have_a_pr and NoPrFound(task.nudges) not in case.events:
        return _keeping_gates(case, FindPr())
    reason = f"{cause}; the branch is kept. To go on:"
    decision = suggest(State.CLOSED, reason, case.command("respawn"))
    if case.snapshot.gone:
        # Whoever deletes or moves something may not know that this ends a task.
        decision = replace(decision, new_events=(NewEvent(Once(f"gone:{task.nudges}"), decision.reason),))
    return _stopping_runs(case, decision)


def why_called_off(case: Case) -> str | None:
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


def go_on_with_a_reopened_pr(case: Case) -> Decision | None:
    pr = case.snapshot.pr
    if case.task.state is not State.CLOSED or not case.task.may_reopen or not pr:
        return None
    return _keeping_gates(case, Reopen()) if pr.state is PrState.MERGED or not why_called_off(case) else None


def go_on_without_the_issue(case: Case) -> Decision | None:
    pr = case.snapshot.pr
    if case.snapshot.gone == THE_ISSUE and pr and pr.state is PrState.OPEN:
        return _keeping_gates(case, DropIssue())
    return None


def follow_a_renamed_default_branch(case: Case) -> Decision | None:
    """GitHub shows a rename just as it shows the choice of another default branch. Git can tell them apart."""
    old, new = case.former_default, case.repo.default_branch
    if not old:
        return None
    targeted = case.events.find(Targeted, head=case.reviewed_heads[-1]) if case.snapshot.pr else None
    if (targeted.base if targeted else case.task.base) != old:
        return None
    checked = RenameChecked(old, new, case.task.nudges)
    return None if checked in case.events else _keeping_gates(case, CheckRename(checked))
