"""The stand-in's records as GitHub's GraphQL objects."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from foundry_gh.demo.standin.projection import FieldError, Json, connection
from foundry_gh.demo.standin.records import OWNER, PASSING, Check, Comment, Happening, Issue, Item, Pull, Review, Thread
from foundry_gh.demo.standin.repo import Repo

if TYPE_CHECKING:
    from foundry_gh.demo.standin.server import GitHub

UNFINISHED = ("queued", "in_progress", "pending")


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")


def root(github: "GitHub") -> Json:
    def find(node_id: str) -> Any:
        if (record := github.records.get(int(node_id.split(":")[1]))) is None:
            raise FieldError("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")
        if record in github.unreadable:
            raise FieldError("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        return record

    def node(id: str) -> Any:
        record, commit = find(id), id.split(":")[2:]
        shows: dict[type, Any] = {Repo: _repo, Issue: _issue, Pull: _pull, Thread: _thread}
        return _rollup(record, commit[0]) if commit else shows[type(record)](record)

    def nodes(ids: list[str]) -> list[Any]:
        if len(ids) > 100:
            raise FieldError("ARGUMENT_LIMIT", "You may not provide more than 100 node ids.")
        return [partial(node, each) for each in ids]

    def repository(owner: str, name: str) -> Json:
        if not (repo := github.find_repo(f"{owner}/{name}")):
            raise FieldError("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return _repo(repo)

    def reply(input: Json) -> None:
        find(input["pullRequestReviewThreadId"]).reply(input["body"], OWNER)

    def resolve(input: Json) -> None:
        find(input["threadId"]).resolved = True

    def enqueue(input: Json) -> None:
        if (pull := find(input["pullRequestId"])).head != input["expectedHeadOid"]:
            raise FieldError("UNPROCESSABLE", "The head of the pull request has changed.")
        pull.in_queue = True

    mutations = {
        "addPullRequestReviewThreadReply": reply,
        "resolveReviewThread": resolve,
        "enqueuePullRequest": enqueue,
    }
    return {"node": node, "nodes": nodes, "repository": repository} | {
        name: lambda input, change=change: {"clientMutationId": change(input)} for name, change in mutations.items()
    }


def _actor(login: str | None) -> Json | None:
    kind = "Bot" if login and login.endswith("[bot]") else "User"
    return {"__typename": kind, "login": login.removesuffix("[bot]")} if login else None


def _repo(repo: Repo) -> Json:
    def numbered(items: list[Any], number: int) -> Json:
        if not (item := next((item for item in items if item.number == number), None)):
            raise FieldError("NOT_FOUND", f"Could not resolve to an item with the number of {number}.")
        return _issue(item) if isinstance(item, Issue) else _pull(item)

    def issues(labels: list[str], orderBy: Json, **page: Any) -> Any:
        wanted = [i for i in repo.issues if i.state == "OPEN" and labels[0] in map(str.lower, i.labels)]
        wanted.sort(key=attrgetter(orderBy["field"].lower()), reverse=orderBy["direction"] == "DESC")
        return connection(wanted, _issue)(**page)

    def pulls(headRefName: str, **page: Any) -> Any:
        return connection([p for p in repo.pulls if p.branch == headRefName], _pull)(**page)

    return {
        "__typename": "Repository",
        "id": f"node:{repo.id}",
        "databaseId": repo.id,
        "nameWithOwner": repo.name,
        # Foundry clones from this address with `.git` added.
        "url": lambda: repo.path.as_uri().removesuffix(".git"),
        "isPrivate": repo.private,
        "isArchived": False,
        "viewerPermission": repo.people.get(OWNER, "read").upper(),
        "squashMergeAllowed": "squash" in repo.merge_methods,
        "mergeCommitAllowed": "merge" in repo.merge_methods,
        "rebaseMergeAllowed": "rebase" in repo.merge_methods,
        "defaultBranchRef": lambda: _ref(repo, repo.default_branch),
        "ref": lambda qualifiedName: _ref(repo, qualifiedName.removeprefix("refs/heads/")),
        "object": lambda expression: _object(repo, expression.removeprefix("HEAD:")),
        "issue": partial(numbered, repo.issues),
        "pullRequest": partial(numbered, repo.pulls),
        "issueOrPullRequest": lambda number: numbered([*repo.issues, *repo.pulls], number),
        "issues": issues,
        "pullRequests": pulls,
    }


def _object(repo: Repo, path: str) -> Json | None:
    if (text := repo.file(path)) is not None:
        return {"__typename": "Blob", "text": text, "isTruncated": False, "isBinary": False}
    names = repo.git.attempt("ls-tree", "--name-only", f"HEAD:{path}").output.splitlines()
    entries = [{"name": name, "object": partial(_object, repo, f"{path}/{name}")} for name in names]
    return {"__typename": "Tree", "entries": entries} if entries else None


def _ref(repo: Repo, branch: str) -> Json | None:
    rules = {"refUpdateRule": None, "branchProtectionRule": None}
    return {"name": branch, "target": _commit(repo, tip), **rules} if (tip := repo.tip(branch)) else None


def _commit(repo: Repo, oid: str) -> Json:
    return {"__typename": "Commit", "oid": oid, "statusCheckRollup": partial(_rollup, repo, oid)}


def _rollup(repo: Repo, oid: str) -> Json | None:
    if not (checks := repo.checks.get(oid)):
        return None

    def barred() -> None:
        raise FieldError("FORBIDDEN", "Resource not accessible by personal access token")

    def contexts(**page: Any) -> Any:
        counts: Json = {
            key: [{"state": state.upper(), "count": count} for state, count in Counter(results).items()]
            for key, results in (
                ("checkRunCountsByState", [check.result for check in checks if check.workflow]),
                ("statusContextCountsByState", [check.result for check in checks if not check.workflow]),
            )
        }
        if repo.checks_readable:
            return connection(checks, _check, **counts)(**page)
        counts["checkRunCountsByState"] = barred
        return connection(checks, lambda check: barred if check.workflow else _check(check), **counts)(**page)

    results = {check.result for check in repo.newest_checks(oid)}
    state = "PENDING" if results & {*UNFINISHED} else "FAILURE" if results - {*PASSING} else "SUCCESS"
    node = {"__typename": "StatusCheckRollup", "id": f"node:{repo.id}:{oid}"}
    return node | {"state": state, "commit": {"oid": oid}, "contexts": contexts}


def _check(check: Check) -> Json:
    result, url = check.result.upper(), f"{check.repo.github.url}/checks/{check.id}"
    if not check.workflow:
        status = {"context": check.name, "state": result, "description": check.log, "targetUrl": url}
        return {"__typename": "StatusContext", "createdAt": stamp(check.created_at), **status}
    going_on = check.result in UNFINISHED or check.run_id in check.repo.between_jobs
    run = {"databaseId": check.run_id, "event": "pull_request", "workflow": {"name": check.workflow}}
    return {
        "__typename": "CheckRun",
        "databaseId": check.id,
        "name": check.name,
        "status": result if check.result in UNFINISHED else "COMPLETED",
        "conclusion": None if check.result in UNFINISHED else result,
        "title": None,
        "summary": None,
        "detailsUrl": url,
        "checkSuite": {"status": "IN_PROGRESS" if going_on else "COMPLETED", "workflowRun": run},
    }


def _said(said: Comment | Item) -> Json:
    editor = said.editor if isinstance(said, Comment) else None
    return {
        "id": f"node:{said.id}",
        "fullDatabaseId": str(said.id),
        "body": said.body,
        "author": _actor(said.author),
        "editor": _actor(editor),
        "viewerDidAuthor": said.author == OWNER,
        "createdAt": lambda: stamp(said.created_at),
        "publishedAt": lambda: stamp(said.created_at),
        "updatedAt": lambda: stamp(said.updated_at),
        "lastEditedAt": stamp(said.updated_at) if editor else None,
    }


def _item(item: Issue | Pull) -> Json:
    own = {"number": item.number, "url": item.url, "state": item.state, "title": item.title}
    return _said(item) | own | {"repository": partial(_repo, item.repo), "comments": connection(item.comments, _said)}


def _happening(happening: Happening) -> Json:
    at, by = stamp(happening.at), _actor(happening.by)
    kind = {"labelled": "LabeledEvent", "renamed": "RenamedTitleEvent"}.get(happening.kind, "UserContentEdit")
    return {
        "__typename": kind,
        "createdAt": at,
        "editedAt": at,
        "actor": by,
        "editor": by,
        "label": {"name": happening.label},
    }


def _issue(issue: Issue) -> Json:
    return _item(issue) | {
        "__typename": "Issue",
        "stateReason": None if issue.state == "OPEN" else issue.state_reason,
        "blockedBy": connection(issue.blocked_by, _issue),
        "labels": connection([{"name": label} for label in issue.labels]),
        "timelineItems": connection([each for each in issue.history if each.kind != "edited"], _happening),
        "userContentEdits": connection([each for each in issue.history if each.kind == "edited"], _happening),
        "closedByPullRequestsReferences": lambda **page: connection(issue.pulls, _pull)(**page),
    }


def _review(review: Review) -> Json:
    own = {"state": review.state, "commit": {"oid": review.commit}}
    return _said(review) | own | {"authorCanPushToRepository": review.repo.can_write(review.author)}


def _thread(thread: Thread) -> Json:
    def comment(said: Comment) -> Json:
        # On GitHub each reply belongs to a review of its own.
        review = {"id": f"node:{thread.review.id if said is thread.comments[0] else said.id}"}
        can_push = {"authorCanPushToRepository": thread.repo.can_write(said.author)}
        return _said(said) | {"state": "SUBMITTED", "pullRequestReview": review | can_push}

    return {
        "__typename": "PullRequestReviewThread",
        "id": f"node:{thread.id}",
        "isResolved": thread.resolved,
        "path": thread.path,
        "line": thread.line,
        "originalLine": thread.line,
        "comments": connection(thread.comments, comment),
    }


def _pull(pull: Pull) -> Json:
    repo = pull.repo

    def ejection(entry: tuple[str, str]) -> Json:
        own = {"id": entry[0], "reason": "failed_checks", "beforeCommit": _commit(repo, entry[1])}
        return {"__typename": "RemovedFromMergeQueueEvent", **own}

    return _item(pull) | {
        "__typename": "PullRequest",
        "isDraft": pull.draft,
        "isCrossRepository": pull.from_fork,
        "headRefName": pull.branch,
        "headRefOid": lambda: pull.head,
        "baseRefName": pull.base,
        "baseRefOid": lambda: repo.tip(pull.base),
        "baseRef": partial(_ref, repo, pull.base),
        "mergeable": lambda: {"UNKNOWN": "UNKNOWN", "DIRTY": "CONFLICTING"}.get(pull.merge_state, "MERGEABLE"),
        "mergeStateStatus": lambda: pull.merge_state,
        "reviewDecision": lambda: pull.review_decision,
        "isMergeQueueEnabled": repo.rules.merge_queue,
        "isInMergeQueue": pull.in_queue,
        "totalCommentsCount": len(pull.comments) + sum(len(thread.comments) for thread in pull.threads),
        "statusCheckRollup": lambda: _rollup(repo, pull.head),
        "timelineItems": connection(pull.ejections, ejection),
        "reviews": connection(pull.reviews, _review),
        "reviewThreads": connection(pull.threads, _thread),
    }
