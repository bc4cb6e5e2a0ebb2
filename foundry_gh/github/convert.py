"""GraphQL's issues, pull requests and repos, as core's types."""

from foundry_gh.core.branches import base_in_labels
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.snapshot import (
    LABEL,
    Check,
    CheckStatus,
    Edit,
    Ejection,
    Issue,
    LinkedPr,
    PrState,
    PullRequest,
    Repo,
    Review,
    Thread,
)

from .bases import ROLLUP, Bases
from .checks import from_actions, from_rollup
from .client import Client, Json
from .comments import all_comments
from .people import WRITERS, People, parse_timestamp
from .querying import AnswerItem, with_all_pages
from .workflow_files import parse_workflows


def issue(client: Client, item: AnswerItem) -> Issue:
    node = item.whole(unless_forbidden="parent")
    people = People(client, node["repository"])
    comments = all_comments(client, people, node["id"], node.pop("comments"))
    with_all_pages(client, node)
    events = node["timelineItems"]["nodes"]
    labellings = [event for event in events if "label" in event and event["label"]["name"].lower() == LABEL]
    changes = [event for event in events if "label" not in event] + (node["userContentEdits"] or {}).get("nodes", [])

    def edit(event: Json) -> Edit:
        at = parse_timestamp(event["at"])
        known = client.labellings.get(node["id"])
        login = (event["actor"] or {}).get("login")
        if known and "label" in event and (known.at, known.actor.login) == (at, login):
            return known
        return Edit(people.actor(event["actor"]), at)

    return Issue(
        id=node["id"],
        number=node["number"],
        url=node["url"],
        open=node["state"] == "OPEN",
        title=node["title"],
        body=node["body"],
        labels=tuple(label["name"].lower() for label in node["labels"]["nodes"]),
        base_label=base_in_labels([label["name"] for label in node["labels"]["nodes"]]),
        labelled=edit(labellings[-1]) if labellings else None,
        edits=tuple(sorted(map(edit, changes), key=lambda change: change.at)),
        comments=comments,
        parent=(node.get("parent") or {}).get("url", ""),
        open_prs=tuple(_linked(pr) for pr in node["closedByPullRequestsReferences"]["nodes"] if pr["state"] == "OPEN"),
    )


def _linked(pr: Json) -> LinkedPr:
    """Convert a linked PR. A fork's branch is marked, so that a stranger's PR cannot pass for a task's own."""
    return LinkedPr(pr["number"], ("fork:" if pr["isCrossRepository"] else "") + pr["headRefName"])


def pull_request(client: Client, bases: Bases, item: AnswerItem) -> PullRequest:
    node = item.whole(unless_forbidden=ROLLUP)
    repo_name, base = node["repository"]["nameWithOwner"], (node["baseRef"] or {}).get("target")
    removal = (node.pop("removals")["nodes"] or [None])[0]
    if item.forbids(ROLLUP):
        node[ROLLUP] = None
    first_comments = node.pop("comments")
    with_all_pages(client, node)

    def checks(commit: str, rollup: Json | None) -> tuple[Check, ...]:
        if item.forbids(ROLLUP):
            return from_actions(client, repo_name, commit)
        return from_rollup(client, repo_name, rollup, commit)

    ejection = None
    if removal and node["state"] != "MERGED" and (removal["reason"] or "").lower() != "merged":
        tried = removal["beforeCommit"]
        if tried and not item.forbids(ROLLUP):
            with_all_pages(client, tried)
        ran = checks(tried["oid"], tried[ROLLUP]) if tried else ()
        failed = tuple(check.name for check in ran if check.status is CheckStatus.FAILED)
        ejection = Ejection(removal["id"], removal["reason"] or "", failed)

    people = People(client, node["repository"])
    return PullRequest(
        id=node["id"],
        number=node["number"],
        url=node["url"],
        state=PrState(node["state"]),
        title=node["title"],
        body=node["body"],
        branch=node["headRefName"],
        head=node["headRefOid"],
        base=node["baseRefName"],
        base_head=base["oid"] if base else node["baseRefOid"],
        merged_at=parse_timestamp(node["mergedAt"]) if node["mergedAt"] else None,
        draft=node["isDraft"],
        labels=tuple(label["name"] for label in node["labels"]["nodes"]),
        from_fork=node["isCrossRepository"],
        conflicting={"CONFLICTING": True, "MERGEABLE": False}.get(node["mergeable"]),
        merge_state=node["mergeStateStatus"],
        review_required=node["reviewDecision"] == "REVIEW_REQUIRED",
        has_queue=node["isMergeQueueEnabled"],
        in_queue=node["isInMergeQueue"],
        ejection=ejection,
        checks=checks(node["headRefOid"], node[ROLLUP]),
        base_checks=bases.checks(node["id"], repo_name, base["oid"]) if base else (),
        # Reviews come first: they say who can push, which saves asking.
        reviews=tuple(
            Review(people.comment(review), review["state"], (review["commit"] or {}).get("oid", ""))
            for review in _published(node["reviews"])
        ),
        threads=tuple(
            _thread(people, thread) for thread in node["reviewThreads"]["nodes"] if _published(thread["comments"])
        ),
        comments=all_comments(client, people, node["id"], first_comments),
        author=people.author(node),
    )


def _published(connection: Json) -> list[Json]:
    """Leave out draft reviews and comments, which GitHub shows to their author before they are sent."""
    return [node for node in connection["nodes"] if node["state"] != "PENDING"]


def _thread(people: People, node: Json) -> Thread:
    comments = _published(node["comments"])
    last = node["originalLine"]
    lines = (min(node["originalStartLine"] or last, last), last) if last else None
    return Thread(
        id=node["id"],
        resolved=node["isResolved"],
        path=node["path"],
        line=node["line"] or node["originalLine"],
        review_id=(comments[0]["pullRequestReview"] or {}).get("id", ""),
        comments=tuple(map(people.comment, comments)),
        first_lines=lines,
        code=_end_of_hunk(comments[0].get("diffHunk", ""), lines[1] - lines[0] + 1) if lines else "",
    )


def _end_of_hunk(hunk: str, count: int) -> str:
    """A comment's hunk ends at its last line. Lines of the diff's other side are kept, and not counted."""
    lines = [line for line in hunk.split("\n")[1:] if not line.startswith("\\")]
    other_side = "+" if lines and lines[-1].startswith("-") else "-"
    counted = [index for index, line in enumerate(lines) if not line.startswith(other_side)]
    return "\n".join(lines[counted[-count:][0] :]) if counted else ""


def repo(node: Json) -> Repo | FoundryError:
    name, policy = node["nameWithOwner"], node["policy"]
    if not node["defaultBranchRef"]:
        return FoundryError(f"{name} has no commits yet. Push a first one.")
    if policy is not None and (policy.get("text") is None or policy["isTruncated"] or policy["isBinary"]):
        return FoundryError(f"GitHub cannot show all of .foundry.yml in {name}. Make it a short UTF-8 text file.")
    entries = (node["workflows"] or {}).get("entries") or []
    return Repo(
        id=node["id"],
        key=str(node["databaseId"]),
        name=name,
        url=node["url"],
        clone_url=node["url"] + ".git",
        default_branch=node["defaultBranchRef"]["name"],
        private=node["isPrivate"],
        # An app's token is told no permission, and finds out by trying.
        can_push=node["viewerPermission"] in (*WRITERS, None) and not node["isArchived"],
        merge_methods=tuple(method for method in ("squash", "merge", "rebase") if node[method]),
        workflows=parse_workflows({entry["name"]: (entry["object"] or {}).get("text") or "" for entry in entries}),
        backlog=tuple(entry["name"] for entry in (node["backlog"] or {}).get("entries") or []),
        policy_text=policy["text"] if policy else "",
    )
