"""The REST calls that only tests need: those of the workflows, of setting up and of a fine-grained token."""

import re
from functools import partial
from zlib import crc32

from foundry_gh.demo.standin import rest as demo
from foundry_gh.demo.standin.projection import Json
from foundry_gh.demo.standin.records import UNFINISHED, DemoCheck
from foundry_gh.demo.standin.rest import HttpError, RestCall, add_route, comment_json, numbered

_OWN_ROUTES = []
route = partial(add_route, _OWN_ROUTES)


@route("GET", "collaborators")
def collaborators(call: RestCall) -> list[Json]:
    return [{"login": login, "permissions": {"push": call.repo.can_write(login)}} for login in call.repo.people]


@route("GET", "rules/branches/*")
def branch_rules(call: RestCall, branch: str) -> list[Json]:
    if call.repo.free_plan:
        raise HttpError(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
    rules = call.repo.rules
    checks = {
        "required_status_checks": [{"context": name} for name in rules.required_checks],
        "strict_required_status_checks_policy": rules.up_to_date,
    }
    reviews = {
        "required_approving_review_count": rules.approvals,
        "required_review_thread_resolution": rules.resolve_threads,
        "require_code_owner_review": bool(rules.code_owner),
        "allowed_merge_methods": list(rules.merge_methods),
    }
    listed: list[Json] = [{"type": "required_signatures"}] if rules.signed_commits else []
    if rules.name_pattern:
        listed.append({"type": "branch_name_pattern", "parameters": rules.name_pattern, "ruleset_id": 1})
    return [
        *listed,
        *({"type": kind} for kind in rules.others),
        {"type": "required_status_checks", "parameters": checks},
        {"type": "pull_request", "parameters": reviews},
    ]


@route("GET", "rulesets/*")
def ruleset(call: RestCall, number: str) -> Json:
    return {"id": int(number), "current_user_can_bypass": "always" if call.repo.rules.may_bypass else "never"}


@route("POST", "pulls", 201)
def open_pull(call: RestCall) -> Json:
    draft = call.body.get("draft", False)
    if draft and call.repo.free_plan:
        raise HttpError(422, "Draft pull requests are not supported in this repository.")
    answer = demo.open_pull(call)
    call.repo.pulls[-1].draft = draft
    return answer


@route("GET", "issues")
def issues(call: RestCall) -> list[Json]:
    newest_first = sorted([*call.repo.issues, *call.repo.pulls], key=lambda item: -item.number)
    return [{"html_url": item.url, "body": item.body or None} for item in newest_first]


@route("POST", "issues", 201)
def open_issue(call: RestCall) -> Json:
    issue = call.repo.open_issue(call.body["title"], call.body["body"], by=call.user, labelled_by="")
    issue.labels = call.body.get("labels", [])
    return {"html_url": issue.url}


@route("POST", "issues/*/labels")
def add_labels(call: RestCall, number: str) -> list[Json]:
    item = numbered([*call.repo.issues, *call.repo.pulls], number)
    item.labels = list(dict.fromkeys([*item.labels, *call.body["labels"]]))
    item.touch()
    return [{"name": name} for name in item.labels]


@route("POST", "pulls/*/requested_reviewers", 201)
def request_reviews(call: RestCall, number: str) -> Json:
    pull = numbered(call.repo.pulls, number)
    if pull.author in call.body["reviewers"]:
        raise HttpError(422, "Review cannot be requested from pull request author.")
    if not all(map(call.repo.people.get, call.body["reviewers"])):
        raise HttpError(422, "Reviews may only be requested from collaborators.")
    pull.requested += [*call.body["reviewers"], *call.body["team_reviewers"]]
    return {"number": pull.number}


@route("GET", "pulls/*")
def read_pull(call: RestCall, number: str) -> Json:
    pull = numbered(call.repo.pulls, number)
    pull.computing = pull.computing and not pull.computes_when_asked
    return {"number": pull.number}


@route("GET", "pulls/*/files")
def files(call: RestCall, number: str) -> list[Json]:
    pull = numbered(call.repo.pulls, number)
    patches = {path: call.repo.git("diff", f"{pull.base}...{pull.head}", "--", path) for path in pull.changed_files}
    return [{"filename": path, "patch": "@@" + patch.partition("\n@@")[2]} for path, patch in patches.items()]


@route("GET", "pulls/*/reviews")
def reviews(call: RestCall, number: str) -> list[Json]:
    return [
        comment_json(r) | {"commit_id": r.commit, "state": r.state} for r in numbered(call.repo.pulls, number).reviews
    ]


@route("POST", "pulls/*/reviews")
def post_review(call: RestCall, number: str) -> Json:
    pull, body = numbered(call.repo.pulls, number), call.body
    if pull.pending_review(call.user):
        raise HttpError(422, "User can only have one pending review per pull request")
    inline = [(comment["path"], comment["line"], comment["body"]) for comment in body.get("comments", ())]
    patches = {file["filename"]: file["patch"] for file in files(call, number)} if inline else {}
    for path, line, _ in inline:
        hunks = re.findall(r"^@@ \S+ \+(\d+),?(\d*)", patches.get(path, ""), re.MULTILINE)
        if not any(0 <= line - int(start) < int(length or 1) for start, length in hunks):
            raise HttpError(422, "Line could not be resolved")
    return comment_json(pull.review(body["body"], by=call.user, inline=inline, commit=body["commit_id"]))


@route("GET", "issues/*/comments")
def comments(call: RestCall, number: str) -> list[Json]:
    return list(map(comment_json, numbered([*call.repo.issues, *call.repo.pulls], number).comments))


@route("POST", "statuses/*", 201)
def post_status(call: RestCall, sha: str) -> Json:
    return {"id": call.repo.check(sha, call.body["context"], call.body["state"], workflow="").id}


@route("GET", "commits/*/status", key="statuses")
def statuses(call: RestCall, sha: str) -> list[Json]:
    plain = [check for check in call.repo.newest_checks(sha) if not check.workflow]
    return [{"context": c.name, "state": c.result, "target_url": None, "description": c.log} for c in plain]


def _progress(check: DemoCheck) -> Json:
    running = check.result in UNFINISHED
    outcome = {"status": check.result if running else "completed", "conclusion": None if running else check.result}
    return outcome | {"html_url": f"{check.repo.github.url}/checks/{check.id}"}


@route("GET", "actions/runs", key="workflow_runs")
def workflow_runs(call: RestCall) -> list[Json]:
    runs = {check.run_id: check for check in call.repo.newest_checks(call.query["head_sha"]) if check.workflow}
    return [
        {"id": run_id, "name": check.workflow, "event": check.event, **_progress(check)}
        | {"workflow_id": crc32(check.file.encode()), "path": f".github/workflows/{check.file}"}
        | ({"status": "in_progress", "conclusion": None} if run_id in call.repo.between_jobs else {})
        for run_id, check in runs.items()
    ]


@route("GET", "actions/runs/*/jobs", key="jobs")
def jobs(call: RestCall, run_id: str) -> list[Json]:
    return [{"id": check.id, "name": check.name, **_progress(check)} for check in call.repo.jobs_of_run(int(run_id))]


@route("GET", "actions/workflows", key="workflows")
def workflows(call: RestCall) -> list[Json]:
    paths = call.repo.git.entries("ls-tree", "--name-only", "HEAD", ".github/workflows/")
    disabled = [f".github/workflows/{file}" for file in call.repo.disabled_workflows]
    return [{"path": path, "state": "disabled_manually" if path in disabled else "active"} for path in paths]


@route("GET", "check-runs/*/annotations")
def annotations(call: RestCall, check_id: str) -> list[Json]:
    if not call.repo.checks_readable:
        raise HttpError(403, "Resource not accessible by personal access token")
    return [{"message": call.repo.github.records[int(check_id)].annotation or "The operation was canceled."}]


@route("GET", "actions/(secrets|organization-secrets)", key="secrets")
def secrets(call: RestCall, whose: str) -> list[Json]:
    return [{"name": name} for name in call.repo.secrets if whose == "secrets"]


# The first route that matches is used.
ROUTES = [*_OWN_ROUTES, *demo.ROUTES]
