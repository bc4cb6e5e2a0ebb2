"""The checks of one commit: the newest run of each, from the rollup or, failing that, from Actions."""

from collections.abc import Iterator

from foundry_gh.core.snapshot import Check, CheckStatus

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


def _status(word: str | None) -> CheckStatus:
    return _STATUS.get((word or "").upper(), CheckStatus.RUNNING)


def _outcome(run: Json) -> CheckStatus:
    return _status(run["conclusion"] if (run["status"] or "").upper() == "COMPLETED" else None)


def from_rollup(rollup: Json | None, commit: str) -> tuple[Check, ...]:
    """Return a commit's checks from GraphQL's status check rollup."""
    # Just after a push, a PR's rollup can still be that of the commit before.
    if not rollup or not rollup["commit"] or rollup["commit"]["oid"] != commit:
        return ()
    nodes = [node for node in rollup["contexts"]["nodes"] if node]
    newest: dict[tuple[str, ...], Check] = {}
    unfinished: dict[tuple[str, str], Check | None] = {}
    for node in sorted(nodes, key=lambda node: (node.get("databaseId") or 0, node.get("createdAt", ""))):
        if "context" in node:
            newest[(node["context"].lower(),)] = Check(
                node["context"], _status(node["state"]), url=node["targetUrl"] or "", summary=node["description"] or ""
            )
            continue
        run = node["checkSuite"]["workflowRun"] or {"databaseId": 0, "event": "", "workflow": {"name": ""}}
        newest[node["name"], run["workflow"]["name"], run["event"]] = Check(
            name=node["name"],
            status=_outcome(node),
            id=node["databaseId"] or 0,
            run_id=run["databaseId"] or 0,
            workflow=run["workflow"]["name"],
            url=node["detailsUrl"] or "",
            summary="\n".join(filter(None, [node["title"], node["summary"]])),
        )
        workflow = run["workflow"]["name"]
        in_progress = run["databaseId"] and node["checkSuite"]["status"] != "COMPLETED"
        placeholder = Check(workflow, CheckStatus.RUNNING, id=0, run_id=run["databaseId"], workflow=workflow)
        unfinished[workflow, run["event"]] = placeholder if in_progress else None
    # A job with `needs:` is not listed until a moment after the one before it has ended.
    busy = {check.run_id for check in newest.values() if check.status is CheckStatus.RUNNING}
    between_jobs = [check for check in unfinished.values() if check and check.run_id not in busy]
    return (*newest.values(), *between_jobs)


def from_actions(client: Client, repo_name: str, commit: str) -> tuple[Check, ...]:
    """Fetch a commit's checks for a fine-grained token, which cannot read the Checks API.

    Other apps' check runs stay out of its sight.
    """
    runs = client.pages(f"/repos/{repo_name}/actions/runs", "workflow_runs", head_sha=commit)
    newest = {(run["workflow_id"], run["event"]): run for run in sorted(runs, key=lambda run: run["id"])}
    jobs = [check for run in newest.values() for check in _jobs(client, repo_name, run)]
    statuses = [
        Check(row["context"], _status(row["state"]), url=row["target_url"] or "", summary=row["description"] or "")
        for row in client.pages(f"/repos/{repo_name}/commits/{commit}/status", "statuses")
    ]
    return (*statuses, *jobs)


def _jobs(client: Client, repo_name: str, run: Json) -> Iterator[Check]:
    workflow = run.get("name") or run["path"]
    jobs = list(client.pages(f"/repos/{repo_name}/actions/runs/{run['id']}/jobs", "jobs"))
    for job in jobs:
        yield Check(job["name"], _outcome(job), job["id"], run["id"], workflow, job["html_url"] or "")
    # A run that is queued, or awaits approval, has no jobs yet. One that is between two jobs has none running.
    if not jobs or (_outcome(run) is CheckStatus.RUNNING and CheckStatus.RUNNING not in map(_outcome, jobs)):
        yield Check(workflow, _outcome(run), 0, run["id"], workflow, run["html_url"])
