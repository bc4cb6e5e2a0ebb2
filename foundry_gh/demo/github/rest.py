"""The REST endpoints that Foundry and its review workflows call."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode

from .issue import Comment
from .pull import PullRequest, Review
from .repo import Check, Repo, Rules
from .world import Json, No, World

_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


class Reply(NamedTuple):
    status: int
    body: Any = None
    headers: tuple[tuple[str, str], ...] = ()


@dataclass
class Call:
    repo: Repo
    login: str
    url: str
    query: dict[str, str]
    body: Json

    def pr(self, number: str) -> PullRequest:
        if not isinstance(pr := self.repo.numbered(int(number)), PullRequest):
            raise No(404, "Not Found")
        return pr

    def page(self, items: list[Json], key: str = "") -> Reply:
        size, page = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        shown = items[(page - 1) * size : page * size]
        link = ("Link", f'<{self.url}?{urlencode({**self.query, "page": page + 1})}>; rel="next"')
        body = {"total_count": len(items), key: shown} if key else shown
        return Reply(200, body, (link,) if page * size < len(items) else ())


Handler = Callable[..., Reply]
ROUTES: dict[str, Handler] = {}


def _route(pattern: str) -> Callable[[Handler], Handler]:
    """A method, and a regex for what follows `/repos/owner/name/`."""
    return lambda handler: ROUTES.setdefault(pattern, handler)


def answer(world: World, login: str, method: str, path: str, query: dict[str, str], body: Json) -> Reply:
    found = re.fullmatch(r"((?:/api/v3)?/repos/)([^/]+/[^/]+)/(.*)", path)
    if not found or not (repo := world.repos.get(found[2].lower())):
        raise No(404, "Not Found")
    url = f"{world.url}{found[1]}{repo.name}/{found[3]}"
    if repo.name.lower() != found[2].lower():
        location = f"{url}?{urlencode(query)}".removesuffix("?")
        return Reply(301 if method == "GET" else 307, {"message": "Moved Permanently"}, (("Location", location),))
    for pattern, handler in ROUTES.items():
        if route := re.fullmatch(pattern, f"{method} {found[3]}"):
            return handler(Call(repo, login, url, query, body), *map(unquote, route.groups("")))
    raise No(404, "Not Found")


def _said(comment: Comment) -> Json:
    user = {"login": comment.author, "type": "Bot" if comment.author.endswith("[bot]") else "User"}
    said = {"id": comment.database_id, "node_id": comment.id, "body": comment.body, "user": user}
    return said | {"state": comment.state, "commit_id": comment.commit} if isinstance(comment, Review) else said


def _pr(pr: PullRequest) -> Json:
    return {"node_id": pr.id, "number": pr.number, "html_url": pr.url, "head": {"sha": pr.head, "ref": pr.branch}}


def _progress(checks: list[Check]) -> Json:
    if any(check.running for check in checks):
        return {"status": "in_progress", "conclusion": None}
    return {"status": "completed", "conclusion": next((c for c in checks if not c.passes), checks[0]).result}


def _status(status: Check) -> Json:
    return {"context": status.name, "state": status.result, "description": status.summary, "target_url": None}


@_route(r"GET collaborators/([^/]+)/permission")
def _permission(call: Call, login: str) -> Reply:
    if call.repo.private and login not in call.repo.people:
        raise No(404, f"{login} is not a collaborator")
    role = call.repo.role(login)
    return Reply(200, {"permission": {"maintain": "write", "triage": "read"}.get(role, role), "role_name": role})


@_route(r"GET rules/branches/(.+)")
def _rules(call: Call, branch: str) -> Reply:
    if call.repo.free_plan:
        raise No(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
    rules = call.repo.rules_for(branch)
    if rules.classic or rules == Rules():
        return call.page([])
    statuses = {
        "required_status_checks": [{"context": name} for name in rules.required_checks],
        "strict_required_status_checks_policy": rules.up_to_date,
    }
    reviews = {
        "required_approving_review_count": rules.approvals,
        "required_review_thread_resolution": rules.resolve_threads,
        "allowed_merge_methods": list(rules.merge_methods),
    }
    listing: list[Json] = [{"type": "required_signatures"}] if rules.signed_commits else []
    listing += [
        {"type": "required_status_checks", "parameters": statuses},
        {"type": "pull_request", "parameters": reviews},
    ]
    return call.page(listing)


@_route(r"GET actions/(organization-)?secrets")
def _secrets(call: Call, of_organisation: str) -> Reply:
    if call.repo.role(call.login) != "admin":
        raise No(403, "Must have admin rights to Repository.")
    return call.page([] if of_organisation else [{"name": name} for name in call.repo.secrets], "secrets")


@_route(r"GET actions/runs")
def _runs(call: Call) -> Reply:
    firsts = {check.run_id: check for check in call.repo.newest_checks(call.query["head_sha"]) if check.workflow}
    runs = [
        {"id": run_id, "name": job.workflow, "workflow_id": zlib.crc32(job.workflow.encode()), "event": job.event}
        | {"html_url": f"{call.url}/{run_id}", **_progress(call.repo.run(run_id)[1])}
        for run_id, job in firsts.items()
    ]
    return call.page(runs, "workflow_runs")


@_route(r"GET actions/runs/(\d+)/jobs")
def _jobs(call: Call, run_id: str) -> Reply:
    # A run that awaits approval has no jobs yet.
    jobs = [job for job in call.repo.run(int(run_id))[1] if job.result != "action_required"]
    return call.page(
        [{"id": job.id, "name": job.name, "html_url": call.url, **_progress([job])} for job in jobs], "jobs"
    )


@_route(r"POST actions/runs/(\d+)/rerun(-failed-jobs)?")
def _rerun(call: Call, run_id: str, failed_only: str) -> Reply:
    call.repo.rerun(int(run_id), bool(failed_only))
    return Reply(201, {})


@_route(r"GET actions/jobs/(\d+)/logs")
def _log(call: Call, job_id: str) -> Reply:
    for checks in call.repo.checks.values():
        for check in checks:
            if check.workflow and check.id == int(job_id):
                world = call.repo.world
                return Reply(302, headers=(("Location", f"{world.url}/downloads/{world.add(check)[0]}"),))
    raise No(404, "Not Found")


@_route(r"GET commits/(\w+)/status")
def _statuses(call: Call, sha: str) -> Reply:
    return call.page([_status(check) for check in call.repo.newest_checks(sha) if not check.event], "statuses")


@_route(r"POST statuses/([0-9a-f]{40})")
def _create_status(call: Call, sha: str) -> Reply:
    context, description = call.body.get("context", "default"), call.body.get("description") or ""
    return Reply(201, _status(call.repo.status(context, call.body.get("state", ""), description, sha=sha)))


@_route(r"PATCH issues/(\d+)")
def _close_issue(call: Call, number: str) -> Reply:
    issue = call.repo.numbered(int(number))
    if call.body.get("state") == "closed":
        issue.close()
    return Reply(200, {"number": issue.number, "state": issue.state.lower()})


@_route(r"GET issues/(\d+)/comments")
def _comments(call: Call, number: str) -> Reply:
    return call.page([_said(comment) for comment in call.repo.numbered(int(number)).comments])


@_route(r"POST issues/(\d+)/comments")
def _create_comment(call: Call, number: str) -> Reply:
    return Reply(201, _said(call.repo.numbered(int(number)).comment(call.body["body"], by=call.login)))


@_route(r"PATCH issues/comments/(\d+)")
def _edit_comment(call: Call, comment_id: str) -> Reply:
    if not isinstance(comment := call.repo.world.nodes.get(f"Comment_{comment_id}"), Comment):
        raise No(404, "Not Found")
    comment.edit(call.body["body"], by=call.login)
    return Reply(200, _said(comment))


@_route(r"POST pulls")
def _open_pr(call: Call) -> Reply:
    asked = call.body
    pr = call.repo.open_pr(asked["title"], body=asked["body"], branch=asked["head"], base=asked["base"], by=call.login)
    return Reply(201, _pr(pr))


@_route(r"PATCH pulls/(\d+)")
def _edit_pr(call: Call, number: str) -> Reply:
    call.pr(number).edit(call.body["body"], by=call.login)
    return Reply(200, _pr(call.pr(number)))


@_route(r"GET pulls/(\d+)/files")
def _files(call: Call, number: str) -> Reply:
    pr, words = call.pr(number), {"A": "added", "D": "removed"}
    files = [
        {"filename": path, "status": words.get(letter, "modified"), "patch": pr.git.patch(pr.base_head, pr.head, path)}
        for path, letter in pr.git.changes(pr.base_head, pr.head).items()
    ]
    return call.page([{key: value for key, value in file.items() if value} for file in files])


@_route(r"GET pulls/(\d+)/comments")
def _inline_comments(call: Call, number: str) -> Reply:
    comments = [
        _said(comment)
        | {"path": thread.path, "line": thread.line, "pull_request_review_id": comment.review.database_id}
        | ({"in_reply_to_id": thread.comments[0].database_id} if n else {})
        for thread in call.pr(number).threads
        for n, comment in enumerate(thread.comments)
    ]
    return call.page(comments)


@_route(r"GET pulls/(\d+)/reviews")
def _reviews(call: Call, number: str) -> Reply:
    return call.page([_said(review) for review in call.pr(number).reviews])


@_route(r"POST pulls/(\d+)/reviews")
def _create_review(call: Call, number: str) -> Reply:
    state, body = _REVIEW_STATES.get(call.body.get("event", ""), "PENDING"), call.body.get("body", "")
    if state in ("COMMENTED", "CHANGES_REQUESTED") and not body:
        raise No(422, "A body is required")
    inline = [(comment["path"], comment.get("line"), comment["body"]) for comment in call.body.get("comments", [])]
    review = call.pr(number).review(state, body, inline=inline, by=call.login, sha=call.body.get("commit_id", ""))
    return Reply(200, _said(review))


@_route(r"PUT pulls/(\d+)/merge")
def _merge(call: Call, number: str) -> Reply:
    repo, pr, method = call.repo, call.pr(number), call.body.get("merge_method", "merge")
    if call.body.get("sha", pr.head) != pr.head:
        raise No(409, "Head branch was modified. Review and try the merge again.")
    if method not in repo.merge_methods or method not in repo.rules_for(pr.base).merge_methods:
        raise No(405, f"The {method} method is not allowed on this repository")
    if (repo.merge_queue or pr.merge_state in ("BLOCKED", "BEHIND")) and repo.role(call.login) != "admin":
        raise No(405, "Repository rule violations found")
    return Reply(200, {"sha": pr.merge(method, by=call.login), "merged": True, "message": "Pull Request merged"})
