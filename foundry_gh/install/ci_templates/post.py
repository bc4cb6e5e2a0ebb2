"""Posts the verdict in $REPLY as one review of the commit, and as a status. Usage: REVIEWER [--advisory]"""

import os
import re
import sys
from typing import Any
from urllib.error import HTTPError

from foundry_gh.core.limits import GITHUB_BODY_CHARACTERS
from foundry_gh.core.verdict import (
    APPROVE,
    CHANGES,
    ERROR,
    Verdict,
    marker,
    read_reply,
    shortened,
    write_body,
    write_point,
)

from .pull import JobPullRequest, job_event, request, with_retries

_STATUS = {
    APPROVE: ("success", "Approved"),
    CHANGES: ("failure", "Asks for changes"),
    ERROR: ("error", "Gave no valid verdict"),
}


def main(reviewer: str, advisory: bool) -> None:
    env = os.environ
    run_url = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}/actions/runs/{env['GITHUB_RUN_ID']}"
    if group := job_event().get("merge_group"):
        # Where this status is required, a pull request joins the queue only once it has passed.
        commit, state, description = group["head_sha"], "success", "Not reviewed again in the merge queue"
    else:
        pull = JobPullRequest()
        silence = Verdict(ERROR, f"There was no reply. Check the reviewer's secret, and the log at {run_url}")
        verdict = shortened(read_reply(env["REPLY"]) if env["REPLY"].strip() else silence, GITHUB_BODY_CHARACTERS)
        _post_once(pull, reviewer, verdict)
        commit, (state, description) = pull.head, _STATUS[verdict.verdict]
    status = {"context": f"foundry/{reviewer}", "description": description, "target_url": run_url}
    with_retries(lambda: request(f"statuses/{commit}", {**status, "state": "success" if advisory else state}))


def _post_once(pull: JobPullRequest, reviewer: str, verdict: Verdict) -> None:
    body = f"{marker(reviewer, verdict.verdict, pull.head)}\n{write_body(reviewer.capitalize(), verdict)}"
    before = pull.reviews_by(reviewer)
    # A re-run of this job alone has nothing new to say. A second error is news: Foundry counts them.
    if before and before[-1]["body"] == body and verdict.verdict != ERROR:
        return
    known = {review["id"] for review in before}

    def send(comments: list[Any]) -> None:
        # An answer that was lost, or was a 502, may have posted it all the same.
        if not any(new["id"] not in known and new["commit_id"] == pull.head for new in pull.reviews_by(reviewer)):
            review = {"commit_id": pull.head, "event": "COMMENT", "body": body, "comments": comments}
            request(f"pulls/{pull.number}/reviews", review)

    comments = _inline_comments(pull, verdict)
    try:
        with_retries(lambda: send(comments))
    except HTTPError as error:
        # One line that GitHub cannot place, say after a newer push, fails the whole review.
        if error.code != 422 or not comments:
            raise
        with_retries(lambda: send([]))


def _inline_comments(pull: JobPullRequest, verdict: Verdict) -> list[Any]:
    placed = [point for point in verdict.points if point.path and point.line]
    hunks = [
        (file["filename"], range(int(start), int(start) + int(length or 1)))
        for file in (pull.all_pages(f"pulls/{pull.number}/files") if placed else ())
        for start, length in re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", file.get("patch", ""), re.MULTILINE)
    ]
    return [
        {"path": point.path, "line": point.line, "side": "RIGHT", "body": write_point(point)}
        for point in placed
        if any(path == point.path and point.line in lines for path, lines in hunks)
    ]


if __name__ == "__main__":
    main(sys.argv[1], advisory="--advisory" in sys.argv)
