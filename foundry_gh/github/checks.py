"""The checks of one commit: every job of each workflow's newest run, from the rollup or, failing that, from Actions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from urllib.parse import unquote

from msgspec.structs import replace

from foundry_gh.core.snapshot import WORKFLOWS_FOLDER, Check, CheckStatus

from .client import Client, Json
from .people import parse_timestamp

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
_REPORT_DELAY = 60
"""For how many seconds after a job's end its report may still come, from a workflow that runs on `workflow_run`."""


def _status(word: str | None) -> CheckStatus:
    return _STATUS.get((word or "").upper(), CheckStatus.RUNNING)


def _outcome(run: Json) -> CheckStatus:
    return _status(run["conclusion"] if (run["status"] or "").upper() == "COMPLETED" else None)


def _is_waiting(run: Json) -> bool:
    return (run["status"] or "").upper() == "WAITING"


def from_rollup(client: Client, repo_name: str, rollup: Json | None, commit: str) -> tuple[Check, ...]:
    """Return a commit's checks from GraphQL's status check rollup, which also lists those that were superseded."""
    # Just after a push, a PR's rollup can still be that of the commit before.
    if not rollup or not rollup["commit"] or rollup["commit"]["oid"] != commit:
        return ()
    nodes = [node for node in rollup["contexts"]["nodes"] if node]
    others: dict[object, Check] = {}
    reports: list[Json] = []
    runs: dict[int, list[Json]] = {}
    for node in sorted(nodes, key=lambda node: (node.get("databaseId") or 0, node.get("createdAt", ""))):
        if "context" in node:
            others[node["context"].lower()] = Check(
                node["context"], _status(node["state"]), url=node["targetUrl"] or "", summary=node["description"] or ""
            )
        elif _is_job(node):
            runs.setdefault(_run(node)["databaseId"] or 0, []).append(node)
        elif _run(node):
            reports.append(node)
        else:
            # Each app has a suite of its own, in which a newer check replaces the one of its name.
            others[node["checkSuite"]["databaseId"], node["name"]] = _report(node)
    replaced = _replaced_reports(reports, [job for run_id in sorted(runs) for job in runs[run_id]])
    standing = [_report(node) for node in reports if node["databaseId"] not in replaced]
    firsts = {run_id: _run(jobs[0]) for run_id, jobs in sorted(runs.items())}
    newest = {(run["workflow"]["resourcePath"], run["event"]): run_id for run_id, run in firsts.items()}
    jobs = [_jobs_in_rollup(client, repo_name, runs[run_id]) for run_id in newest.values()]
    return (*others.values(), *standing, *_without_superseded(jobs))


def _run(node: Json) -> Json:
    run: Json = node["checkSuite"]["workflowRun"]
    return run


def _is_job(node: Json) -> bool:
    """A test report is filed under the commit's first run, whichever workflow made it. It has a title, and no log."""
    return bool(_run(node)) and (not node["title"] or bool(_JOB_PAGE.search(node["detailsUrl"] or "")))


def _report(node: Json) -> Check:
    summary = "\n".join(filter(None, [node["title"], node["summary"]]))
    return Check(node["name"], _outcome(node), node["databaseId"] or 0, url=node["detailsUrl"] or "", summary=summary)


def _replaced_reports(reports: Sequence[Json], jobs: Sequence[Json]) -> set[int]:
    """Return the ids of the reports that a re-run has made again.

    GitHub does not say which job made a report, and two workflows can give theirs one name. So those that came during
    a job are replaced only if as many of that name came during its next attempt.
    """
    attempts: dict[tuple[str, ...], list[Json]] = {}
    for job in jobs:
        if _outcome(job) is not CheckStatus.SKIPPED:
            run = _run(job)
            attempts.setdefault((run["workflow"]["resourcePath"], run["event"], job["name"]), []).append(job)
    replaced: set[int] = set()
    for name in {report["name"] for report in reports}:
        namesakes = [report for report in reports if report["name"] == name]
        for of_one_job in attempts.values():
            earlier: set[int] = set()
            for old, new in pairwise(of_one_job):
                earlier |= {id_ for id_ in _made_during(old, namesakes) if id_ < new["databaseId"]}
                if len(_made_during(new, namesakes)) >= len(earlier):
                    replaced |= earlier
                    earlier = set()
    return replaced


def _made_during(job: Json, reports: Sequence[Json]) -> list[int]:
    if not job["startedAt"]:
        return []
    start = parse_timestamp(job["startedAt"])
    end = parse_timestamp(job["completedAt"]) + _REPORT_DELAY if job["completedAt"] else float("inf")
    later = [report for report in reports if report["startedAt"] and report["databaseId"] > job["databaseId"]]
    return [report["databaseId"] for report in later if start <= parse_timestamp(report["startedAt"]) <= end]


def _jobs_in_rollup(client: Client, repo_name: str, nodes: Sequence[Json]) -> list[Check]:
    run = _run(nodes[0])
    run_id, workflow = run["databaseId"] or 0, run["workflow"]["name"]
    file = unquote(run["workflow"]["resourcePath"].rpartition("/actions/workflows/")[2])
    whole_run = Check(workflow, CheckStatus.RUNNING, 0, run_id, workflow, file=file, events=(run["event"],))
    suite = nodes[-1]["checkSuite"]

    def job(node: Json) -> Check:
        return _job(whole_run, node, node["databaseId"] or 0, node["detailsUrl"])

    jobs = _last_attempt(client, repo_name, list(map(job, nodes)))
    # A job with `needs:` is not listed until a moment after the one before it has ended.
    if suite["status"] != "COMPLETED" and all(job.status is not CheckStatus.RUNNING for job in jobs):
        jobs.append(replace(whole_run, waiting=_is_waiting(suite)))
    return jobs


def _job(whole_run: Check, job: Json, job_id: int, url: str | None) -> Check:
    return replace(
        whole_run, name=job["name"], status=_outcome(job), id=job_id, url=url or "", waiting=_is_waiting(job)
    )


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
    gave_way = [job for job in jobs if job.status is CheckStatus.CANCELLED and job.run_id != last_run[job.file]]

    def with_events_taken_over(job: Check) -> Check:
        taken = [event for old in gave_way if last_run[old.file] == job.run_id for event in old.events]
        return replace(job, events=tuple(dict.fromkeys([*job.events, *taken])))

    return [with_events_taken_over(job) for job in jobs if job not in gave_way]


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
    whole_run = Check(
        workflow, _outcome(run), 0, run["id"], workflow, run["html_url"], file=file, events=(run["event"],)
    )
    jobs = [_job(whole_run, job, job["id"], job["html_url"]) for job in _list_jobs(client, repo_name, run["id"])]
    # A run that is queued, or awaits approval, has no jobs yet. One that is between two jobs has none running.
    between_jobs = _outcome(run) is CheckStatus.RUNNING and all(job.status is not CheckStatus.RUNNING for job in jobs)
    if between_jobs or (not jobs and _outcome(run) not in _HARMLESS):
        jobs.append(replace(whole_run, waiting=_is_waiting(run)))
    return jobs


def _list_jobs(client: Client, repo_name: str, run_id: int) -> Iterator[Json]:
    """List the jobs of a run's last attempt."""
    return client.pages(f"/repos/{repo_name}/actions/runs/{run_id}/jobs", "jobs")
