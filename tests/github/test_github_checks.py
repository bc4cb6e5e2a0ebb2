import pytest

from foundry_gh.github import actions, reads
from foundry_gh.github.checks import settled_runs
from tests.standin.actions import TIMED_OUT


def checks(client, pr):
    (read,) = reads.pull_requests(client, [f"node:{pr.id}"]).values()
    return read.checks


@pytest.mark.parametrize("checks_readable", [True, False])
@pytest.mark.parametrize(
    ("jobs", "counted"),
    [
        ([("test", "failure", {}), ("test", "success", {"twin": 1})], ["failed", "passed"]),
        ([("test", "failure", {}), ("test", "success", {"file": "other.yml"})], ["failed", "passed"]),
        ([("test", "failure", {}), ("test", "success", {"event": "push"})], ["failed", "passed"]),
        ([("test", "failure", {}), ("test", "success", {})], ["passed"]),
        ([("test (${{ matrix.os }})", "cancelled", {}), ("test (mac)", "success", {"new_run": True})], ["passed"]),
        ([("test", "cancelled", {"event": "push"}), ("test", "success", {})], ["passed"]),
        ([("test", "cancelled", {"event": "push"}), ("test", "skipped", {})], ["cancelled", "skipped"]),
    ],
)
def test_every_job_of_each_workflows_newest_run_counts(client, shop, pr, checks_readable, jobs, counted):
    shop.checks_readable = checks_readable
    for name, result, options in jobs:
        pr.check(name, result, **options)
    assert sorted(check.status for check in checks(client, pr)) == counted


def test_a_rerun_replaces_an_unexpanded_matrix_and_actions_is_asked_once(github, client, shop, pr):
    shop.rerun(pr.check("test (${{ matrix.os }})", "cancelled").run_id, failed_only=True)
    pr.check("test")
    first = checks(client, pr)
    assert [(check.name, check.status) for check in first] == [("test", "passed")]
    client.settled_runs = settled_runs(first)
    github.requests.clear()
    assert (checks(client, pr), len(github.requests)) == (first, 1)


def test_a_report_outlives_the_run_that_it_was_filed_under(client, pr):
    pr.check("Report", "failure", title="1 failed")
    pr.check("test", new_run=True)
    assert [(check.status, check.file) for check in checks(client, pr)] == [("failed", ""), ("passed", "ci.yml")]


@pytest.mark.parametrize(("checks_readable", "where"), [(True, "annotation"), (False, "log")])
def test_a_timeout_is_told_from_a_cancellation(client, shop, pr, checks_readable, where):
    shop.checks_readable = checks_readable
    jobs = [pr.check("slow", "cancelled", **{where: TIMED_OUT}), pr.check("test", "cancelled")]
    assert [actions.timeout_message(client, shop.name, job.id) for job in jobs] == [TIMED_OUT, ""]


def test_prs_share_one_read_of_their_base_and_one_that_has_moved_away_gets_its_own(github, client, shop, pr):
    shop.check(shop.tip("trunk"), "test", "failure")
    shop.check(shop.commit({"a.py": ""}, branch="next"), "test", "success")
    pulls = [shop.open_pull(pr.branch, "Another", base=base) for base in ("next", "trunk", "trunk")]
    client.bases = {f"node:{pull.id}": (shop.name, "trunk") for pull in pulls}
    github.requests.clear()
    read = reads.pull_requests(client, client.bases).values()
    assert [each.base_checks[0].status for each in read] == ["passed", "failed", "failed"]
    queries = [request for request in github.requests if request.name == "query PullRequests"]
    assert [len(query.body["variables"]["bases"]) for query in queries] == [1, 1]


RED, GREEN = ("Report", "failure", {"title": "1 failed"}), ("Report", "success", {"title": "All passed"})
JOB, OTHER_JOB = ("test", "success", {}), ("e2e", "success", {"workflow": "E2E"})
LATER = None


@pytest.mark.parametrize(
    ("steps", "counted"),
    [
        ([JOB, RED, OTHER_JOB, GREEN], ["failed", "passed"]),
        ([JOB, RED, JOB, GREEN], ["passed"]),
        ([JOB, RED, ("test", "success", {"new_run": True}), GREEN], ["passed"]),
        ([JOB, RED, ("test", "success", {"event": "push"}), GREEN], ["failed", "passed"]),
        ([JOB, RED, JOB], ["failed"]),
        ([JOB, RED, JOB, JOB, GREEN], ["passed"]),
        ([JOB, OTHER_JOB, RED, GREEN, OTHER_JOB, GREEN], ["failed", "passed", "passed"]),
        ([JOB, RED, LATER, OTHER_JOB, OTHER_JOB, GREEN], ["failed", "passed"]),
        ([JOB, RED, JOB, LATER, OTHER_JOB, GREEN], ["failed", "passed"]),
        ([("Report", "failure", {"app": 1}), ("Report", "success", {"app": 2})], ["failed", "passed"]),
        ([("Report", "failure", {"app": 1}), ("Report", "success", {"app": 1})], ["passed"]),
    ],
)
def test_only_a_rerun_replaces_a_failed_report(client, pr, steps, counted):
    made = []
    for step in steps:
        if step is LATER:
            for check in made:
                check.created_at, check.updated_at = check.created_at - 600, check.updated_at - 600
        else:
            made.append(pr.check(step[0], step[1], **step[2]))
    assert [check.status for check in checks(client, pr) if check.name == "Report"] == counted


@pytest.mark.parametrize("checks_readable", [True, False])
def test_a_job_tells_its_events_and_whether_it_waits_for_an_environment(client, shop, pr, checks_readable):
    shop.checks_readable = checks_readable
    pr.check("test", "cancelled", event="push")
    pr.check("deploy", "waiting")
    pr.check("lint", "in_progress", workflow="Lint", event="push")
    assert [(check.status, check.waiting, check.events) for check in checks(client, pr)] == [
        ("running", True, ("pull_request", "push")),
        ("running", False, ("push",)),
    ]
