"""Recording a decision: the task's new state, its events, and the one that tells a person."""

from typing import Any

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, NewEvent, SayNotPassedOn, Start
from foundry_gh.core.dependencies import priority
from foundry_gh.core.digest import digest
from foundry_gh.core.events import ApprovalAsked, StateChanged
from foundry_gh.core.people.approvals import in_words
from foundry_gh.core.snapshot import PrState
from foundry_gh.core.task import State, Task
from foundry_gh.engine.context import Engine
from foundry_gh.engine.plan_review import review_when_whole

WORTH_A_NOTICE = (State.READY, State.ATTENTION, State.MERGED)
IN_THE_STATUS_COMMENT = {"state", "reason", "gates", "reviewers", "waits_its_turn", "waits_for_person"}


def record(engine: Engine, case: Case, decision: Decision) -> None:
    """Store the decision. Nothing is written unless something is new."""
    task, registry = case.task, engine.registry
    changes = _changes(engine, case, decision)
    new_events = [
        event for event in _new_events(decision) if not registry.has_event(_owner(task, event), event.payload)
    ]
    if not changes and not new_events:
        return
    with registry.transaction():
        for event in new_events:
            engine.log(_owner(task, event), event.payload, event.text, notice=event.notice)
        ended_at = None if decision.state.open else task.ended_at or case.now
        # The comment leaves out what the whole queue waits for, or each merge would rewrite all of them.
        shown = IN_THE_STATUS_COMMENT - {"reason"} if decision.waits_its_turn else IN_THE_STATUS_COMMENT
        reported = task.reported and shown.isdisjoint(changes)
        task = registry.update_task(task.id, **changes, ended_at=ended_at, reported=reported)
        # The reason for an action is replaced as soon as it is done, and is no news.
        lasting = decision.action is None or isinstance(decision.action, Start | SayNotPassedOn)
        if "state" in changes or ("reason" in changes and lasting):
            _log_state(engine, task, quiet=decision.quiet)
        if "state" in changes and not task.state.open and task.plan and not task.read_only:
            review_when_whole(engine, task)


def _new_events(decision: Decision) -> tuple[NewEvent, ...]:
    if not (approval := decision.approval):
        return decision.new_events
    asked = ApprovalAsked(approval.question, approval.sha)
    return (*decision.new_events, NewEvent(asked, f"Asked a person to approve {in_words(approval)}.", notice=False))


def _changes(engine: Engine, case: Case, decision: Decision) -> dict[str, Any]:
    """The fields of the task that the decision, or what was read from GitHub, gives new values."""
    pr, issue = case.snapshot.pr, case.snapshot.issue
    fields: dict[str, Any] = {
        "state": decision.state,
        "reason": engine.redact(decision.reason),
        "gates": decision.gates,
        "in_line": decision.in_line,
        "waits_for_person": decision.waits_for_person,
        "waits_its_turn": decision.waits_its_turn,
        "awaits_reply": _awaits_reply(case, decision),
        "may_reopen": decision.state is State.CLOSED and (case.task.may_reopen or _has_just_closed(case)),
        "repo": case.repo.name,
    }
    # A task that keeps the gates that it had also keeps who gave them.
    if decision.state.open and not case.policy_error and decision.gates == case.gates:
        fields["reviewers"] = case.panel
    if pr:
        fields |= {"head": pr.head, "base": pr.base, "merged_at": pr.merged_at}
    if issue:
        fields["priority"] = priority(issue.labels)
    return {name: value for name, value in fields.items() if getattr(case.task, name) != value}


def _has_just_closed(case: Case) -> bool:
    pr = case.snapshot.pr
    return pr is not None and pr.state is PrState.CLOSED and not case.task.archived


def _awaits_reply(case: Case, decision: Decision) -> bool:
    if not decision.state.open:
        return decision.answered or case.task.answered
    last = case.history.last_writer
    return bool(last and last.message) and not case.task.killed


def _owner(task: Task, event: NewEvent) -> str:
    return "" if event.shared else task.id


def _log_state(engine: Engine, task: Task, *, quiet: bool) -> None:
    # Retries take a task out of `attention` and back; the person hears of each cause once.
    reason = task.reason if task.state is State.ATTENTION else ""
    cause = digest(task.state, reason, task.head, task.budget_from, task.nudges)
    told_before = engine.registry.has_event(task.id, StateChanged(cause=cause))
    is_news = task.state in WORTH_A_NOTICE and not quiet and not told_before
    change = StateChanged(task.state, str(task.gates), task.head, cause if is_news else "", task.reviewers)
    engine.log(task.id, change, task.reason, notice=is_news)
