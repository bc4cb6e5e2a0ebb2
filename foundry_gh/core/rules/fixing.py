"""Rules that turn a round of feedback into one fix, and that make the rounds end."""

from collections.abc import Sequence

from msgspec.structs import replace

from foundry_gh.core import marks
from foundry_gh.core.case import Case
from foundry_gh.core.ci import CiState
from foundry_gh.core.decision import Decision
from foundry_gh.core.feedback import ADVICE, same_point
from foundry_gh.core.rules.writing import TRIES_ON_A_RUNG, climb, give_up, next_order
from foundry_gh.core.run import Finding, Order, Run
from foundry_gh.core.staffing import start
from foundry_gh.core.task import State
from foundry_gh.core.text import counted, listed, one_line


def carry_out_a_steer(case: Case) -> Decision | None:
    if not case.steered:
        return None
    order = next_order(case, f"steer:{case.messages[-1].id}")
    if not case.head_is_old:
        order = _with_feedback(case, order)
    return start(case, order, "{agent} is carrying out an instruction.")


def resolve_a_conflict(case: Case) -> Decision | None:
    """No workflow starts on a conflicted PR, so there is nothing to wait for."""
    pr = case.pr
    if not pr.conflicting:
        return None
    order = replace(next_order(case, f"conflict:{pr.head}:{pr.base_head}"), merge_base=True)
    return _cycle(case, order, f"the conflict with {pr.base}", stuck=_already_tried(case, order))


def obey_people(case: Case) -> Decision | None:
    """The round is over by now. If part of it never came, a person's word still counts."""
    return fix_the_round(case) if case.feedback.people else None


def fix_the_round(case: Case) -> Decision | None:
    feedback = case.feedback
    order = _with_feedback(case, next_order(case))
    demands = [*(finding.id for finding in (*feedback.people, *feedback.blocking)), *(c.name for c in order.failures)]
    if not demands and not feedback.advice:
        return None
    key = f"{'' if demands else ADVICE}{marks.digest(case.reviewed_heads[-1], sorted(demands))}"
    order = replace(order, key=key)
    parts = [counted(len(order.findings), "finding")] if order.findings else []
    parts += [f"the failed check {one_line(listed(check.name for check in order.failures))}"] if order.failures else []
    stuck = not feedback.people and (_already_tried(case, order) or _came_back(case, order))
    return _cycle(case, order, " and ".join(parts), stuck=stuck)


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


def _with_feedback(case: Case, order: Order) -> Order:
    failures = case.ci.checks if case.ci.state is CiState.FAILED else ()
    return replace(order, findings=case.feedback.for_a_fix, failures=failures)


def _cycle(case: Case, order: Order, what: str, *, stuck: bool) -> Decision:
    history, settings = case.history, case.settings
    left = f"{what}{f' ({quoted(case.feedback.blocking)})' if order.findings and case.feedback.blocking else ''}"
    if stuck:
        if not (higher := climb(case, order)):
            return _give_up(case, order, f"Fixes made no progress on {left}.")
        order = higher
    if history.fixes_this_attempt >= settings.max_review_fixes:
        if order.attempt >= case.max_retries:
            return _give_up(case, order, f"The fix cycles (MAX_REVIEW_FIXES, MAX_RETRIES) are spent, leaving {left}.")
        order = replace(order, attempt=order.attempt + 1)
    return start(case, order, f"{{agent}} is fixing {what}.")


def _give_up(case: Case, order: Order, why: str) -> Decision:
    """A person can overrule reviewers, but not a red check or a conflict."""
    if not (order.findings and case.feedback.blocking) or order.failures or case.feedback.people:
        return give_up(case, why)
    decision = give_up(case, f"{why} Accept the PR as it is with `foundry approve {case.task.id}`, or start again.")
    return replace(decision, approval=marks.approved("findings", case.pr.head))


def _on_this_rung(case: Case) -> list[Run]:
    return [fix for fix in case.history.budgeted_fixes if fix.order.rung == case.history.rung]


def _already_tried(case: Case, order: Order) -> bool:
    return any(fix.order.key == order.key for fix in _on_this_rung(case))


def _came_back(case: Case, order: Order) -> bool:
    """The last fixes were each given just what is open now."""
    fixes, blocking = _on_this_rung(case)[-TRIES_ON_A_RUNG:], case.feedback.blocking
    if len(fixes) < TRIES_ON_A_RUNG or not (blocking or order.failures):
        return False
    # One check can stay red through several real steps forward, and then its log changes.
    logs = {mark.data["digest"] for fix in fixes if (mark := case.marks.get(marks.failure_logs(fix.id)))}
    return len(logs) <= 1 and all(
        {check.name for check in fix.order.failures} == {check.name for check in order.failures}
        and all(any(same_point(finding, given) for given in fix.order.findings) for finding in blocking)
        for fix in fixes
    )
