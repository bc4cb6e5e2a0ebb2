"""Questions about Actions that are asked only once CI has gone wrong."""

from foundry_gh.core.snapshot import WORKFLOWS_FOLDER

from .client import Client, Rejected
from .reads import job_log

_TIMED_OUT = "has exceeded the maximum execution time"


def disabled_workflows(client: Client, repo_name: str) -> tuple[str, ...]:
    """Return the files of the workflows that are switched off."""
    listing = client.pages(f"/repos/{repo_name}/actions/workflows", "workflows")
    paths = [workflow["path"] for workflow in listing if workflow["state"].startswith("disabled")]
    return tuple(path.removeprefix(f"{WORKFLOWS_FOLDER}/") for path in paths)


def timeout_message(client: Client, repo_name: str, job_id: int) -> str:
    """Return GitHub's words if this cancelled job ran into its timeout, and otherwise nothing."""
    try:
        notes = [note["message"] or "" for note in client.pages(f"/repos/{repo_name}/check-runs/{job_id}/annotations")]
    except Rejected:  # A fine-grained token cannot read annotations.
        return next((line for line in job_log(client, repo_name, job_id) if _TIMED_OUT in line), "")
    return next((note for note in notes if _TIMED_OUT in note), "")
