"""The checks of one commit: every job of each workflow's newest run, from the rollup or, failing that, from Actions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import unquote

from foundry_gh.core.snapshot import WORKFLOWS_FOLDER, Check, CheckStatus

from .client import Client, Json

_STATUS = {
    "SUCCESS": CheckStatus.PASSED,
    "NEUTRAL": CheckStatus.SKIPPED,
    "SKIPPED": CheckStatus.SKIPPED,
    "FAILURE": CheckStatus.FAILED,
    "TIMED_OUT": CheckStatus.FAILED,
    "ERROR": CheckStatus.FAILED,
    "CANCELLED": CheckStatus.CANCELLED,
    "STALE": CheckStatus.CANCELLED,
    "STARTUP_FAILURE": CheckStatus.CANCELLED,
    "ACTION_REQUIRED": CheckStatus.NEEDS_APPROVAL,
}
_HARMLESS = (CheckStatus.PASSED, CheckStatus.SKIPPED)
_JOB_PAGE = re.compile(r"/actions/runs/\d+/job")


def _status(word: str | None) -> CheckStatus:
    return _STATUS.get((word or "").upper(), CheckStatus.RUNNING)


def _outcome(run: Json) -> CheckStatus:
    return _status(run["conclusion"] if (run["status"] or "").upper() == "COMPLETED" else None)


def from_rollup(client: Client, repo_name: str, rollup: Json | None, commit: str) -> tuple[Check, ...]:
    """Return a commit's checks from GraphQL's status check rollup, which also lists those that were superseded."""
    # Just after a push, a PR's rollup can still be that of the commit before.
    if not rollup or not rollup["commit"] or rollup["commit"]["oid"] != commit:
        return ()
    nodes = [node for node in rollup["contexts"]["nodes"] if node]
    others: dict[tuple[str, ...], Check] = {}
    runs: dict[int, list[Json]] = {}
    for node in sorted(nodes, key=lambda node: (node.get("databaseId") or 0, node.get("createdAt", ""))):
        if "context" in node:
            others[(node["context"].lower(),)] = Check(
                node["context"], _status(node["state"]), url=node["targetUrl"] or "", summary=node["description"] or ""
            )
        elif _is_job(node):
            runs.setdefault(_run(node)["databaseId"] or 0, []).append(node)
        else:
            summary = "\n".join(filter(None, [node["title"], node["summary"]]))
            others["check", node["name"]] = Check(
                node["name"], _outcome(node), node["databaseId"] or 0, url=node["detailsUrl"] or "", summary=summary
            )
    firsts = {run_id: _run(jobs[0]) for run_id, jobs in sorted(runs.items())}
    newest = {(run["workflow"]["resourcePath"], run["event"]): run_id for run_id, run in firsts.items()}
    jobs = [_jobs_in_rollup(client, repo_name, runs[run_id]) for run_id in newest.values()]
    return (*others.values(), *_without_superseded(jobs))


def _run(node: Json) -> Json:
    run: Json = node["checkSuite"]["workflowRun"]
    return run


def _is_job(node: Json) -> bool:
    """A test report is filed under the commit's first run, whichever workflow made it. It has a title, and no log."""
    return bool(_run(node)) and (not node["title"] or bool(_JOB_PAGE.search(node["detailsUrl"] or "")))


def _jobs_in_rollup(client: Client, repo_name: str, nodes: Sequence[Json]) -> list[Check]:
    run = _run(nodes[0])
    run_id, workflow = run["databaseId"] or 0, run["workflow"]["name"]
    file = unquote(run["workflow"]["resourcePath"].rpartition("/actions/workflows/")[2])

    def job(node: Json) -> Check:
        url = node["detailsUrl"] or ""
        return Check(node["name"], _outcome(node), node["databaseId"] or 0, run_id, workflow, url, file=file)

    jobs = _last_attempt(client, repo_name, list(map(job, nodes)))
    # A job with `needs:` is not listed until a moment after the one before it has ended.
    if nodes[-1]["checkSuite"]["status"] != "COMPLETED" and all(job.status is not CheckStatus.RUNNING for job in jobs):
        jobs.append(Check(workflow, CheckStatus.RUNNING, 0, run_id, workflow, file=file))
    return jobs


def _last_attempt(client: Client, repo_name: str, jobs: list[Check]) -> list[Check]:
    """Leave out the failures that a re-run has replaced.

    In the rollup, a job's earlier attempt looks just like another job of the same name, so Actions is asked.
    """
    last_of_name = {job.name: job for job in jobs}
    newest = jobs[-1]
    # A job that was cancelled before its matrix expanded has a name that no later attempt uses.
    in_doubt = {
        job.id
        for job in jobs[:-1]
        if job.status not in _HARMLESS and (last_of_name[job.name] is not job or "${{" in job.name)
    }
    # While one runs nothing is decided, so the question can wait.
    if not in_doubt or any(job.status is CheckStatus.RUNNING for job in last_of_name.values()):
        return [job for job in jobs if job.id not in in_doubt]
    current = client.settled_runs.get(newest.run_id, frozenset())
    if newest.id not in current:
        current = frozenset(job["id"] for job in _list_jobs(client, repo_name, newest.run_id))
    return [job for job in jobs if job.id in current or job.id not in in_doubt]


def settled_runs(checks: Sequence[Check]) -> dict[int, frozenset[int]]:
    """Return the jobs of each run that had ended when these checks were read, for `Client.settled_runs`."""
    busy = {check.run_id for check in checks if check.status is CheckStatus.RUNNING}
    ended = {check.run_id for check in checks if check.file} - busy
    return {run_id: frozenset(check.id for check in checks if check.run_id == run_id) for run_id in ended}


def _without_superseded(runs: Iterable[list[Check]]) -> list[Check]:
    """Leave out the cancelled jobs of a run that gave way to a later run of its workflow for another event."""
    jobs = [job for run in runs for job in run]
    working = sorted((job.run_id, job.file) for job in jobs if job.status is not CheckStatus.SKIPPED)
    last_run = {file: run_id for run_id, file in working}
    return [job for job in jobs if job.status is not CheckStatus.CANCELLED or job.run_id == last_run[job.file]]


def from_actions(client: Client, repo_name: str, commit: str) -> tuple[Check, ...]:
    """Fetch a commit's checks for a fine-grained token, which cannot read the Checks API.

    Other apps' check runs stay out of its sight.
    """
    runs = client.pages(f"/repos/{repo_name}/actions/runs", "workflow_runs", head_sha=commit)
    newest = {(run["workflow_id"], run["event"]): run for run in sorted(runs, key=lambda run: run["id"])}
    jobs = _without_superseded(_jobs_in_actions(client, repo_name, run) for run in newest.values())
    statuses = [
        Check(row["context"], _status(row["state"]), url=row["target_url"] or "", summary=row["description"] or "")
        for row in client.pages(f"/repos/{repo_name}/commits/{commit}/status", "statuses")
    ]
    return (*statuses, *jobs)


def _jobs_in_actions(client: Client, repo_name: str, run: Json) -> list[Check]:
    workflow, file = run.get("name") or run["path"], run["path"].removeprefix(f"{WORKFLOWS_FOLDER}/").partition("@")[0]
    jobs = [
        Check(job["name"], _outcome(job), job["id"], run["id"], workflow, job["html_url"] or "", file=file)
        for job in _list_jobs(client, repo_name, run["id"])
    ]
    # A run that is queued, or awaits approval, has no jobs yet. One that is between two jobs has none running.
    between_jobs = _outcome(run) is CheckStatus.RUNNING and all(job.status is not CheckStatus.RUNNING for job in jobs)
    if between_jobs or (not jobs and _outcome(run) not in _HARMLESS):
        jobs.append(Check(workflow, _outcome(run), 0, run["id"], workflow, run["html_url"], file=file))
    return jobs


def _list_jobs(client: Client, repo_name: str, run_id: int) -> Iterator[Json]:
    """List the jobs of a run's last attempt."""
    return client.pages(f"/repos/{repo_name}/actions/runs/{run_id}/jobs", "jobs")
