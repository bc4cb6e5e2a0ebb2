"""The REST calls that a task makes, all under /repos/{owner}/{repo}."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from foundry_gh.demo.standin.projection import Json
from foundry_gh.demo.standin.records import DemoComment, DemoItem, DemoPull, DemoRepo

Handler = Callable[..., Any]
ItemType = TypeVar("ItemType", bound=DemoItem)


class RestRoute(NamedTuple):
    method: str
    pattern: re.Pattern[str]
    status: int
    list_key: str
    """The key that wraps a list in the answer, if one does. A list is served in pages."""
    handler: Handler


class HttpError(Exception):
    def __init__(self, code: int, message: str = "", **headers: str) -> None:
        self.code = code
        self.message = message
        self.headers = headers


@dataclass
class RestCall:
    repo: DemoRepo
    user: str
    query: dict[str, str]
    body: Json


def add_route(
    routes: list[RestRoute], method: str, path: str, status: int = 200, key: str = ""
) -> Callable[[Handler], Handler]:
    """Return a decorator that adds a handler to `routes`. Each `*` in the path becomes one of its arguments."""

    def add(handler: Handler) -> Handler:
        routes.append(RestRoute(method, re.compile(path.replace("*", "([^/]+)")), status, key, handler))
        return handler

    return add


ROUTES: list[RestRoute] = []
route = partial(add_route, ROUTES)


def numbered(items: list[ItemType], number: str) -> ItemType:
    if not (item := next((item for item in items if item.number == int(number)), None)):
        raise HttpError(404, "Not Found")
    return item


def comment_json(comment: DemoComment) -> Json:
    user = {"login": comment.author, "type": "Bot" if comment.author.endswith("[bot]") else "User"}
    return {"id": comment.id, "body": comment.body, "user": user}


def _pull(pull: DemoPull) -> Json:
    return {"node_id": f"node:{pull.id}", "number": pull.number, "html_url": pull.url}


@route("GET", "collaborators/*/permission")
def permission(call: RestCall, login: str) -> Json:
    return {"permission": call.repo.people.get(login, "none" if call.repo.private else "read")}


@route("GET", "rules/branches/*")
def branch_rules(call: RestCall, branch: str) -> list[Json]:
    return []


@route("POST", "pulls", 201)
def open_pull(call: RestCall) -> Json:
    repo, branch, base = call.repo, call.body["head"], call.body["base"]
    if any(pull.is_open_from(branch) for pull in repo.pulls):
        raise HttpError(422, f"A pull request already exists for {branch}.")
    if not repo.tip(branch) or not repo.git.attempt("merge-base", "--is-ancestor", branch, base).status:
        raise HttpError(422, f"No commits between {base} and {branch}")
    return _pull(repo.open_pull(branch, call.body["title"], call.body["body"], by=call.user, base=base))


@route("PATCH", "pulls/*")
def edit_pull(call: RestCall, number: str) -> Json:
    pull = numbered(call.repo.pulls, number)
    pull.title = call.body.get("title", pull.title)
    pull.body = call.body.get("body", pull.body)
    if call.body.get("state") == "closed":
        pull.close()
    pull.touch()
    return _pull(pull)


@route("PUT", "pulls/*/merge")
def merge(call: RestCall, number: str) -> Json:
    pull, method = numbered(call.repo.pulls, number), call.body["merge_method"]
    if call.body["sha"] != pull.head:
        raise HttpError(409, "Head branch was modified. Review and try the merge again.")
    if not pull.can_merge or method not in call.repo.merge_methods:
        raise HttpError(405, "Pull Request is not mergeable")
    message = "\n\n".join(call.body[part] for part in ("commit_title", "commit_message") if part in call.body)
    return {"sha": pull.merge(method, message), "merged": True, "message": "Pull Request successfully merged"}


@route("POST", "pulls/*/reviews")
def post_review(call: RestCall, number: str) -> Json:
    pull = numbered(call.repo.pulls, number)
    return comment_json(pull.review(call.body["body"], by=call.user, commit=call.body["commit_id"]))


@route("PATCH", "issues/*")
def close_issue(call: RestCall, number: str) -> Json:
    numbered(call.repo.issues, number).close()
    return {"number": int(number), "state": "closed"}


@route("POST", "issues/*/comments", 201)
def comment(call: RestCall, number: str) -> Json:
    return comment_json(numbered([*call.repo.issues, *call.repo.pulls], number).comment(call.body["body"], call.user))


@route("PATCH", "issues/comments/*")
def edit_comment(call: RestCall, comment_id: str) -> Json:
    for item in (*call.repo.issues, *call.repo.pulls):
        for comment in item.comments:
            if comment.id == int(comment_id):
                comment.body, comment.editor = call.body["body"], call.user
                item.touch()
                comment.updated_at = item.updated_at
                return comment_json(comment)
    raise HttpError(404, "Not Found")


@route("POST", "actions/runs/*/(rerun|rerun-failed-jobs)", 201)
def rerun(call: RestCall, run_id: str, which: str) -> Json:
    call.repo.rerun(int(run_id), failed_only=which == "rerun-failed-jobs")
    return {}


@route("GET", "actions/runs/*/jobs", key="jobs")
def jobs(call: RestCall, run_id: str) -> list[Json]:
    return [{"id": check.id} for check in call.repo.jobs_of_run(int(run_id))]


@route("GET", "actions/jobs/*/logs")
def job_log(call: RestCall, job_id: str) -> None:
    raise HttpError(302, Location=f"{call.repo.github.url}/logs/{job_id}")
