"""The stand-in's objects in the words of GitHub's GraphQL schema, as one login sees them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from .issue import Comment, Issue
from .projection import Invalid
from .pull import InlineComment, PullRequest, Review, Thread
from .repo import METHODS, Check, Repo, Rules
from .world import Json, No, World

BLOB_CHARACTERS = 512_000
_BARRED = No(403, "Resource not accessible by personal access token")


class Graph:
    def __init__(self, world: World, viewer: str) -> None:
        self._world, self._viewer = world, viewer

    def root(self) -> Json:
        return {
            "node": lambda id: self._node(id),
            "nodes": self._nodes,
            "repository": self._repository,
            "enqueuePullRequest": self._enqueue,
            "addPullRequestReviewThreadReply": self._reply,
            "resolveReviewThread": self._resolve,
        }

    def _find(self, node_id: str) -> Any:
        if node_id not in self._world.nodes:
            raise No(404, f"Could not resolve to a node with the global id of '{node_id}'")
        return self._world.nodes[node_id]

    def _enqueue(self, input: Json) -> Json:
        self._find(input["pullRequestId"]).enqueue(input["expectedHeadOid"])
        return {"clientMutationId": None}

    def _reply(self, input: Json) -> Json:
        self._find(input["pullRequestReviewThreadId"]).reply(input["body"], by=self._viewer)
        return {"clientMutationId": None}

    def _resolve(self, input: Json) -> Json:
        self._find(input["threadId"]).resolve()
        return {"clientMutationId": None}

    def _nodes(self, ids: list[str]) -> list[Json | No | None]:
        if len(ids) > 100:
            raise Invalid("You may not provide more than 100 node ids")
        return [self._node(node_id) for node_id in ids]

    def _node(self, node_id: str) -> Json | No | None:
        owner, _, sha = node_id.partition(":")
        try:
            node = self._find(owner)
        except No as refusal:
            return refusal
        if isinstance(node, Repo):
            return self._rollup(node, sha) if sha else self._repo(node)
        return self._thread(node) if isinstance(node, Thread) else self._item(node)

    def _repository(self, owner: str, name: str) -> Json:
        if not (repo := self._world.repos.get(f"{owner}/{name}".lower())):
            raise No(404, f"Could not resolve to a Repository with the name '{owner}/{name}'")
        return self._repo(repo)

    def _repo(self, repo: Repo) -> Json:
        def numbered(number: int, is_pr: bool) -> Json:
            if isinstance(item := repo.numbered(number), PullRequest) != is_pr:
                raise No(404, f"Could not resolve to one of that kind with the number of {number}")
            return self._item(item)

        allowed = ("squashMergeAllowed", "mergeCommitAllowed", "rebaseMergeAllowed")
        return {
            "__typename": "Repository",
            "id": repo.id,
            "databaseId": repo.database_id,
            "nameWithOwner": repo.name,
            # Foundry clones from this with `.git` added, which makes it the bare repo's path.
            "url": str(repo.path).removesuffix(".git"),
            "isPrivate": repo.private,
            "isArchived": False,
            "viewerPermission": repo.role(self._viewer).upper(),
            **{field: method in repo.merge_methods for field, method in zip(allowed, METHODS, strict=True)},
            "defaultBranchRef": lambda: self._ref(repo, repo.default_branch),
            "ref": lambda qualifiedName: self._ref(repo, qualifiedName.removeprefix("refs/heads/")),
            "object": lambda expression: _object(repo, expression.removeprefix("HEAD:")),
            "issue": lambda number: numbered(number, is_pr=False),
            "pullRequest": lambda number: numbered(number, is_pr=True),
            "issueOrPullRequest": lambda number: self._item(repo.numbered(number)),
            "issues": lambda labels, states, orderBy: [
                self._item(issue)
                for issue in repo.issues[:: 1 if orderBy["direction"] == "ASC" else -1]
                if issue.state in states and any(label.lower() in labels for label in issue.labels)
            ],
            "pullRequests": lambda headRefName, states: [
                self._item(pr) for pr in repo.prs if pr.branch == headRefName and pr.state in states
            ],
        }

    def _ref(self, repo: Repo, branch: str) -> Json | None:
        if not (tip := repo.tip(branch)):
            return None
        classic = _protection(rules) if (rules := repo.rules_for(branch)).classic else None
        return {
            "name": branch,
            "target": self._commit(repo, tip),
            "refUpdateRule": classic,
            "branchProtectionRule": classic if repo.role(self._viewer) == "admin" else classic and _BARRED,
        }

    def _commit(self, repo: Repo, sha: str) -> Json:
        return {"__typename": "Commit", "oid": sha, "statusCheckRollup": lambda: self._rollup(repo, sha)}

    def _rollup(self, repo: Repo, sha: str) -> Json | None:
        if not (newest := repo.newest_checks(sha)):
            return None
        checks, lacking = repo.checks[sha], [check for check in newest if not check.passes]
        runs = [check for check in checks if check.event]
        return {
            "__typename": "StatusCheckRollup",
            "id": f"{repo.id}:{sha}",
            "commit": {"oid": sha},
            "state": "SUCCESS" if not lacking else "PENDING" if all(c.running for c in lacking) else "FAILURE",
            "contexts": {
                "nodes": [_BARRED if c.event and not repo.checks_readable else _context(repo, c) for c in checks],
                "checkRunCountsByState": _counts(runs) if repo.checks_readable else _BARRED,
                "statusContextCountsByState": _counts(check for check in checks if not check.event),
            },
        }

    def _item(self, item: Issue) -> Json:
        shared = {
            "id": item.id,
            "number": item.number,
            "url": item.url,
            "state": item.state,
            "title": item.title,
            "body": item.body,
            "updatedAt": item.updated_at,
            "author": _actor(item.author),
            "viewerDidAuthor": item.author == self._viewer,
            "repository": lambda: self._repo(item.repo),
            "comments": lambda: [self._comment(comment) for comment in item.comments],
        }
        return shared | (self._pull_request(item) if isinstance(item, PullRequest) else self._issue(item))

    def _issue(self, issue: Issue) -> Json:
        return {
            "__typename": "Issue",
            "labels": [{"name": label} for label in issue.labels],
            "timelineItems": lambda itemTypes: [
                {
                    "__typename": event.kind.title().replace("_", ""),
                    "createdAt": event.at,
                    "actor": _actor(event.by),
                    "label": {"name": event.label},
                }
                for event in issue.events
                if event.kind in itemTypes
            ],
            "userContentEdits": lambda: [
                {"editedAt": event.at, "editor": _actor(event.by)}
                for event in issue.events[::-1]
                if event.kind == "EDIT"
            ],
            "closedByPullRequestsReferences": lambda: [
                self._item(pr) for pr in issue.repo.prs if pr.state != "CLOSED" and issue.number in pr.closes
            ],
        }

    def _pull_request(self, pr: PullRequest) -> Json:
        repo, head, state = pr.repo, pr.head, pr.merge_state

        def visible(review: Review) -> bool:
            return review.state != "PENDING" or review.author == self._viewer

        return {
            "__typename": "PullRequest",
            "headRefName": pr.branch,
            "headRefOid": head,
            "baseRefName": pr.base,
            "baseRefOid": lambda: pr.base_head,
            "baseRef": lambda: self._ref(repo, pr.base),
            "isDraft": pr.draft,
            "isCrossRepository": pr.fork,
            "mergeable": {"UNKNOWN": "UNKNOWN", "DIRTY": "CONFLICTING"}.get(state, "MERGEABLE"),
            "mergeStateStatus": state,
            "reviewDecision": pr.review_decision,
            "isMergeQueueEnabled": repo.merge_queue,
            "isInMergeQueue": pr.in_queue,
            "totalCommentsCount": len(pr.comments) + sum(len(thread.comments) for thread in pr.threads),
            "statusCheckRollup": lambda: self._rollup(repo, head),
            "reviews": lambda: [self._comment(review) for review in pr.reviews if visible(review)],
            "reviewThreads": lambda: [self._thread(one) for one in pr.threads if visible(one.comments[0].review)],
            "timelineItems": lambda itemTypes: [
                {"id": removal.id, "reason": removal.reason, "beforeCommit": self._commit(repo, removal.commit)}
                for removal in pr.removals
            ],
        }

    def _thread(self, thread: Thread) -> Json:
        return {
            "__typename": "PullRequestReviewThread",
            "id": thread.id,
            "isResolved": thread.resolved,
            "path": thread.path,
            "line": thread.line,
            "originalLine": thread.line,
            "comments": lambda: [self._comment(comment) for comment in thread.comments],
        }

    def _comment(self, comment: Comment) -> Json:
        node: Json = {
            "id": comment.id,
            "fullDatabaseId": str(comment.database_id),
            "body": comment.body,
            "createdAt": comment.created_at,
            "publishedAt": comment.created_at,
            "updatedAt": comment.updated_at,
            "lastEditedAt": comment.editor and comment.updated_at,
            "viewerDidAuthor": comment.author == self._viewer,
            "author": _actor(comment.author),
            "editor": _actor(comment.editor),
        }
        if isinstance(comment, Review):
            can_push = comment.on.repo.can_write(comment.author)
            node.update(state=comment.state, commit={"oid": comment.commit}, authorCanPushToRepository=can_push)
        if isinstance(comment, InlineComment):
            state = "PENDING" if comment.review.state == "PENDING" else "SUBMITTED"
            node.update(state=state, pullRequestReview=self._comment(comment.review))
        return node


def _actor(login: str | None) -> Json | None:
    if not login or login == "ghost":
        return None
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def _object(repo: Repo, path: str) -> Json | None:
    match repo.git.entry(repo.tip(), path):
        case ("tree", tree):
            entries = [{"name": name, "object": _object(repo, f"{path}/{name}")} for name in repo.git.names(tree)]
            return {"__typename": "Tree", "entries": entries}
        case ("blob", blob):
            text = repo.git.text(blob)
            shown = None if "\0" in text else text[:BLOB_CHARACTERS]
            cut = len(text) > BLOB_CHARACTERS
            return {"__typename": "Blob", "text": shown, "isBinary": shown is None, "isTruncated": cut}
    return None


def _protection(rules: Rules) -> Json:
    return {
        "requiredStatusCheckContexts": list(rules.required_checks),
        "requiresStatusChecks": bool(rules.required_checks or rules.up_to_date),
        "requiresStrictStatusChecks": rules.up_to_date,
        "requiresConversationResolution": rules.resolve_threads,
        "requiresLinearHistory": "merge" not in rules.merge_methods,
        "requiresSignatures": rules.signed_commits,
        "requiresCommitSignatures": rules.signed_commits,
    }


def _counts(checks: Iterable[Check]) -> list[Json]:
    return [{"state": result.upper(), "count": count} for result, count in Counter(c.result for c in checks).items()]


def _context(repo: Repo, check: Check) -> Json:
    if not check.event:
        return {
            "__typename": "StatusContext",
            "context": check.name,
            "state": check.result.upper(),
            "description": check.summary,
            "targetUrl": None,
            "createdAt": check.at,
        }
    run = {"databaseId": check.run_id, "event": check.event, "workflow": {"name": check.workflow}}
    return {
        "__typename": "CheckRun",
        "databaseId": check.id,
        "name": check.name,
        "status": check.result.upper() if check.running else "COMPLETED",
        "conclusion": None if check.running else check.result.upper(),
        "title": None,
        "summary": check.summary or None,
        "detailsUrl": f"{repo.world.url}/{repo.name}/actions/runs/{check.run_id}/job/{check.id}",
        "checkSuite": {"workflowRun": run if check.workflow else None},
    }
