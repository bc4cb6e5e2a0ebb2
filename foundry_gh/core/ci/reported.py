"""Whether all the CI that should report on a head has done so, and what it shows if none of it failed."""

from foundry_gh.core.ci.checks import OWN_WORKFLOWS, having, names, repos_own, required
from foundry_gh.core.ci.state import GRACE, Ci, CiState
from foundry_gh.core.ci.triggers import Due, Expected
from foundry_gh.core.decision import FindDisabledWorkflows
from foundry_gh.core.events import Approved, WorkflowsDisabled
from foundry_gh.core.facts import Facts
from foundry_gh.core.snapshot import Check, CheckStatus, Workflow
from foundry_gh.core.text import listed, one_line


def without_a_failure(facts: Facts, checks: list[Check], failed_before: list[Check]) -> Ci:
    return (
        _missing_required_check(facts)
        or _not_run_since_it_failed(facts, checks, failed_before)
        or _missing_workflow(facts, checks)
        or _may_yet_begin(facts, checks)
        or _untested(facts, checks)
        or Ci(CiState.GREEN, "CI is green.")
    )


def _missing_required_check(facts: Facts) -> Ci | None:
    reported = {check.name for check in facts.pr.checks}
    missing = listed(name for name in required(facts) if name not in reported)
    if not missing:
        return None
    if facts.waited > facts.settings.ci_start_timeout:
        text = f"The required check {missing} never reported. See whether a filter keeps it from this PR."
        return Ci(CiState.STUCK, text)
    return Ci(CiState.PENDING, f"the required check {missing} to begin")


def _not_run_since_it_failed(facts: Facts, checks: list[Check], failed_before: list[Check]) -> Ci | None:
    """A commit that does not start a workflow does nothing to show that its failure is mended."""
    silent = {workflow.file for workflow in _missed(facts, checks, Due.EARLIER, Due.SKIPPED)}
    failed = [check for check in failed_before if check.file in silent]
    head = facts.pr.head
    approval = Approved("untested", head, tuple(sorted({check.file for check in failed})))
    if not failed or approval in facts.events:
        return None
    if facts.waited < GRACE:
        return Ci(CiState.PENDING, f"{names(failed)} to begin")
    text = f"{names(failed)} failed on an earlier commit, and {head[:7]} did not start it again."
    return Ci(CiState.ABSENT, text, approval=approval)


def _missing_workflow(facts: Facts, checks: list[Check]) -> Ci | None:
    head = facts.pr.head
    disabled = facts.events.find(WorkflowsDisabled, head=head, nudges=facts.task.nudges)
    silent = [each for each in _missed(facts, checks, Due.MUST) if not disabled or each.file not in disabled.files]
    if not silent:
        return None
    # GraphQL does not say which workflows are switched off, so it is asked only once one is late.
    if not disabled and facts.waited >= GRACE:
        return Ci(CiState.PENDING, f"{_named(facts, silent)} to begin", action=FindDisabledWorkflows(head))
    return _absent(facts, _named(facts, silent), tuple(dict.fromkeys(workflow.file for workflow in silent)))


def _absent(facts: Facts, what: str, items: tuple[str, ...]) -> Ci:
    head = facts.pr.head
    approval = Approved("untested", head, items)
    if approval in facts.events:
        return Ci(CiState.UNTESTED, f"{what} never ran, and a person let it go on untested.")
    if facts.waited > facts.settings.ci_start_timeout:
        return Ci(CiState.ABSENT, f"{what} never began on {head[:7]}.", approval=approval)
    return Ci(CiState.PENDING, f"{what} to begin")


def _may_yet_begin(facts: Facts, checks: list[Check]) -> Ci | None:
    """A quick check can be green before another service has even listed its own."""
    if facts.waited >= GRACE:
        return None
    workflows = dict.fromkeys(workflow.name for workflow in _silent(facts, checks, Due.MUST, Due.EARLIER, Due.MAY))
    awaited = [*workflows, *_silent_services(facts, checks)]
    if awaited or not (_expected(facts) or having(checks, CheckStatus.PASSED)):
        return Ci(CiState.PENDING, f"{one_line(listed(awaited)) or 'CI'} to begin")
    return None


def _untested(facts: Facts, checks: list[Check]) -> Ci | None:
    if skipped := _silent(facts, checks, Due.SKIPPED):
        return Ci(CiState.UNTESTED, f"The commit's message skips {_named(facts, skipped)}, so it is untested.")
    if missed := _missed(facts, checks, Due.EARLIER):
        text = f"The last push changed none of the paths that start {_named(facts, missed)}, so it is untested."
        return Ci(CiState.UNTESTED, text)
    passed = having(checks, CheckStatus.PASSED)
    on_pull_requests = _pr_workflows(facts)
    # A licence bot or a preview can be green while no workflow has tested anything.
    if passed and on_pull_requests and not required(facts) and not any(check.file for check in passed):
        return Ci(CiState.UNTESTED, f"Only {names(passed)} ran, and no workflow: it may be untested.")
    if passed:
        return None
    if checks:
        return Ci(CiState.UNTESTED, "Every check was skipped, so nothing was tested on GitHub.")
    if not on_pull_requests and (services := _silent_services(facts, checks)):
        return _absent(facts, one_line(listed(services)), ())
    if on_pull_requests or _expected(facts):
        return Ci(CiState.UNTESTED, "No workflow runs for this change, so nothing was tested on GitHub.")
    return Ci(CiState.UNTESTED, "The repo has no CI, so nothing was tested on GitHub.")


def _expected(facts: Facts) -> tuple[Expected, ...]:
    if facts.head_seen and facts.head_seen.workflows is not None:
        return facts.head_seen.workflows
    # Until the filters have been read for this head, they excuse no workflow.
    return tuple(Expected(workflow.file, workflow.name, Due.MUST) for workflow in _pr_workflows(facts))


def _pr_workflows(facts: Facts) -> list[Workflow]:
    return [each for each in facts.repo.workflows if each.on_pull_request and each.file not in OWN_WORKFLOWS]


def _silent(facts: Facts, checks: list[Check], *dues: Due) -> list[Expected]:
    due = [workflow for workflow in _expected(facts) if workflow.due in dues]
    return [workflow for workflow in due if not any(_answers(check, workflow) for check in checks)]


def _answers(check: Check, workflow: Expected) -> bool:
    if check.file != workflow.file:
        return False
    return not workflow.event or not check.events or workflow.event in check.events


def _missed(facts: Facts, checks: list[Check], *dues: Due) -> list[Expected]:
    """The silent runs that leave something untested. A push's does not, if another run has passed all of its jobs.

    That run may have cancelled it before it listed a job. A `pull_request` run also tests the merge with the base.
    """
    passed = {check.file for check in having(checks, CheckStatus.PASSED)}
    whole = passed - {check.file for check in having(checks, CheckStatus.SKIPPED)}
    return [each for each in _silent(facts, checks, *dues) if each.event != "push" or each.file not in whole]


def _silent_services(facts: Facts, checks: list[Check]) -> list[str]:
    """The checks from outside Actions that the base has, and the head has not."""
    reported = {check.name for check in checks}
    return [check.name for check in repos_own(facts.pr.base_checks) if not check.file and check.name not in reported]


def _named(facts: Facts, workflows: list[Expected]) -> str:
    return one_line(listed(dict.fromkeys(_name(facts, workflow) for workflow in workflows)))


def _name(facts: Facts, workflow: Expected) -> str:
    shared = any(other.name == workflow.name and other.file != workflow.file for other in _expected(facts))
    name = f"{workflow.name} ({workflow.file})" if shared else workflow.name
    ran_otherwise = any(check.file == workflow.file for check in facts.pr.checks)
    return f"{name} on {workflow.event}" if ran_otherwise else name
