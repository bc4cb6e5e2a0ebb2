import pytest

from foundry_gh.core.snapshot import Snapshot
from tests.rules.builder import check, pr_case, status


@pytest.mark.parametrize(
    ("shown", "between"),
    [
        (check(status="running", id=0), True),
        (check(status="running"), False),
        (check(status="passed", id=0), False),
        (status(state="running"), False),
    ],
)
def test_a_workflow_that_runs_with_no_job_is_between_jobs(shown, between):
    assert pr_case(checks=[check(), shown]).snapshot.between_jobs is between


def test_an_empty_snapshot_has_no_jobs_and_no_fingerprints():
    assert (Snapshot().between_jobs, Snapshot().fingerprints) == (False, ("", "", ""))


def test_the_fingerprints_are_the_issues_the_prs_and_the_blockers():
    assert Snapshot(issue_fingerprint="i", pr_fingerprint="p", blockers_fingerprint="b").fingerprints == ("i", "p", "b")
