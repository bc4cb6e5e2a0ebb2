"""The rule for a PR that Foundry opened as a draft."""

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, MarkReady
from foundry_gh.core.events import MarkedReady, OpenedAsDraft
from foundry_gh.core.task import State

WORKFLOWS_START_WITHIN = 60


def mark_own_draft_ready(case: Case) -> Decision | None:
    """It is marked ready only once, so a PR that a person has made a draft again stays one."""
    number = case.pr.number
    if OpenedAsDraft(number) not in case.events:
        return None
    if not (marked := case.events.find(MarkedReady, pr=number)):
        return Decision(State.REVIEWING, "Marking the PR ready for review.", MarkReady())
    # CI that passes over drafts begins only now, and until it shows, its skipped jobs look like a pass.
    if case.awake - marked.awake < min(WORKFLOWS_START_WITHIN, case.settings.ci_start_timeout):
        return Decision(State.REVIEWING, "The PR has left the draft state. Waiting for any CI that this starts.")
    return None
