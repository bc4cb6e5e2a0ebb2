"""Where a task stands with the plan that the label `plan-first` asks for."""

from foundry_gh.core.events import Approved
from foundry_gh.core.facts import Facts
from foundry_gh.core.run import Outcome, Planning, Run

PLAN_FIRST_LABEL = "plan-first"


def plans(facts: Facts) -> list[Run]:
    """The runs that ended with a plan for the spec as it now is."""
    writers = facts.history.writers
    return [run for run in writers if run.outcome is Outcome.PLANNED and run.started_at >= facts.task.pinned_at]


def go_ahead(run: Run) -> Approved:
    """The approval that is asked for while the task waits after this run."""
    return Approved("plan", str(run.id))


def planning(facts: Facts) -> Planning | None:
    """None if no plan is wanted, or if the work has been done."""
    writers, issue = facts.history.writers, facts.snapshot.issue
    if facts.task.pr or any(run.outcome is Outcome.DONE for run in writers):
        return None
    if not (posted := plans(facts)):
        return Planning.WANTED if issue and PLAN_FIRST_LABEL in issue.labels else None
    approved = any(go_ahead(run) in facts.events for run in writers if run.id >= posted[-1].id)
    return Planning.APPROVED if approved else Planning.POSTED
