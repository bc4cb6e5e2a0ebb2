"""Rules that turn a round of feedback into one fix, and that make the rounds end."""

from collections.abc import Sequence

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.ci.checks import names
from foundry_gh.core.ci.logs import MOST_LOGS
from foundry_gh.core.ci.state import CiState
from foundry_gh.core.ci.triage import mendable_failures
from foundry_gh.core.decision import CheckConflict, Decision, SteerFailure, suggest
from foundry_gh.core.digest import digest
from foundry_gh.core.events import Approved, ConflictChecked, FailureLogsRead, FailureSteered
from foundry_gh.core.review.feedback import ADVICE, same_point
from foundry_gh.core.review.problems import merged
from foundry_gh.core.rules.asking import has_explained, what_it_said
from foundry_gh.core.rules.writing import TRIES_PER_LEVEL, escalate, give_up, next_request
from foundry_gh.core.run import Finding, Run, RunRequest
from foundry_gh.core.scheduling import start
from foundry_gh.core.task import State
from foundry_gh.core.text import counted, listed, one_line


def steer_failures_into_the_fix(case: Case) -> Decision | None:
    """The agent is at work anyway, so a failure is not re-run before it hears of it."""
    run, pr = case.history.last_writer, case.snapshot.pr
    if not (run and run.live and pr and run.request.head == pr.head) or run.stopping or case.head_is_old:
        return None
    given = case.with_steered_failures(run).request.failures
    new = [check for check in mendable_failures(case) if check.log_key not in {each.log_key for each in given}]
    if not new or len(given) >= MOST_LOGS:
        return None
    reason = case.task.reason if case.task.state is State.RUNNING else f"{run.request.agent_model} is at work."
    return Decision(State.RUNNING, reason, SteerFailure(run.id, new[0]))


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
    # GitHub can go on reporting a conflict that has been resolved, and a run costs money.
    checked = case.events.find(ConflictChecked, head=pr.head, base=pr.base_head)
    if not checked:
        reason = f"Checking the conflict with {pr.base}."
        return Decision(State.REVIEWING, reason, CheckConflict(pr.head, pr.base_head))
    if not checked.real:
        return None
    request = replace(next_request(case, f"conflict:{pr.head}:{pr.base_head}"), merge_base=True)
    return _start_a_fix(case, request, f"the conflict with {pr.base}", stuck=_already_tried(case, request))


def fix_while_ci_runs(case: Case) -> Decision | None:
    """A commit that must change need not finish CI. Advice waits, since a failure would cost it a second run."""
    if case.ci.state is not CiState.PENDING or any(reviewer.awaited for reviewer in case.reviewers):
        return None
    missing = any(reviewer.given_up and not reviewer.advisory for reviewer in case.reviewers)
    if not case.feedback.people and (missing or not case.feedback.blocking):
        return None
    decision = fix_the_round(case)
    # A person is asked only once CI has had its say, which may change what there is to ask.
    return decision if decision and decision.state is not State.ATTENTION else None


def obey_people(case: Case) -> Decision | None:
    """The round is over by now. If part of it never came, a person's word still counts."""
    return fix_the_round(case) if case.feedback.people else None


def fix_the_round(case: Case) -> Decision | None:
    feedback = case.feedback
    request = _with_feedback(case, next_request(case))
    demands = [finding.id for finding in (*feedback.people, *feedback.blocking)]
    demands += [check.name for check in request.failures]
    if not demands and not feedback.advice:
        return None
    key = digest(case.reviewed_heads[-1], sorted(demands))
    request = replace(request, key=key if demands else ADVICE + key)
    stuck = not feedback.people and (_already_tried(case, request) or _came_back(case, request))
    return _start_a_fix(case, request, _what_is_asked(request), stuck=stuck)


def name_an_unmendable_check(case: Case) -> Decision | None:
    if case.ci.state is not CiState.UNMENDABLE:
        return None
    reason = f"{case.ci.text} The repo does not require it, and the agent could not fix it. To accept it as it is:"
    return suggest(State.ATTENTION, reason, case.command("approve"), case.ci.approval)


def list_what_is_left(case: Case) -> Decision | None:
    if not case.feedback.disputed:
        return None
    reason = (
        f"Only declined or minor points are left: {quoted(case.feedback.disputed)}. "
        "Steer the agent, or accept the PR as it is:"
    )
    return suggest(State.ATTENTION, reason, case.command("approve"), _waiver(case))


def _waiver(case: Case) -> Approved:
    findings = [finding for reviewer in case.reviewers if not reviewer.advisory for finding in reviewer.objections]
    return Approved("findings", case.pr.head, tuple(finding.id for finding in findings), text=quoted(findings))


def quoted(findings: Sequence[Finding]) -> str:
    return listed((f'{finding.source}: "{one_line(finding.point.text, 100)}"' for finding in findings), 3)


def _with_feedback(case: Case, request: RunRequest) -> RunRequest:
    failures = case.ci.checks if case.ci.state is CiState.FAILED else ()
    return replace(request, findings=case.feedback.for_a_fix, failures=failures)


def _what_is_asked(request: RunRequest) -> str:
    parts = []
    if request.findings:
        parts.append(counted(len(merged(request.findings)), "finding"))
    if request.failures:
        parts.append(f"the failed check {one_line(names(request.failures))}")
    return " and ".join(parts)


def _start_a_fix(case: Case, request: RunRequest, what: str, *, stuck: bool) -> Decision:
    left = what
    if request.findings and case.feedback.blocking:
        left += f" ({quoted(case.feedback.blocking)})"
    if run := has_explained(case, request):
        return _give_up(case, request, f"{what_it_said(case, run)} That leaves {left}. A reply resumes it.")
    if stuck:
        escalated = escalate(case, request)
        if not escalated:
            return _give_up(case, request, f"Fixes made no progress on {left}.")
        request = escalated
    if case.history.fixes_this_attempt >= case.settings.max_review_fixes:
        if request.attempt >= case.max_retries:
            return _give_up(case, request, f"The fix cycles (MAX_REVIEW_FIXES, MAX_RETRIES) are spent, leaving {left}.")
        request = replace(request, attempt=request.attempt + 1)
    return start(case, request, f"{{agent}} is fixing {what}.")


def _give_up(case: Case, request: RunRequest, why: str) -> Decision:
    """A person can overrule reviewers and optional checks, but not a required check or a conflict."""
    if request.failures and case.ci.approval and not case.feedback.people:
        offer = f"Accept the red {case.ci.approval.text} with `{case.command('approve')}`."
        return replace(give_up(case, f"{why} {offer}"), approval=case.ci.approval)
    reviewers_object = request.findings and case.feedback.blocking
    if not reviewers_object or request.failures or case.feedback.people:
        return give_up(case, why)
    decision = give_up(case, f"{why} Accept the PR as it is with `{case.command('approve')}`.")
    return replace(decision, approval=_waiver(case))


def _fixes_at_this_level(case: Case) -> list[Run]:
    level = case.history.escalation_level
    return [fix for fix in case.history.budgeted_fixes if fix.request.escalation_level == level]


def _already_tried(case: Case, request: RunRequest) -> bool:
    return any(fix.request.key == request.key or _was_steered(case, fix, request) for fix in _fixes_at_this_level(case))


def _was_steered(case: Case, fix: Run, request: RunRequest) -> bool:
    """Whether the fix had all that is asked now, although its key names only what it began with."""
    if fix.request.head != request.head or not case.events.matching(FailureSteered, run=fix.id):
        return False
    return bool(request.failures) and _was_given_the_same(case, fix.request, request)


def _came_back(case: Case, request: RunRequest) -> bool:
    """Whether the last fixes were each given just what is open now."""
    fixes = _fixes_at_this_level(case)[-TRIES_PER_LEVEL:]
    if len(fixes) < TRIES_PER_LEVEL or not (case.feedback.blocking or request.failures):
        return False
    # One check can stay red through several real steps forward, and then its log changes.
    logs = [case.events.find(FailureLogsRead, run=fix.id) for fix in fixes]
    if len({log.digest for log in logs if log}) > 1:
        return False
    return all(_was_given_the_same(case, fix.request, request) for fix in fixes)


def _was_given_the_same(case: Case, earlier: RunRequest, request: RunRequest) -> bool:
    if {check.name for check in earlier.failures} != {check.name for check in request.failures}:
        return False
    return all(any(same_point(finding, given) for given in earlier.findings) for finding in case.feedback.blocking)
