"""Which checks are the repo's CI, and which are Foundry's own."""

from collections.abc import Iterable, Sequence

from foundry_gh.core.facts import Facts
from foundry_gh.core.snapshot import Check, CheckStatus, Repo, Workflow
from foundry_gh.core.text import listed, one_line

REVIEW_WORKFLOWS = {"claude": "claude-code-review.yml", "codex": "codex-review.yml", "gemini": "gemini-check.yml"}
GATE_WORKFLOW = "foundry-gate.yml"
OWN_WORKFLOWS = (*REVIEW_WORKFLOWS.values(), GATE_WORKFLOW)
OWN_STATUS = "foundry/"
_OWN_JOBS = {GATE_WORKFLOW: "Wake Foundry"} | {file: f"{reviewer} " for reviewer, file in REVIEW_WORKFLOWS.items()}
"""How the names of the jobs in each of Foundry's workflows begin."""


def review_workflow(repo: Repo, reviewer: str) -> Workflow | None:
    """Foundry's workflow for that reviewer. Anthropic's installer gives its own the same file name."""
    found = (each for each in repo.workflows if each.file == REVIEW_WORKFLOWS[reviewer])
    return next((each for each in found if each.name.startswith("Foundry")), None)


def namesakes(repo: Repo, reviewers: tuple[str, ...]) -> list[str]:
    """The reviewers whose workflow's file name is taken by somebody else's workflow."""
    files = {workflow.file for workflow in repo.workflows}
    return [name for name in reviewers if REVIEW_WORKFLOWS[name] in files and not review_workflow(repo, name)]


def repos_own(checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if _is_ci(check)]


def _is_ci(check: Check) -> bool:
    if check.file not in OWN_WORKFLOWS:
        return not check.name.startswith(OWN_STATUS)
    # GitHub files a test report under the commit's first run, which may be Foundry's. But a pass here shows nothing,
    # since it may be that of another reviewer whose workflow has the same file name.
    return check.status is CheckStatus.FAILED and not check.name.startswith(_OWN_JOBS[check.file])


def required(facts: Facts) -> list[str]:
    return [name for name in facts.snapshot.rules.required_checks if not name.startswith(OWN_STATUS)]


def having(checks: Iterable[Check], status: CheckStatus) -> list[Check]:
    return [check for check in checks if check.status is status]


def open_failures(earlier: Iterable[Check], checks: Sequence[Check]) -> tuple[Check, ...]:
    """The jobs that gave no pass in this reading of a PR, and the earlier ones that it says nothing new of."""
    jobs = [check for check in repos_own(checks) if check.file]
    # A job that reaches its timeout shows as cancelled.
    failed = [job for job in jobs if job.status in (CheckStatus.FAILED, CheckStatus.CANCELLED)]
    judged = {(job.file, job.name) for job in jobs if job.status in (CheckStatus.PASSED, CheckStatus.FAILED)}
    # A green run also answers for a job that has since been renamed or removed.
    green = {(job.file, job.events) for job in having(jobs, CheckStatus.PASSED)}
    green -= {(job.file, job.events) for job in jobs if job.status not in (CheckStatus.PASSED, CheckStatus.SKIPPED)}
    kept = [job for job in earlier if (job.file, job.name) not in judged and (job.file, job.events) not in green]
    return tuple(dict.fromkeys([*kept, *failed]))


def names(checks: Iterable[Check]) -> str:
    return listed(dict.fromkeys(one_line(check.name, 60) for check in checks))
