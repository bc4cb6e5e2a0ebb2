"""What CI says of a head, and whether an agent could do anything about it."""

from enum import Enum, auto

from msgspec import Struct

from foundry_gh.core.decision import Note, Rerun
from foundry_gh.core.digest import digest
from foundry_gh.core.events import Approved, BaseWasRed, CiRestarted, Once, RerunRequested
from foundry_gh.core.facts import Facts
from foundry_gh.core.gates import Gate
from foundry_gh.core.snapshot import Check, CheckStatus, Repo, Workflow
from foundry_gh.core.text import listed, one_line

REVIEW_WORKFLOWS = {"claude": "claude-code-review.yml", "codex": "codex-review.yml", "gemini": "gemini-check.yml"}
GATE_WORKFLOW = "foundry-gate.yml"
OWN_WORKFLOWS = (*REVIEW_WORKFLOWS.values(), GATE_WORKFLOW)
OWN_STATUS = "foundry/"
GRACE = 120
"""How long checks may take to appear before their absence means anything."""


class CiState(Enum):
    GREEN = auto()
    UNTESTED = auto()
    PENDING = auto()
    FAILED = auto()
    BASE_RED = auto()
    BASE_RECOVERED = auto()
    STUCK = auto()
    ABSENT = auto()
    """The repo has CI, but none of it came for this head."""


class Ci(Struct, frozen=True):
    state: CiState
    text: str
    checks: tuple[Check, ...] = ()
    """The checks that failed."""
    rerun: Rerun | None = None
    notes: tuple[Note, ...] = ()

    @property
    def passed(self) -> bool:
        return self.state in (CiState.GREEN, CiState.UNTESTED)


def triage(facts: Facts) -> Ci:
    checks = _repos_own(facts, facts.pr.checks)
    return (
        _unfinished(facts, checks)
        or _without_a_pass(facts, checks)
        or _unreported(facts, checks)
        or (_passed(facts, checks) if _having(checks, CheckStatus.PASSED) else _untested(facts, checks))
    )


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
    if waiting := _having(checks, CheckStatus.NEEDS_APPROVAL):
        return Ci(CiState.STUCK, f"CI needs a maintainer's approval to run {_names(waiting)}: {pr.url}/checks")
    running = [check for check in checks if check.status is CheckStatus.RUNNING or _being_replaced(facts, check)]
    if not running:
        return None
    # A check can start again days after the head was seen, and then has the whole of CI_TIMEOUT before it.
    text = f"CI to finish {_names(running)}"
    if facts.task.head == pr.head and Gate.CI in facts.task.gates:
        note = Note(CiRestarted(pr.head, facts.now), "CI has started again.", notice=False)
        return Ci(CiState.PENDING, text, notes=(note,))
    restarts = facts.events.matching(CiRestarted, head=pr.head)
    waited = min([facts.waited, *map(facts.since, restarts)])
    if waited > facts.settings.ci_timeout:
        return Ci(CiState.STUCK, f"CI did not finish {_names(running)} within CI_TIMEOUT: {pr.url}/checks")
    return Ci(CiState.PENDING, text)


def _being_replaced(facts: Facts, check: Check) -> bool:
    """For a while after a re-run is asked for, GitHub still shows the old result."""
    asked = rerun_of(facts, check)
    return bool(asked and check.id in asked.checks and facts.awake - asked.awake < 5 * GRACE)


def _without_a_pass(facts: Facts, checks: list[Check]) -> Ci | None:
    failed, cancelled = _having(checks, CheckStatus.FAILED), _having(checks, CheckStatus.CANCELLED)
    was_red = facts.events.find(BaseWasRed, head=facts.pr.head)
    inherited = set(was_red.checks if was_red else ())
    own = [check for check in failed if not _red_on_base(facts, check, was_red=check.name in inherited)]

    if failed and not own:
        return _base_is_red(facts, failed)
    # A re-run would test the same merge with the broken base, so only a new commit can show the recovery.
    if was_red and was_red.base != facts.pr.base_head and any(check.name in inherited for check in own):
        return Ci(CiState.BASE_RECOVERED, f"{facts.pr.base} has recovered.")
    if rerun := rerun_once(facts, own + cancelled):
        return Ci(CiState.PENDING, f"a re-run of {_names(own + cancelled)}", rerun=rerun)
    if own:
        return Ci(CiState.FAILED, f"{_names(own)} failed.", tuple(own))
    if cancelled:
        return Ci(CiState.STUCK, f"CI cancelled {_names(cancelled)}. To re-run: {facts.pr.url}/checks")
    return None


def _red_on_base(facts: Facts, check: Check, *, was_red: bool) -> bool:
    """Whether the base fails this check too. Once red, it is so until it passes there, or CI ends without it."""
    base = _repos_own(facts, facts.pr.base_checks)
    results = {other.status for other in base if (other.name, other.workflow) == (check.name, check.workflow)}
    if not was_red:
        return CheckStatus.FAILED in results
    if results:
        return results != {CheckStatus.PASSED}
    return not base or bool(_having(base, CheckStatus.RUNNING))


def _base_is_red(facts: Facts, failed: list[Check]) -> Ci:
    pr, names = facts.pr, sorted(check.name for check in failed)
    text = f"{_names(failed)} failed on {pr.base} too. Work goes on when {pr.base} recovers."
    was_red = BaseWasRed(pr.head, tuple(names), pr.base_head)
    if was_red in facts.events:
        return Ci(CiState.BASE_RED, text, tuple(failed))
    # One notice for one breakage, however many PRs meet it and however often the base moves meanwhile.
    breakage = Once(digest(facts.repo.id, pr.base, names, int(facts.now // 86400)))
    notes = (Note(was_red, text, notice=False), Note(breakage, f"{facts.task.repo}: {text}", shared=True))
    return Ci(CiState.BASE_RED, text, tuple(failed), notes=notes)


def _unreported(facts: Facts, checks: list[Check]) -> Ci | None:
    reported = {check.name for check in facts.pr.checks}
    required = [name for name in _required(facts) if name not in reported]
    if required and facts.waited > facts.settings.ci_start_timeout:
        text = f"The required check {listed(required)} never reported. See whether a filter keeps it from this PR."
        return Ci(CiState.STUCK, text)
    if required:
        return Ci(CiState.PENDING, f"the required check {listed(required)} to begin")

    # A quick check can be green before a slow one has even been listed.
    workflows = {check.workflow for check in checks}
    awaited = [name for name in _pr_workflows(facts) if name not in workflows]
    awaited += [c.name for c in _repos_own(facts, facts.pr.base_checks) if not c.workflow and c.name not in reported]
    if facts.waited < GRACE and (awaited or not _having(checks, CheckStatus.PASSED)):
        return Ci(CiState.PENDING, f"{one_line(listed(awaited)) or 'CI'} to begin")
    return None


def _passed(facts: Facts, checks: list[Check]) -> Ci:
    """A licence bot or a preview can be green while every workflow has failed to start."""
    workflows = _pr_workflows(facts)
    if workflows and not _required(facts) and not any(check.workflow for check in checks):
        return Ci(
            CiState.UNTESTED, f"Only {_names(checks)} ran, not {one_line(listed(workflows))}: it may be untested."
        )
    return Ci(CiState.GREEN, "CI is green.")


def _untested(facts: Facts, checks: list[Check]) -> Ci:
    if checks:
        return Ci(CiState.UNTESTED, "Every check was skipped, so nothing was tested.")
    expected = _pr_workflows(facts) or [check.name for check in _repos_own(facts, facts.pr.base_checks)]
    if not expected:
        return Ci(CiState.UNTESTED, "The repo has no CI, so nothing was tested.")
    if Approved("untested", facts.pr.head) in facts.events:
        return Ci(CiState.UNTESTED, "No check ran, so nothing was tested.")
    names = one_line(listed(expected))
    if facts.waited > facts.settings.ci_start_timeout:
        return Ci(CiState.ABSENT, f"{names} never began on {facts.pr.head[:7]}.")
    return Ci(CiState.PENDING, f"{names} to begin")


def review_workflow(repo: Repo, reviewer: str) -> Workflow | None:
    """Foundry's workflow for that reviewer. Anthropic's installer gives its own the same file name."""
    found = (each for each in repo.workflows if each.file == REVIEW_WORKFLOWS[reviewer])
    return next((each for each in found if each.name.startswith("Foundry")), None)


def namesakes(repo: Repo, reviewers: tuple[str, ...]) -> list[str]:
    """The reviewers whose workflow's file name is taken by somebody else's workflow."""
    files = {workflow.file for workflow in repo.workflows}
    return [name for name in reviewers if REVIEW_WORKFLOWS[name] in files and not review_workflow(repo, name)]


def _repos_own(facts: Facts, checks: tuple[Check, ...]) -> list[Check]:
    """The checks that are the repo's CI, which Foundry's own workflows and statuses are not."""
    own = {workflow.name for workflow in facts.repo.workflows if workflow.file in OWN_WORKFLOWS}
    return [check for check in checks if check.workflow not in own and not check.name.startswith(OWN_STATUS)]


def _required(facts: Facts) -> list[str]:
    return [name for name in facts.snapshot.rules.required_checks if not name.startswith(OWN_STATUS)]


def _pr_workflows(facts: Facts) -> list[str]:
    return [w.name for w in facts.repo.workflows if w.on_pull_request and w.file not in OWN_WORKFLOWS]


def _having(checks: list[Check], status: CheckStatus) -> list[Check]:
    return [check for check in checks if check.status is status]


def _names(checks: list[Check]) -> str:
    return listed(one_line(check.name, 60) for check in checks)
