"""Rules that turn a round of feedback into one fix, and that make the rounds end."""

from collections.abc import Sequence

from msgspec.structs import replace

from foundry_gh.core import marks
from foundry_gh.core.case import Case
from foundry_gh.core.ci import CiState
from foundry_gh.core.decision import Decision
from foundry_gh.core.feedback import ADVICE, same_point
from foundry_gh.core.rules.writing import TRIES_PER_LEVEL, escalate, give_up, next_request
from foundry_gh.core.run import Finding, Run, RunRequest
from foundry_gh.core.scheduling import start
from foundry_gh.core.task import State
from foundry_gh.core.text import counted, listed, one_line


def carry_out_a_steer(case: Case) -> Decision | None:
    if not case.steered:
        return None
    request = next_request(case, f"steer:{case.messages[-1].id}")
    if not case.head_is_old:
        request = _with_feedback(case, request)
    return start(case, request, "{agent} is carrying out an instruction.")


def resolve_a_conflict(case: Case) -> Decision | None:
    """No workflow starts on a conflicted PR, so there is nothing to wait for."""
    pr = case.pr
    if not pr.conflicting:
        return None
    request = replace(next_request(case, f"conflict:{pr.head}:{pr.base_head}"), merge_base=True)
    return _cycle(case, request, f"the conflict with {pr.base}", stuck=_already_tried(case, request))


def obey_people(case: Case) -> Decision | None:
    """The round is over by now. If part of it never came, a person's word still counts."""
    return fix_the_round(case) if case.feedback.people else None


def fix_the_round(case: Case) -> Decision | None:
    feedback = case.feedback
    request = _with_feedback(case, next_request(case))
    demands = [*(finding.id for finding in (*feedback.people, *feedback.blocking)), *(c.name for c in request.failures)]
    if not demands and not feedback.advice:
        return None
    key = f"{'' if demands else ADVICE}{marks.digest(case.reviewed_heads[-1], sorted(demands))}"
    request = replace(request, key=key)
    parts = [counted(len(request.findings), "finding")] if request.findings else []
    parts += (
        [f"the failed check {one_line(listed(check.name for check in request.failures))}"] if request.failures else []
    )
    stuck = not feedback.people and (_already_tried(case, request) or _came_back(case, request))
    return _cycle(case, request, " and ".join(parts), stuck=stuck)


def list_what_is_left(case: Case) -> Decision | None:
    if not case.feedback.disputed:
        return None
    return Decision(
        State.ATTENTION,
        f"Only declined or minor points are left: {quoted(case.feedback.disputed)}. Steer the agent, "
        f"or accept the PR as it is: foundry approve {case.task.id}",
        approval=marks.approved("findings", case.pr.head),
    )


def quoted(findings: Sequence[Finding]) -> str:
    return listed((f'{finding.source}: "{one_line(finding.point.text, 100)}"' for finding in findings), 3)


def _with_feedback(case: Case, request: RunRequest) -> RunRequest:
    failures = case.ci.checks if case.ci.state is CiState.FAILED else ()
    return replace(request, findings=case.feedback.for_a_fix, failures=failures)


def _cycle(case: Case, request: RunRequest, what: str, *, stuck: bool) -> Decision:
    history, settings = case.history, case.settings
    left = f"{what}{f' ({quoted(case.feedback.blocking)})' if request.findings and case.feedback.blocking else ''}"
    if stuck:
        if not (higher := escalate(case, request)):
            return _give_up(case, request, f"Fixes made no progress on {left}.")
        request = higher
    if history.fixes_this_attempt >= settings.max_review_fixes:
        if request.attempt >= case.max_retries:
            return _give_up(case, request, f"The fix cycles (MAX_REVIEW_FIXES, MAX_RETRIES) are spent, leaving {left}.")
        request = replace(request, attempt=request.attempt + 1)
    return start(case, request, f"{{agent}} is fixing {what}.")


def _give_up(case: Case, request: RunRequest, why: str) -> Decision:
    """A person can overrule reviewers, but not a red check or a conflict."""
    if not (request.findings and case.feedback.blocking) or request.failures or case.feedback.people:
        return give_up(case, why)
    decision = give_up(case, f"{why} Accept the PR as it is with `foundry approve {case.task.id}`, or start again.")
    return replace(decision, approval=marks.approved("findings", case.pr.head))


def _fixes_at_this_level(case: Case) -> list[Run]:
    return [fix for fix in case.history.budgeted_fixes if fix.request.escalation_level == case.history.escalation_level]


def _already_tried(case: Case, request: RunRequest) -> bool:
    return any(fix.request.key == request.key for fix in _fixes_at_this_level(case))


def _came_back(case: Case, request: RunRequest) -> bool:
    """The last fixes were each given just what is open now."""
    fixes, blocking = _fixes_at_this_level(case)[-TRIES_PER_LEVEL:], case.feedback.blocking
    if len(fixes) < TRIES_PER_LEVEL or not (blocking or request.failures):
        return False
    # One check can stay red through several real steps forward, and then its log changes.
    logs = {mark.data["digest"] for fix in fixes if (mark := case.marks.get(marks.failure_logs(fix.id)))}
    return len(logs) <= 1 and all(
        {check.name for check in fix.request.failures} == {check.name for check in request.failures}
        and all(any(same_point(finding, given) for given in fix.request.findings) for finding in blocking)
        for fix in fixes
    )
