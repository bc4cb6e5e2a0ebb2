"""The issues and PRs that a task depends on."""

from collections.abc import Sequence

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Blocker

from .client import Client, Json, UnknownField
from .querying import AnswerItem, by_id, in_repo


def blocked_by(client: Client, issue_ids: Sequence[str]) -> dict[str, list[Blocker]]:
    """Read each issue's `blocked by` links. An issue that could not be read is left out."""

    def read(item: AnswerItem) -> list[Blocker]:
        return [_blocker(node) for node in item.whole()["blockedBy"]["nodes"] if node]

    if client.has_issue_links:
        try:
            return by_id(client, "BlockedBy", issue_ids, 100, read)
        except UnknownField:
            client.has_issue_links = False
    return {issue_id: [] for issue_id in issue_ids}


def numbered(client: Client, repo_name: str, number: int) -> Blocker:
    """Read an issue or PR as a blocker. One that does not exist, or cannot be seen, counts as closed undone."""
    missing = Blocker("", f"{repo_name}#{number} (not found)", open=False)
    try:
        item = in_repo(client, "Numbered", repo_name, "issueOrPullRequest", number=number)
    except Unreachable:
        raise
    except FoundryError:
        return missing
    return missing if item.gone else _blocker(item.whole())


def _blocker(node: Json) -> Blocker:
    name = f"{node['repository']['nameWithOwner']}#{node['number']}"
    is_pr = "prState" in node
    state = node["prState" if is_pr else "state"]
    completed = not is_pr and state == "CLOSED" and node["stateReason"] in ("COMPLETED", None)
    done = completed or state == "MERGED"
    return Blocker(node["id"], name, open=state == "OPEN", done=done, is_pr=is_pr)
