"""Backoff and an end for every action, whatever error it meets."""

import re

from msgspec.structs import replace

from foundry_gh.core.decision import Decision, NewEvent
from foundry_gh.core.digest import digest
from foundry_gh.core.events import Once
from foundry_gh.core.facts import Facts
from foundry_gh.core.task import Refusal, State, Task

QUIET_PAUSES = (0, 0, 60, 180, 540)
"""The seconds after each failure that may pass by itself. Once they are used up, a person is told."""
FIRST_PAUSE = 300
LONGEST_PAUSE = 4 * 3600
MOST_TRIES = 24
"""With these pauses, about three days."""


def likeness(error: str, task_id: str) -> str:
    """A digest that is equal for errors that differ only in their task, commits, numbers and times."""
    return digest(re.sub(r"\w*\d\w*|\b[A-F]{4}\b", "", error.replace(task_id, "")))


def after_failure(earlier: Refusal | None, new: Refusal, task_id: str, nudged_awake: float) -> Refusal:
    """Add a failure to those that the same action has had since a person last nudged."""
    if not earlier or earlier.action != new.action or earlier.awake < nudged_awake:
        return new
    tries = earlier.tries + 1
    passing = new.passing and earlier.passing and tries <= len(QUIET_PAUSES)
    # New words would be a new notice. A blip amid a lasting failure is no news, nor is another request id.
    same = not earlier.passing and (new.passing or likeness(new.text, task_id) == likeness(earlier.text, task_id))
    return replace(new, text=earlier.text if same else new.text, tries=tries, passing=passing)


def _pause_after(refusal: Refusal) -> int:
    if refusal.passing:
        return QUIET_PAUSES[refusal.tries - 1]
    doubled: int = FIRST_PAUSE * 2 ** min(refusal.tries - 1, 10)
    return min(doubled, LONGEST_PAUSE)


def _is_due(facts: Facts, refusal: Refusal) -> bool:
    if refusal.awake < facts.task.nudged_awake:
        return True
    return refusal.tries < MOST_TRIES and facts.awake - refusal.awake >= _pause_after(refusal)


def status_is_due(task: Task, awake: float) -> bool:
    """The tries have no end while the task is kept, or its comment would stay wrong after GitHub had recovered."""
    refusal = task.status_refusal
    waits = refusal is not None and task.nudged_awake <= refusal.awake and awake - refusal.awake < _pause_after(refusal)
    return not task.reported and not waits


def with_backoff(facts: Facts, decision: Decision) -> Decision:
    """Hold back an action that has failed until its next try, which is how a task recovers by itself."""
    refusal = facts.task.refusal
    if not refusal or refusal.action != digest(decision.action):
        return decision
    due = _is_due(facts, refusal)
    if refusal.passing:
        reason = refusal.text if decision.state.open else decision.reason
        return decision if due else replace(decision, reason=reason, action=None)
    reason = refusal.text if refusal.tries < MOST_TRIES else f"After {MOST_TRIES} tries, no more follow. {refusal.text}"
    action = decision.action if due else None
    if not decision.state.open:
        # `attention` is an open state, and would bring a task that a person has closed back to life.
        told = NewEvent(Once(f"refused:{refusal.action}:{facts.task.nudges}"), refusal.text)
        return replace(decision, action=action, new_events=(told,))
    stuck = replace(decision, state=State.ATTENTION, reason=reason, action=action, command=facts.command("nudge"))
    # A person must hear of it, and younger PRs must not wait behind it.
    return replace(stuck, quiet=False, in_line=False)
