"""What CI says of a head, and whether an agent could do anything about it."""

import re
from typing import Literal

from msgspec.structs import replace

from foundry_gh.core.ci.checks import having, names, repos_own, required
from foundry_gh.core.ci.reported import without_a_failure
from foundry_gh.core.ci.state import GRACE, Ci, CiState
from foundry_gh.core.decision import NewEvent, ReadCancellation, Rerun
from foundry_gh.core.digest import digest
from foundry_gh.core.events import Approved, BaseWasRed, CancellationRead, CiRestarted, Described, Once, RerunRequested
from foundry_gh.core.facts import Facts
from foundry_gh.core.gates import Gate
from foundry_gh.core.run import Outcome
from foundry_gh.core.snapshot import Check, CheckStatus

_DEPLOYS = "deploy(ment)?|preview|vercel|netlify|cloudflare|amplify|authori[sz]ation required"
_ONLY_DEPLOYS = re.compile(rf"^(?!.*(test|e2e|build)).*\b({_DEPLOYS})\b", re.IGNORECASE)


def triage(facts: Facts) -> Ci:
    checks = _checks(facts)
    accepted = [check for check in checks if _is_accepted(facts, check)]
    others = [check for check in checks if check not in accepted]
    if unfinished := _unfinished(facts, others):
        return _early_failure(facts) or unfinished
    ci = _without_a_pass(facts, others) or without_a_failure(facts, checks, _failed_before(facts))
    if not accepted or not ci.passed:
        return ci
    sentences = []
    if failed := having(accepted, CheckStatus.FAILED):
        sentences.append(f"A person accepted that {names(failed)} failed.")
    if without_result := [check for check in accepted if check not in failed]:
        sentences.append(f"A person let it go on without {names(without_result)}.")
    if others and ci.state is CiState.UNTESTED:
        sentences.append(ci.text)
    return Ci(CiState.ACCEPTED, " ".join(sentences))


def mendable_failures(facts: Facts) -> list[Check]:
    """The red checks that an agent might mend, whether or not a re-run has confirmed them."""
    was_red = facts.events.find(BaseWasRed, head=facts.pr.head)
    return [
        check
        for check in having(_checks(facts), CheckStatus.FAILED)
        if not (_being_replaced(facts, check) or _is_accepted(facts, check) or _is_unmendable(facts, check))
        and not (was_red and check.name in was_red.checks)
        and not _red_on_base(facts, check, was_red=False)
    ]


def _early_failure(facts: Facts) -> Ci | None:
    """Confirm a failure, and then believe it, while the rest of CI still runs or waits for a person."""
    failed, checks = mendable_failures(facts), _checks(facts)
    if not failed:
        return None
    # GitHub re-runs nothing in a workflow's run until all of that run has ended.
    unfinished = [check for check in checks if check.run_id and _is_running(facts, check)]
    open_runs = {check.run_id for check in unfinished}
    again = [check for check in (*failed, *having(checks, CheckStatus.CANCELLED)) if check.run_id not in open_runs]
    if rerun := rerun_once(facts, again):
        return Ci(CiState.PENDING, f"a re-run of {names(again)}", action=rerun)
    busy = {check.run_id for check in unfinished if not check.waiting}

    def is_believed(check: Check) -> bool:
        # A service such as a coverage report can be red only for want of the jobs that are still running.
        if not check.run_id:
            return not busy
        # A run that only a person can end may never allow a re-run.
        return bool(rerun_of(facts, check)) or check.run_id not in busy

    return _failure(facts, failed) if any(map(is_believed, failed)) else None


def _checks(facts: Facts) -> list[Check]:
    return [_failed_if_timed_out(facts, check) for check in repos_own(facts.pr.checks)]


def _failed_before(facts: Facts) -> list[Check]:
    return having((_failed_if_timed_out(facts, check) for check in facts.snapshot.open_failures), CheckStatus.FAILED)


def _is_running(facts: Facts, check: Check) -> bool:
    return check.status is CheckStatus.RUNNING or _being_replaced(facts, check)


def _failed_if_timed_out(facts: Facts, check: Check) -> Check:
    """GitHub calls a job that reached its timeout cancelled."""
    read = facts.events.find(CancellationRead, job=check.id)
    return replace(check, status=CheckStatus.FAILED, summary=read.timeout) if read and read.timeout else check


def _is_accepted(facts: Facts, check: Check) -> bool:
    if check.status in (CheckStatus.PASSED, CheckStatus.SKIPPED):
        return False
    # To go on without a result is not to accept a failure that comes later.
    what = "checks" if check.status is CheckStatus.FAILED else "untested"
    approvals = (event.payload(Approved) for event in facts.events.matching(Approved, what=what))
    named = any(approval.commit == facts.pr.head and _label(check) in approval.items for approval in approvals)
    return named and check.name not in required(facts)


def _acceptance(facts: Facts, checks: list[Check], what: Literal["checks", "untested"]) -> Approved | None:
    """How a person could accept these checks, unless the repo requires one of them."""
    if any(check.name in required(facts) for check in checks):
        return None
    return Approved(what, facts.pr.head, tuple(sorted(set(map(_label, checks)))), text=names(checks))


def _stuck(facts: Facts, checks: list[Check], text: str) -> Ci:
    if failed := mendable_failures(facts):
        text = f"{names(failed)} failed. {text}"
    return Ci(CiState.STUCK, text, approval=_acceptance(facts, checks, "untested"))


def _label(check: Check) -> str:
    """What names a check across re-runs and commits."""
    return f"{check.file}:{check.name}"


def rerun_once(facts: Facts, checks: list[Check], *, failed_only: bool = True) -> Rerun | None:
    """The re-run that one of these checks has not had yet. Only Actions can be asked for one."""
    for check in checks:
        if check.run_id and not rerun_of(facts, check):
            ids = tuple(other.id for other in checks if other.run_id == check.run_id)
            return Rerun(RerunRequested(facts.pr.head, check.run_id, facts.task.nudges, ids), failed_only)
    return None


def rerun_of(facts: Facts, check: Check) -> RerunRequested | None:
    """The re-run that Foundry asked for since the last nudge, if it did."""
    return facts.events.find(RerunRequested, head=facts.pr.head, workflow_run=check.run_id, nudges=facts.task.nudges)


def _unfinished(facts: Facts, checks: list[Check]) -> Ci | None:
    pr = facts.pr
    if waiting := having(checks, CheckStatus.NEEDS_APPROVAL):
        return _stuck(facts, waiting, f"CI needs a maintainer's approval to run {names(waiting)}: {pr.url}/checks")
    running = [check for check in checks if _is_running(facts, check)]
    if not running:
        return None
    # A check can start again days after the head was seen, and then has the whole of CI_TIMEOUT before it.
    text = f"CI to finish {names(running)}"
    if facts.task.head == pr.head and Gate.CI in facts.task.gates:
        event = NewEvent(CiRestarted(pr.head, facts.now), "CI has started again.", notice=False)
        return Ci(CiState.PENDING, text, new_events=(event,))
    restarts = facts.events.matching(CiRestarted, head=pr.head)
    waited = min([facts.waited, *map(facts.since, restarts)])
    if waited > facts.settings.ci_timeout:
        return _stuck(facts, running, f"CI did not finish {names(running)} within CI_TIMEOUT: {pr.url}/checks")
    return Ci(CiState.PENDING, text)


def _being_replaced(facts: Facts, check: Check) -> bool:
    """For a while after a re-run is asked for, or the PR's title is mended, GitHub still shows the old result."""
    edits = (event for event in facts.events.matching(Described) if facts.awake - event.awake < GRACE)
    if check.status is CheckStatus.FAILED and any(check.log_key in edit.payload(Described).checks for edit in edits):
        return True
    asked = rerun_of(facts, check)
    return bool(asked and check.id in asked.checks and facts.awake - asked.awake < 5 * GRACE)


def _without_a_pass(facts: Facts, checks: list[Check]) -> Ci | None:
    failed, cancelled = having(checks, CheckStatus.FAILED), having(checks, CheckStatus.CANCELLED)
    was_red = facts.events.find(BaseWasRed, head=facts.pr.head)
    inherited = set(was_red.checks if was_red else ())
    own = [check for check in failed if not _red_on_base(facts, check, was_red=check.name in inherited)]

    if failed and not own:
        return _base_is_red(facts, failed)
    # A re-run would test the same merge with the broken base, so only a new commit can show the recovery.
    if was_red and was_red.base != facts.pr.base_head and any(check.name in inherited for check in own):
        return Ci(CiState.BASE_RECOVERED, f"{facts.pr.base} has recovered.")
    if rerun := rerun_once(facts, own + cancelled):
        return Ci(CiState.PENDING, f"a re-run of {names(own + cancelled)}", action=rerun)
    unread = [job for job in cancelled if job.run_id and job.id and CancellationRead(job.id, "") not in facts.events]
    # A failure cancels the rest of its matrix, which needs no explaining.
    if unread := [job for job in unread if all(job.run_id != check.run_id for check in own)]:
        return Ci(CiState.PENDING, f"word of why {names(unread)} was cancelled", action=ReadCancellation(unread[0].id))
    if own:
        return _failure(facts, own)
    if cancelled:
        return _stuck(facts, cancelled, f"CI cancelled {names(cancelled)}. To re-run: {facts.pr.url}/checks")
    return None


def _failure(facts: Facts, failed: list[Check]) -> Ci:
    approval = _acceptance(facts, failed, "checks")
    if mendable := [check for check in failed if not _is_unmendable(facts, check)]:
        return Ci(CiState.FAILED, f"{names(failed)} failed.", tuple(mendable), approval=approval)
    return Ci(CiState.UNMENDABLE, f"{names(failed)} failed.", tuple(failed), approval=approval)


def _is_unmendable(facts: Facts, check: Check) -> bool:
    """Whether the check is optional, and has had the one run that such a check is worth."""
    fixes = [fix for fix in facts.history.budgeted_fixes if _label(check) in map(_label, fix.request.failures)]
    if required(facts):
        return bool(fixes) and check.name not in required(facts)
    if _ONLY_DEPLOYS.search(check.name) or _ONLY_DEPLOYS.search(check.summary):
        return bool(fixes)
    # Where no check is required, any other may be the repo's tests, and a job's log gives a stronger agent a chance.
    return not check.file and any(fix.outcome is Outcome.NO_CHANGE for fix in fixes)


def _red_on_base(facts: Facts, check: Check, *, was_red: bool) -> bool:
    """Whether the base fails this check too. Once red, it is so until it passes there, or CI ends without it."""
    base = repos_own(facts.pr.base_checks)
    results = {other.status for other in base if _label(other) == _label(check)}
    if not was_red:
        return CheckStatus.FAILED in results
    if results:
        return results != {CheckStatus.PASSED}
    return not base or bool(having(base, CheckStatus.RUNNING))


def _base_is_red(facts: Facts, failed: list[Check]) -> Ci:
    pr, red = facts.pr, sorted(check.name for check in failed)
    text = f"{names(failed)} failed on {pr.base} too. Work goes on when {pr.base} recovers."
    was_red = BaseWasRed(pr.head, tuple(red), pr.base_head)
    ci = Ci(CiState.BASE_RED, text, tuple(failed), approval=_acceptance(facts, failed, "checks"))
    if was_red in facts.events:
        return ci
    # One notice for one breakage, however many PRs meet it and however often the base moves meanwhile.
    breakage = Once(digest(facts.repo.id, pr.base, red, int(facts.now // 86400)))
    new_events = (NewEvent(was_red, text, notice=False), NewEvent(breakage, f"{facts.task.repo}: {text}", shared=True))
    return replace(ci, new_events=new_events)
