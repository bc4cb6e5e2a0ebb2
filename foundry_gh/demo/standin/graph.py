"""The stand-in's records as GitHub's GraphQL objects."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter
from typing import Any

from foundry_gh.demo.standin.projection import FieldError, Json, connection
from foundry_gh.demo.standin.records import (
    PASSING,
    UNFINISHED,
    DemoCheck,
    DemoComment,
    DemoIssue,
    DemoItem,
    DemoPull,
    DemoRepo,
    DemoReview,
    IssueEvent,
)
from foundry_gh.demo.standin.store import OWNER, Store

_EVENT_TYPES = {"labelled": "LabeledEvent", "renamed": "RenamedTitleEvent", "edited": "UserContentEdit"}


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")


def actor(login: str | None) -> Json | None:
    if not login:
        return None
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


class DemoGraph:
    """A method for each GraphQL type, which returns the fields of one object."""

    def __init__(self, store: Store, find_repo: Callable[[str], DemoRepo | None]) -> None:
        self.store = store
        self.find_repo = find_repo

    def root(self) -> Json:
        return {"node": self.node, "nodes": self.nodes, "repository": self.repo_by_name}

    def find(self, node_id: str) -> Any:
        record = self.store.records.get(int(node_id.split(":")[1]))
        if record is None:
            raise FieldError("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")
        return record

    def node(self, id: str) -> Json | None:
        """Look up `node:<record id>`, or `node:<repo id>:<commit>` for a commit's checks."""
        record = self.find(id)
        commit = id.split(":")[2:]
        return self.rollup(record, commit[0]) if commit else self.record(record)

    def nodes(self, ids: list[str]) -> list[Any]:
        if len(ids) > 100:
            raise FieldError("ARGUMENT_LIMIT", "You may not provide more than 100 node ids.")
        return [partial(self.node, each) for each in ids]

    def record(self, record: Any) -> Json:
        if isinstance(record, DemoRepo):
            return self.repo(record)
        return self.issue(record) if isinstance(record, DemoIssue) else self.pull(record)

    def repo_by_name(self, owner: str, name: str) -> Json:
        if not (repo := self.find_repo(f"{owner}/{name}")):
            raise FieldError("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return self.repo(repo)

    def repo(self, repo: DemoRepo) -> Json:
        def numbered(items: list[Any], number: int) -> Json:
            if not (item := next((item for item in items if item.number == number), None)):
                raise FieldError("NOT_FOUND", f"Could not resolve to an item with the number of {number}.")
            return self.record(item)

        def issues(labels: list[str], orderBy: Json, **page: Any) -> Any:
            wanted = [i for i in repo.issues if i.state == "OPEN" and labels[0] in map(str.lower, i.labels)]
            wanted.sort(key=attrgetter(orderBy["field"].lower()), reverse=orderBy["direction"] == "DESC")
            return connection(wanted, self.issue)(**page)

        def pulls(headRefName: str, **page: Any) -> Any:
            return connection([p for p in repo.pulls if p.branch == headRefName], self.pull)(**page)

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
            "defaultBranchRef": lambda: self.ref(repo, repo.default_branch),
            "ref": lambda qualifiedName: self.ref(repo, qualifiedName.removeprefix("refs/heads/")),
            "object": lambda expression: self.git_object(repo, expression.removeprefix("HEAD:")),
            "issue": partial(numbered, repo.issues),
            "pullRequest": partial(numbered, repo.pulls),
            "issueOrPullRequest": lambda number: numbered([*repo.issues, *repo.pulls], number),
            "issues": issues,
            "pullRequests": pulls,
        }

    def git_object(self, repo: DemoRepo, path: str) -> Json | None:
        if (text := repo.file(path)) is not None:
            return {"__typename": "Blob", "text": text, "isTruncated": False, "isBinary": False}
        names = repo.git.attempt("ls-tree", "--name-only", f"HEAD:{path}").output.splitlines()
        entries = [{"name": name, "object": partial(self.git_object, repo, f"{path}/{name}")} for name in names]
        return {"__typename": "Tree", "entries": entries} if entries else None

    def ref(self, repo: DemoRepo, branch: str) -> Json | None:
        rules = {"refUpdateRule": None, "branchProtectionRule": None}
        return {"name": branch, "target": self.commit(repo, tip), **rules} if (tip := repo.tip(branch)) else None

    def commit(self, repo: DemoRepo, oid: str) -> Json:
        return {"__typename": "Commit", "oid": oid, "statusCheckRollup": partial(self.rollup, repo, oid)}

    def check(self, check: DemoCheck) -> Json:
        result, url = check.result.upper(), f"{check.repo.github.url}/checks/{check.id}"
        if not check.workflow:
            status = {"context": check.name, "state": result, "description": check.log, "targetUrl": url}
            return {"__typename": "StatusContext", "createdAt": timestamp(check.created_at), **status}
        running = check.result in UNFINISHED
        workflow = {"name": check.workflow, "resourcePath": f"/{check.repo.name}/actions/workflows/{check.file}"}
        run = {"databaseId": check.run_id, "event": check.event, "workflow": workflow}
        return {
            "__typename": "CheckRun",
            "databaseId": check.id,
            "name": check.name,
            "status": result if running else "COMPLETED",
            "conclusion": None if running else result,
            "title": None,
            "summary": None,
            "detailsUrl": url,
            "startedAt": timestamp(check.created_at),
            "completedAt": None if running else timestamp(check.updated_at),
            "checkSuite": {
                "databaseId": check.run_id,
                "status": "IN_PROGRESS" if running else "COMPLETED",
                "workflowRun": run,
            },
        }

    def comment(self, comment: DemoComment | DemoItem) -> Json:
        editor = comment.editor if isinstance(comment, DemoComment) else None
        return {
            "id": f"node:{comment.id}",
            "fullDatabaseId": str(comment.id),
            "body": comment.body,
            "author": actor(comment.author),
            "editor": actor(editor),
            "viewerDidAuthor": comment.author == OWNER,
            "createdAt": lambda: timestamp(comment.created_at),
            "publishedAt": lambda: timestamp(comment.created_at),
            "updatedAt": lambda: timestamp(comment.updated_at),
            "lastEditedAt": timestamp(comment.updated_at) if editor else None,
        }

    def item(self, item: DemoIssue | DemoPull) -> Json:
        own = {"number": item.number, "url": item.url, "state": item.state, "title": item.title}
        return (
            self.comment(item)
            | own
            | {"labels": connection([{"name": label} for label in item.labels])}
            | {"repository": partial(self.repo, item.repo), "comments": connection(item.comments, self.comment)}
        )

    def issue(self, issue: DemoIssue) -> Json:
        return self.item(issue) | {
            "__typename": "Issue",
            "stateReason": None if issue.state == "OPEN" else "COMPLETED",
            "blockedBy": connection([]),
            "issueDependenciesSummary": {"totalBlockedBy": 0},
            "parent": None,
            "timelineItems": connection([each for each in issue.history if each.kind != "edited"], self.event),
            "userContentEdits": connection([each for each in issue.history if each.kind == "edited"], self.event),
            "closedByPullRequestsReferences": lambda **page: connection(issue.pulls, self.pull)(**page),
        }

    def review(self, review: DemoReview) -> Json:
        own = {"state": review.state, "commit": {"oid": review.commit}}
        return self.comment(review) | own | {"authorCanPushToRepository": review.repo.can_write(review.author)}

    def event(self, event: IssueEvent) -> Json:
        return {
            "__typename": _EVENT_TYPES[event.kind],
            "createdAt": timestamp(event.at),
            "editedAt": timestamp(event.at),
            "actor": actor(event.by),
            "editor": actor(event.by),
            "label": {"name": event.label},
        }

    def rollup(self, repo: DemoRepo, oid: str) -> Json | None:
        if not repo.checks.get(oid):
            return None
        results = {check.result for check in repo.newest_checks(oid)}
        if results.intersection(UNFINISHED):
            state = "PENDING"
        elif results.issubset(PASSING):
            state = "SUCCESS"
        else:
            state = "FAILURE"
        return {
            "__typename": "StatusCheckRollup",
            "id": f"node:{repo.id}:{oid}",
            "state": state,
            "commit": {"oid": oid},
            "contexts": connection(repo.checks[oid], self.check, **self.check_counts(repo, oid)),
        }

    def check_counts(self, repo: DemoRepo, oid: str) -> Json:
        def count(checks: list[DemoCheck]) -> list[Json]:
            counts = Counter(check.result for check in checks)
            return [{"state": result.upper(), "count": number} for result, number in counts.items()]

        return {
            "checkRunCountsByState": count([check for check in repo.checks[oid] if check.workflow]),
            "statusContextCountsByState": count([check for check in repo.checks[oid] if not check.workflow]),
        }

    def pull(self, pull: DemoPull) -> Json:
        repo = pull.repo
        return self.item(pull) | {
            "__typename": "PullRequest",
            "isDraft": False,
            "mergedAt": timestamp(pull.merged_at) if pull.merged_at else None,
            "isCrossRepository": False,
            "headRefName": pull.branch,
            "headRefOid": lambda: pull.head,
            "baseRefName": pull.base,
            "baseRefOid": lambda: repo.tip(pull.base),
            "baseRef": partial(self.ref, repo, pull.base),
            "mergeable": lambda: {"UNKNOWN": "UNKNOWN", "DIRTY": "CONFLICTING"}.get(pull.merge_state, "MERGEABLE"),
            "mergeStateStatus": lambda: pull.merge_state,
            "reviewDecision": None,
            "isMergeQueueEnabled": False,
            "isInMergeQueue": False,
            "totalCommentsCount": len(pull.comments),
            "statusCheckRollup": lambda: self.rollup(repo, pull.head),
            "timelineItems": connection([]),
            "reviews": connection(pull.reviews, self.review),
            "reviewThreads": connection([]),
        }
