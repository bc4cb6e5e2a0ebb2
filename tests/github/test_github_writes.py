import time
from types import SimpleNamespace

import pytest

from foundry_gh.core.errors import Refused, Unreachable
from foundry_gh.github import reads, writes
from foundry_gh.github.client import Client
from foundry_gh.github.pace import Pace

MARKER = "<!-- foundry -->"


def test_a_write_whose_reply_is_lost_appears_once(github, client, shop):
    def twice(write, *args, **named):
        github.fail("^(POST|mutation)", times=1, carried_out=True)
        with pytest.raises(Unreachable):
            write(client, *args, **named)
        return write(client, *args, **named)

    head = shop.commit({"app.py": "TOTAL = 2\n"}, branch="work")
    shop.open_pull("work", "A stranger's", by="sam").from_fork = True
    opened = twice(writes.open_pull_request, shop.name, branch="work", base="trunk", title="T" * 300, body="B" * 70_000)
    _, pr = shop.pulls
    pr.review(inline=[("app.py", 1, "Why?")])
    twice(writes.put_comment, shop.name, opened.number, MARKER, "Working")
    twice(writes.post_review, shop.name, opened.number, head, MARKER, "Fine")
    twice(writes.answer_threads, [writes.ThreadReply(f"node:{pr.threads[0].id}", MARKER, "Because")])

    said = [*pr.comments, *pr.reviews, *pr.threads[0].comments]
    assert [one.body for one in said if MARKER in one.body] == [
        f"{MARKER}\n{w}" for w in ("Working", "Fine", "Because")
    ]


def test_threads_are_answered_and_resolved_in_one_write_although_one_is_gone(github, client, pr):
    pr.review(inline=[("app.py", 1, f"Why {n}?") for n in range(3)])
    mended, declined, _ = replies = [
        writes.ThreadReply(f"node:{thread.id}", MARKER, f"Answer {n}", resolve=n != 1)
        for n, thread in enumerate(pr.threads)
    ]
    github.not_found.append(pr.threads[2])
    before = len(github.requests)
    assert writes.answer_threads(client, replies) == {mended, declined}
    assert [bool(request.writes) for request in github.requests[before:]] == [False, True]
    assert [(thread.comments[-1].body, thread.resolved) for thread in pr.threads] == [
        (f"{MARKER}\nAnswer 0", True),
        (f"{MARKER}\nAnswer 1", False),
        ("Why 2?", False),
    ]


def test_the_status_comment_survives_a_deletion_and_a_forged_marker(client, shop):
    issue = shop.open_issue("Bug")
    issue.comment(f"{MARKER}\nForged", by="sam")
    first = writes.put_comment(client, "acme/shop", 1, MARKER, "Queued")
    issue.comments.pop()
    second = writes.put_comment(client, "acme/shop", 1, MARKER, "Running", first)
    writes.put_comment(client, "acme/shop", 1, MARKER, "Ready", second)
    assert [comment.body for comment in issue.comments] == [f"{MARKER}\nForged", f"{MARKER}\nReady"]


def test_clients_that_share_a_pace_file_keep_their_writes_apart(github, shop, pr, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr("foundry_gh.github.pace.time", SimpleNamespace(time=time.time, sleep=waits.append))
    for _ in range(2):
        client = Client(github.url, github.token, Pace(tmp_path / "pace", gap=1000))
        reads.repos(client, [shop.name])
        writes.edit_pull_request(client, shop.name, pr.number, "New")
    assert waits == [pytest.approx(1000, abs=100)]


def test_a_merge_lands_the_change_and_closes_its_issue(client, shop, pr):
    issue = shop.open_issue("Count two")
    pr.body = f"Fixes #{issue.number}"
    pr.push({"more.py": "More"})
    shop.commit({"README.md": "Hello"})
    writes.merge(client, shop.name, reads.pull_request(client, shop.name, pr.number), pr.head, "merge")
    assert [shop.file(path) for path in ("app.py", "more.py", "README.md")] == ["TOTAL = 2\n", "More", "Hello"]
    assert (pr.state, issue.state) == ("MERGED", "CLOSED")


def test_a_commit_pushed_after_the_last_look_is_not_merged(client, shop, pr):
    seen = reads.pull_request(client, shop.name, pr.number)
    pr.push({"late.py": ""})
    with pytest.raises(Refused, match="Head branch was modified"):
        writes.merge(client, shop.name, seen, seen.head, "squash")
    assert pr.state == "OPEN"


def test_an_admins_token_is_not_used_to_pass_the_rules(client, shop, pr):
    shop.rules.approvals = 1
    with pytest.raises(Refused, match="blocked"):
        writes.merge(client, shop.name, reads.pull_request(client, shop.name, pr.number), pr.head, "squash")
    assert pr.state == "OPEN"


@pytest.mark.parametrize("checks_readable", [True, False])
def test_a_queue_takes_the_pr_and_an_ejection_names_the_failed_check(client, shop, pr, checks_readable):
    shop.rules.merge_queue, shop.checks_readable = True, checks_readable
    writes.merge(client, shop.name, reads.pull_request(client, shop.name, pr.number), pr.head, "squash")
    assert (pr.state, pr.in_queue) == ("OPEN", True)
    pr.eject("e2e")
    assert reads.pull_request(client, shop.name, pr.number).ejection.failed_checks == ("e2e",)


def test_a_rerun_turns_the_failed_job_to_running(client, shop, pr):
    pr.check("lint")
    run_id = pr.check("test", "failure").run_id
    writes.rerun(client, shop.name, run_id, failed_only=True)
    checks = reads.pull_request(client, shop.name, pr.number).checks
    assert {check.name: check.status for check in checks} == {"lint": "passed", "test": "running"}
