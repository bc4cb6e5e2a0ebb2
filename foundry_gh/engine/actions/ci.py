"""Finding out about CI: which workflows a head starts, why one gave no result, and why one failed."""

from collections.abc import Sequence
from contextlib import suppress

from foundry_gh.core.case import Case
from foundry_gh.core.ci.checks import OWN_WORKFLOWS
from foundry_gh.core.ci.logs import failing_part
from foundry_gh.core.ci.triggers import Expected, Head, expected
from foundry_gh.core.decision import FindDisabledWorkflows, ReadCancellation, SteerFailure
from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.events import CancellationRead, FailureSteered, HeadSeen, PrOpened, WorkflowsDisabled
from foundry_gh.core.files.change import FileChange
from foundry_gh.core.run import MessageKind
from foundry_gh.core.snapshot import WORKFLOWS_FOLDER, Check, Workflow
from foundry_gh.core.text import fenced, listed, one_line
from foundry_gh.engine.context import Engine
from foundry_gh.github import actions, reads
from foundry_gh.github.workflow_files import parse_workflows
from foundry_gh.workspace.clone import Clone


def expected_workflows(case: Case, clone: Clone, base_tip: str, changes: Sequence[FileChange]) -> tuple[Expected, ...]:
    """Work out from git what is due of each of the repo's workflows on the PR's head."""
    pr = case.pr
    on_base, on_head = (parse_workflows(clone.read_folder(tip, WORKFLOWS_FOLDER)) for tip in (base_tip, pr.head))
    head = Head(
        branch=pr.branch,
        base=pr.base,
        message=clone.message(pr.head),
        paths=[change.path for change in changes],
        renamed_from=[change.old_path for change in changes if change.old_path],
        last_paths=[change.path for change in clone.own_changes(pr.head)],
        pushed_to_open_pr=bool(case.events.matching(HeadSeen)) and len(case.events.matching(PrOpened)) <= 1,
    )
    # A workflow that the PR breaks does not start, and must not pass for one that the PR has no need of.
    before = {workflow.file: workflow for workflow in on_base}
    pushed = [workflow if workflow.triggers else before.get(workflow.file, workflow) for workflow in on_head]
    touched = {*head.paths, *head.renamed_from}

    def changed(workflow: Workflow) -> bool:
        return f"{WORKFLOWS_FOLDER}/{workflow.file}" in touched

    merged = [*(workflow for workflow in on_base if not changed(workflow)), *filter(changed, pushed)]
    found = expected(head, {"pull_request": merged, "push": pushed, "pull_request_target": case.repo.workflows})
    return tuple(workflow for workflow in found if workflow.file not in OWN_WORKFLOWS)


def find_disabled_workflows(engine: Engine, case: Case, action: FindDisabledWorkflows) -> None:
    files: tuple[str, ...] = ()
    # A token that may not list workflows learns of none that is off, so all are still awaited.
    with suppress(Refused):
        files = actions.disabled_workflows(engine.github, case.task.repo)
    text = "CI is late, and no workflow is switched off on GitHub."
    if files:
        text = f"Foundry does not wait for what is switched off on GitHub: {one_line(listed(files))}."
    engine.log(case.task.id, WorkflowsDisabled(action.head, case.task.nudges, files), text)


def read_cancellation(engine: Engine, case: Case, action: ReadCancellation) -> None:
    timeout = ""
    with suppress(Refused):
        timeout = one_line(engine.redact(actions.timeout_message(engine.github, case.task.repo, action.job)), 200)
    text = f"Job {action.job} {'ran into its timeout' if timeout else 'was cancelled'}."
    engine.log(case.task.id, CancellationRead(action.job, timeout), text)


def steer_failure(engine: Engine, case: Case, action: SteerFailure) -> None:
    check = action.check
    parts = dict.fromkeys([check.name, check.url, check.summary, failure_log(engine, case.task.repo, check)])
    with engine.registry.transaction():
        engine.tell(case.task.id, MessageKind.FAILURE, fenced(engine.redact("\n".join(filter(None, parts)))))
        steered = FailureSteered(action.run_id, engine.registry.last_id("messages"), check)
        engine.log(case.task.id, steered, f"Sent the agent the failure of {one_line(check.name, 60)}.")


def failure_log(engine: Engine, repo: str, check: Check) -> str:
    if not check.run_id or not check.id:
        return engine.redact(check.summary)
    try:
        return engine.redact(failing_part(reads.job_log(engine.github, repo, check.id)))
    except Unreachable:
        raise
    except FoundryError as error:
        return f"{check.summary}\nThe log could not be read: {error}".strip()
