"""All that a task writes to GitHub, merging included.

A write that would show twice first checks for an earlier copy, since the reply to the last try may have been lost.
"""

from collections.abc import Sequence

from msgspec import Struct

from foundry_gh.core.errors import Refused, Unreachable
from foundry_gh.core.limits import GITHUB_BODY_CHARACTERS
from foundry_gh.core.snapshot import PrState, PullRequest
from foundry_gh.core.text import clip, escape_for_commit

from .client import Client, Json, Rejected
from .documents import document
from .querying import AnswerItem, batched, in_repo, mutate, mutate_all, with_all_pages

TITLE_CHARACTERS = 256
THREADS_AT_ONCE = 20
RULES_ARE_MET = ("CLEAN", "HAS_HOOKS", "UNSTABLE")


class OpenedPr(Struct, frozen=True):
    id: str
    number: int
    url: str


class InlineComment(Struct, frozen=True):
    path: str
    line: int
    body: str


class ThreadReply(Struct, frozen=True):
    thread_id: str
    marker: str
    body: str
    resolve: bool = False


def find_pull_request(client: Client, repo_name: str, branch: str, marker: str) -> OpenedPr | None:
    """Find the branch's open PR or, by `marker`, that of an earlier try even if it is closed or merged."""
    for pr in in_repo(client, "OpenFrom", repo_name, "pullRequests", branch=branch).whole()["nodes"]:
        # Anyone can give a fork's branch the same name.
        if not pr["isCrossRepository"] and (pr["state"] == "OPEN" or (marker and marker in pr["body"])):
            return OpenedPr(pr["id"], pr["number"], pr["url"])
    return None


def open_pull_request(
    client: Client,
    repo_name: str,
    *,
    branch: str,
    base: str,
    title: str,
    body: str,
    marker: str = "",
    draft: bool = False,
) -> OpenedPr:
    if found := find_pull_request(client, repo_name, branch, marker):
        return found
    body = f"{_clip_body(body)}\n\n{marker}" if marker else _clip_body(body)
    request = {"head": branch, "base": base, "title": clip(title, TITLE_CHARACTERS), "body": body}
    try:
        pr = client.rest("POST", f"/repos/{repo_name}/pulls", {**request, "draft": True} if draft else request)
    except Rejected as error:
        # Some plans have no drafts in private repos.
        if not (draft and "draft pull requests are not supported" in str(error).lower()):
            raise
        pr = client.rest("POST", f"/repos/{repo_name}/pulls", request)
    return OpenedPr(pr["node_id"], pr["number"], pr["html_url"])


def mark_ready(client: Client, pr_id: str) -> None:
    mutate(client, "MarkReady", pr=pr_id)


def add_labels(client: Client, repo_name: str, number: int, labels: Sequence[str]) -> None:
    client.rest("POST", f"/repos/{repo_name}/issues/{number}/labels", {"labels": labels})


def request_reviews(client: Client, repo_name: str, number: int, names: Sequence[str]) -> None:
    """Ask people, and teams that are named as `organisation/team`."""
    request = {
        "reviewers": [name for name in names if "/" not in name],
        "team_reviewers": [name.partition("/")[2] for name in names if "/" in name],
    }
    client.rest("POST", f"/repos/{repo_name}/pulls/{number}/requested_reviewers", request)


def edit_pull_request(client: Client, repo_name: str, number: int, body: str = "", title: str = "") -> None:
    """Change whichever of the two is given."""
    request = {"body": _clip_body(body), "title": clip(title, TITLE_CHARACTERS)}
    client.rest("PATCH", f"/repos/{repo_name}/pulls/{number}", {key: text for key, text in request.items() if text})


def close_pull_request(client: Client, repo_name: str, number: int) -> None:
    client.rest("PATCH", f"/repos/{repo_name}/pulls/{number}", {"state": "closed"})


def put_comment(
    client: Client,
    repo_name: str,
    number: int,
    marker: str,
    body: str,
    comment_id: int | None = None,
    *,
    check_first: bool = True,
) -> int:
    """Create or update the one comment whose first line is `marker`, and return its id."""
    request = {"body": _clip_body(f"{marker}\n{body}")}
    if comment_id:
        try:
            client.rest("PATCH", f"/repos/{repo_name}/issues/comments/{comment_id}", request)
            return comment_id
        except Rejected as error:
            # It was deleted, or written by the account that Foundry used before.
            if error.status not in (403, 404):
                raise
    if check_first and (found := _edit_own_comment(client, repo_name, number, marker, request)):
        return found
    return int(client.rest("POST", f"/repos/{repo_name}/issues/{number}/comments", request)["id"])


def _edit_own_comment(client: Client, repo_name: str, number: int, marker: str, request: Json) -> int | None:
    item = in_repo(client, "Comments", repo_name, "issueOrPullRequest", number=number)
    if item.gone:
        raise Refused(f"{repo_name}#{number} no longer exists, so it cannot be commented on.")
    if ours := _own_with_marker(client, item, "comments", marker):
        comment_id = int(ours[0]["fullDatabaseId"])
        if ours[0]["body"] != request["body"]:
            client.rest("PATCH", f"/repos/{repo_name}/issues/comments/{comment_id}", request)
        return comment_id
    return None


def post_review(
    client: Client,
    repo_name: str,
    number: int,
    commit: str,
    marker: str,
    body: str,
    inline: Sequence[InlineComment] = (),
    *,
    check_first: bool = True,
) -> None:
    """Post a review. The body must say all that `inline` does, since GitHub may refuse those."""
    if check_first:
        item = in_repo(client, "Reviews", repo_name, "pullRequest", number=number)
        # A review loses its commit when history is rewritten.
        if any(
            review["commit"] in (None, {"oid": commit}) for review in _own_with_marker(client, item, "reviews", marker)
        ):
            return
    comments = [{"path": each.path, "line": each.line, "side": "RIGHT", "body": each.body} for each in inline]
    request: Json = {"commit_id": commit, "event": "COMMENT", "body": _clip_body(f"{marker}\n{body}")}
    try:
        client.rest("POST", f"/repos/{repo_name}/pulls/{number}/reviews", request | {"comments": comments})
    except Rejected as error:
        # One line that GitHub cannot place fails the whole review.
        if error.status == 422 and inline and "pending review" not in str(error).lower():
            post_review(client, repo_name, number, commit, marker, body, check_first=False)
            return
        # An account can post no review while it has a pending one, and the token's owner may be drafting theirs.
        if error.status != 422 or "pending review" not in str(error).lower():
            raise
        put_comment(client, repo_name, number, marker, body, check_first=check_first)


def answer_threads(client: Client, replies: Sequence[ThreadReply]) -> set[ThreadReply]:
    """Reply in threads and resolve them, with one read and one write. Return the replies that are now there.

    None is sent in a thread that has been deleted, or if it would join the token's owner's pending review.
    """
    there = set()
    for batch in batched(replies, THREADS_AT_ONCE):
        answer = client.graphql(document("ThreadsToAnswer"), {"ids": [reply.thread_id for reply in batch]})
        changes = []
        for at, reply in enumerate(batch):
            if (item := AnswerItem(*answer, "nodes", at)).gone:
                continue
            if _own_with_marker(client, item, "comments", reply.marker):
                there.add(reply)
            elif not any(draft["viewerDidAuthor"] for draft in item.whole()["pullRequest"]["drafts"]["nodes"]):
                there.add(reply)
                body = _clip_body(f"{reply.marker}\n{reply.body}")
                changes.append(("Reply", {"thread": reply.thread_id, "body": body}))
            if reply.resolve:
                changes.append(("Resolve", {"thread": reply.thread_id}))
        if changes:
            mutate_all(client, changes)
    return there


def react(client: Client, comment_id: str) -> None:
    """Give a comment or a review a thumbs-up. A second one changes nothing."""
    mutate(client, "React", comment=comment_id)


def rerun(client: Client, repo_name: str, run_id: int, *, failed_only: bool) -> None:
    client.rest("POST", f"/repos/{repo_name}/actions/runs/{run_id}/{'rerun-failed-jobs' if failed_only else 'rerun'}")


def merge(client: Client, repo_name: str, pr: PullRequest, sha: str, method: str, message: str = "") -> None:
    """Merge `sha`, or put it in the merge queue. `pr` must have just been read.

    With a `message`, the commit has the PR's title and that text in place of GitHub's default.
    """
    name = f"{repo_name}#{pr.number}"
    if pr.head != sha:
        raise Refused(f"The head of {name} is now {pr.head[:7]}, not {sha[:7]}. Look at the new commit first.")
    if pr.in_queue or pr.state is PrState.MERGED:
        return
    if pr.has_queue:
        mutate(client, "Enqueue", pr=pr.id, head=sha)
        return
    if pr.merge_state == "UNKNOWN":
        raise Unreachable(f"GitHub is still working out whether {name} can be merged. Try again in a moment.")
    # An admin's token would merge past the branch's rules without a word.
    if pr.merge_state not in RULES_ARE_MET:
        raise Refused(f"GitHub reports {name} as {pr.merge_state.lower()}. See what it lacks at {pr.url}.")
    request = {"sha": sha, "merge_method": method}
    if message:
        request |= {"commit_title": f"{escape_for_commit(pr.title)} (#{pr.number})", "commit_message": message}
    try:
        client.rest("PUT", f"/repos/{repo_name}/pulls/{pr.number}/merge", request)
    except Rejected as error:
        if "base branch was modified" in str(error).lower():
            raise Unreachable(f"The base of {name} moved during the merge. Try again in a moment.") from None
        raise


def dequeue(client: Client, pr_id: str) -> None:
    mutate(client, "Dequeue", pr=pr_id)


def close_issue(client: Client, repo_name: str, number: int) -> None:
    client.rest("PATCH", f"/repos/{repo_name}/issues/{number}", {"state": "closed", "state_reason": "completed"})


def _clip_body(body: str) -> str:
    return clip(body, GITHUB_BODY_CHARACTERS)


def _own_with_marker(client: Client, item: AnswerItem, field: str, marker: str) -> list[Json]:
    """List what the token's owner wrote under this marker. Anyone else could have pasted it."""
    nodes = with_all_pages(client, item.whole())[field]["nodes"]
    return [node for node in nodes if node["viewerDidAuthor"] and node["body"].partition("\n")[0].rstrip() == marker]
