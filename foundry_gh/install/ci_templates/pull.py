"""The pull request that started this job, through GitHub's REST API."""

import json
import os
import time
from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from foundry_gh.core.verdict import read_marker

PAUSES = (1, 5, 20, 60)


def with_retries(step: Callable[[], Any]) -> Any:
    """Repeat a step through an outage or a rate limit. A step that writes must check for an earlier copy."""
    for pause in PAUSES:
        try:
            return step()
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500 and not _is_rate_limit(error):
                raise
            print(f"No usable answer from GitHub ({error}). Trying again in {pause} s.")
            time.sleep(pause)
    return step()


def _is_rate_limit(error: HTTPError) -> bool:
    return error.code == 429 or (error.code == 403 and b"rate limit" in error.read().lower())


def job_event() -> Any:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def request(path: str, body: object = None) -> Any:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    headers = {
        "Authorization": f"Bearer {os.environ['GH_TOKEN']}",
        "Accept": "application/vnd.github+json",
        "Content-Type": "application/json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    with urlopen(Request(url, None if body is None else json.dumps(body).encode(), headers), timeout=30) as reply:
        return json.load(reply)


class JobPullRequest:
    def __init__(self) -> None:
        self.event = job_event()
        self.data = self.event["pull_request"]
        self.number, self.head = self.data["number"], self.data["head"]["sha"]

    def all_pages(self, path: str) -> list[Any]:
        items: list[Any] = []
        for page in count(1):
            batch = with_retries(partial(request, f"{path}?per_page=100&page={page}"))
            items += batch
            if len(batch) < 100:
                break
        return items

    def can_write(self, login: str) -> bool:
        try:
            answer = with_retries(partial(request, f"collaborators/{login}/permission"))
        except HTTPError:
            return False
        return answer["permission"] in ("admin", "write")

    def reviews_by(self, reviewer: str) -> list[Any]:
        """List a reviewer's reviews, oldest first, each with its `verdict`.

        A marker counts only from Actions, on the commit that it names.
        """
        return [
            {**review, "verdict": mark[1]}
            for review in self.all_pages(f"pulls/{self.number}/reviews")
            if author(review) == ("Bot", "github-actions[bot]") and (mark := read_marker(review["body"] or ""))
            if (mark[0], mark[2]) == (reviewer, review["commit_id"])
        ]


def author(item: Any) -> tuple[str, str] | None:
    return (item["user"]["type"], item["user"]["login"]) if item["user"] else None
