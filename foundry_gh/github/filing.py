"""Opening an issue."""

from .client import Client


def open_issue(client: Client, repo_name: str, *, title: str, body: str, marker: str) -> str:
    """Return its URL. The reply to an earlier try may have been lost, so the newest issues are searched first."""
    path = f"/repos/{repo_name}/issues"
    for issue in client.rest("GET", path, state="all", per_page=100):
        if marker in (issue.get("body") or ""):
            return str(issue["html_url"])
    return str(client.rest("POST", path, {"title": title, "body": f"{body}\n\n{marker}"})["html_url"])
