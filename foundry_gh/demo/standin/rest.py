"""The REST calls that Foundry and its workflows make, all under /repos/{owner}/{repo}."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from foundry_gh.demo.standin.graph import UNFINISHED
from foundry_gh.demo.standin.projection import Json
from foundry_gh.demo.standin.records import PASSING, Check, Comment, Item, Pull
from foundry_gh.demo.standin.repo import Repo

Route = Callable[..., Any]
ItemType = TypeVar("ItemType", bound=Item)
ROUTES: list[tuple[str, re.Pattern[str], int, str, Route]] = []


class Status(Exception):
    def __init__(self, code: int, message: str = "", **headers: str) -> None:
        self.code, self.message, self.headers = code, message, headers


@dataclass
class Call:
    repo: Repo
    user: str
    query: dict[str, str]
    body: Json


def route(method: str, path: str, status: int = 200, key: str = "") -> Callable[[Route], Route]:
    """A list that is returned is served in pages, wrapped under `key` if there is one."""

    def add(function: Route) -> Route:
        ROUTES.append((method, re.compile(path.replace("*", "([^/]+)")), status, key, function))
        return function

    return add


def _numbered(items: list[ItemType], number: str) -> ItemType:
    if not (item := next((item for item in items if item.number == int(number)), None)):
        raise Status(404, "Not Found")
    return item


def _said(comment: Comment) -> Json:
    user = {"login": comment.author, "type": "Bot" if comment.author.endswith("[bot]") else "User"}
    return {"id": comment.id, "body": comment.body, "user": user}


def _pull(pull: Pull) -> Json:
    return {"node_id": f"node:{pull.id}", "number": pull.number, "html_url": pull.url}


@route("GET", "collaborators/*/permission")
def permission(call: Call, login: str) -> Json:
    return {"permission": call.repo.people.get(login, "none" if call.repo.private else "read")}


@route("GET", "rules/branches/*")
def branch_rules(call: Call, branch: str) -> list[Json]:
    if call.repo.free_plan:
        raise Status(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
    rules = call.repo.rules
    checks = {
        "required_status_checks": [{"context": name} for name in rules.required_checks],
        "strict_required_status_checks_policy": rules.up_to_date,
    }
    reviews = {
        "required_approving_review_count": rules.approvals,
        "required_review_thread_resolution": rules.resolve_threads,
        "allowed_merge_methods": list(rules.merge_methods),
    }
    listed: list[Json] = [{"type": "required_signatures"}] if rules.signed_commits else []
    return [
        *listed,
        {"type": "required_status_checks", "parameters": checks},
        {"type": "pull_request", "parameters": reviews},
    ]


@route("POST", "pulls", 201)
def open_pull(call: Call) -> Json:
    repo, branch, base = call.repo, call.body["head"], call.body["base"]
    if any(pull.state == "OPEN" and pull.branch == branch and not pull.from_fork for pull in repo.pulls):
        raise Status(422, f"A pull request already exists for {branch}.")
    if not repo.tip(branch) or not repo.git.attempt("merge-base", "--is-ancestor", branch, base).status:
        raise Status(422, f"No commits between {base} and {branch}")
    return _pull(repo.open_pull(branch, call.body["title"], call.body["body"], by=call.user, base=base))


@route("PATCH", "pulls/*")
def edit_pull(call: Call, number: str) -> Json:
    pull = _numbered(call.repo.pulls, number)
    pull.body = call.body["body"]
    pull.touch()
    return _pull(pull)


@route("PUT", "pulls/*/merge")
def merge(call: Call, number: str) -> Json:
    pull, method = _numbered(call.repo.pulls, number), call.body["merge_method"]
    if call.body["sha"] != pull.head:
        raise Status(409, "Head branch was modified. Review and try the merge again.")
    if pull.merge_state in ("DIRTY", "UNKNOWN") or pull.draft or method not in call.repo.merge_methods:
        raise Status(405, "Pull Request is not mergeable")
    return {"sha": pull.merge(method), "merged": True, "message": "Pull Request successfully merged"}


@route("GET", "pulls/*/files")
def files(call: Call, number: str) -> list[Json]:
    pull = _numbered(call.repo.pulls, number)
    patches = {path: call.repo.git("diff", f"{pull.base}...{pull.head}", "--", path) for path in pull.changed_files}
    return [{"filename": path, "patch": "@@" + patch.partition("\n@@")[2]} for path, patch in patches.items()]


@route("GET", "pulls/*/reviews")
def reviews(call: Call, number: str) -> list[Json]:
    return [_said(r) | {"commit_id": r.commit, "state": r.state} for r in _numbered(call.repo.pulls, number).reviews]


@route("POST", "pulls/*/reviews")
def post_review(call: Call, number: str) -> Json:
    pull, body = _numbered(call.repo.pulls, number), call.body
    inline = [(comment["path"], comment["line"], comment["body"]) for comment in body.get("comments", ())]
    patches = {file["filename"]: file["patch"] for file in files(call, number)} if inline else {}
    for path, line, _ in inline:
        hunks = re.findall(r"^@@ \S+ \+(\d+),?(\d*)", patches.get(path, ""), re.MULTILINE)
        if not any(0 <= line - int(start) < int(length or 1) for start, length in hunks):
            raise Status(422, "Line could not be resolved")
    return _said(pull.review(body["body"], by=call.user, inline=inline, commit=body["commit_id"]))


@route("PATCH", "issues/*")
def close_issue(call: Call, number: str) -> Json:
    _numbered(call.repo.issues, number).close()
    return {"number": int(number), "state": "closed"}


@route("GET", "issues/*/comments")
def comments(call: Call, number: str) -> list[Json]:
    return list(map(_said, _numbered([*call.repo.issues, *call.repo.pulls], number).comments))


@route("POST", "issues/*/comments", 201)
def comment(call: Call, number: str) -> Json:
    return _said(_numbered([*call.repo.issues, *call.repo.pulls], number).comment(call.body["body"], call.user))


@route("PATCH", "issues/comments/*")
def edit_comment(call: Call, comment_id: str) -> Json:
    for item in (*call.repo.issues, *call.repo.pulls):
        for comment in item.comments:
            if comment.id == int(comment_id):
                comment.body, comment.editor = call.body["body"], call.user
                item.touch()
                comment.updated_at = item.updated_at
                return _said(comment)
    raise Status(404, "Not Found")


@route("POST", "statuses/*", 201)
def post_status(call: Call, sha: str) -> Json:
    return {"id": call.repo.check(sha, call.body["context"], call.body["state"], workflow="").id}


@route("GET", "commits/*/status", key="statuses")
def statuses(call: Call, sha: str) -> list[Json]:
    plain = [check for check in call.repo.newest_checks(sha) if not check.workflow]
    return [{"context": c.name, "state": c.result, "target_url": None, "description": c.log} for c in plain]


def _jobs(repo: Repo, run_id: str) -> list[Check]:
    return [check for commit in repo.checks for check in repo.newest_checks(commit) if check.run_id == int(run_id)]


def _progress(check: Check) -> Json:
    running = check.result in UNFINISHED
    outcome = {"status": check.result if running else "completed", "conclusion": None if running else check.result}
    return outcome | {"html_url": f"{check.repo.github.url}/checks/{check.id}"}


@route("GET", "actions/runs", key="workflow_runs")
def workflow_runs(call: Call) -> list[Json]:
    runs = {check.run_id: check for check in call.repo.newest_checks(call.query["head_sha"]) if check.workflow}
    return [
        {"id": run_id, "workflow_id": run_id, "name": check.workflow, "event": "pull_request", **_progress(check)}
        | ({"status": "in_progress", "conclusion": None} if run_id in call.repo.between_jobs else {})
        for run_id, check in runs.items()
    ]


@route("GET", "actions/runs/*/jobs", key="jobs")
def jobs(call: Call, run_id: str) -> list[Json]:
    return [{"id": check.id, "name": check.name, **_progress(check)} for check in _jobs(call.repo, run_id)]


@route("POST", "actions/runs/*/(rerun|rerun-failed-jobs)", 201)
def rerun(call: Call, run_id: str, which: str) -> Json:
    call.repo.reruns.append(int(run_id))
    for check in _jobs(call.repo, run_id):
        if which == "rerun" or check.result not in PASSING:
            call.repo.on_rerun(call.repo.check(check.commit, check.name, "queued", workflow=check.workflow))
    return {}


@route("GET", "actions/jobs/*/logs")
def job_log(call: Call, job_id: str) -> None:
    raise Status(302, Location=f"{call.repo.github.url}/logs/{job_id}")


@route("GET", "actions/(secrets|organization-secrets)", key="secrets")
def secrets(call: Call, whose: str) -> list[Json]:
    return [{"name": name} for name in call.repo.secrets if whose == "secrets"]
