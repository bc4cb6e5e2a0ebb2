import pytest
from msgspec.structs import replace

from foundry_gh.core.events import FailureSteered
from tests.rules.builder import (
    AWAKE,
    HEAD,
    NEW_HEAD,
    OLD_HEAD,
    approved,
    base_merged,
    check,
    finding,
    live_run,
    message,
    pr_case,
    published,
    pushed,
    queued_case,
    recorded,
    run,
)

BUILT = run(1, result={"commit": HEAD})


def test_a_rule_cannot_ask_for_a_pr_that_is_not_there():
    with pytest.raises(AssertionError):
        _ = queued_case().pr


@pytest.mark.parametrize(("own", "expected"), [(None, 5), (2, 2)])
def test_a_task_may_have_its_own_max_retries(own, expected):
    assert queued_case(task={"max_retries": own}).max_retries == expected


@pytest.mark.parametrize(
    ("given", "steered"),
    [(message(), True), (message(run=1), False), (message("note"), False), (message("nudge"), False)],
)
def test_only_a_steer_that_no_run_has_taken_counts(given, steered):
    assert queued_case(messages=[given]).steered is steered


@pytest.mark.parametrize(("nudged_ago", "waited", "nudged"), [(101, 100, False), (100, 100, False), (99, 99, True)])
def test_a_nudge_starts_the_wait_again(nudged_ago, waited, nudged):
    case = pr_case(waited=100, task={"nudged_awake": AWAKE - nudged_ago})
    assert (case.waited, case.nudged) == (waited, nudged)


def test_no_wait_has_begun_before_the_head_is_seen():
    case = pr_case(assessed=False, task={"nudged_awake": AWAKE - 5})
    assert (case.waited, case.nudged) == (0, False)


@pytest.mark.parametrize(
    ("events", "heads"),
    [
        ([], (HEAD,)),
        ([base_merged(NEW_HEAD, onto=OLD_HEAD)], (HEAD,)),
        ([base_merged()], (HEAD, OLD_HEAD)),
        ([base_merged(OLD_HEAD, onto=NEW_HEAD), base_merged()], (HEAD, OLD_HEAD, NEW_HEAD)),
    ],
)
def test_reviews_carry_over_only_through_foundrys_own_merges_of_the_base(events, heads):
    case = pr_case(events=events)
    assert (case.reviewed_heads, case.only_merged_the_base) == (heads, heads != (HEAD,))


@pytest.mark.parametrize(
    ("events", "waived"),
    [
        ([approved("findings")], True),
        ([approved("findings", OLD_HEAD)], False),
        ([approved("findings", OLD_HEAD), base_merged()], True),
        ([approved(what) for what in ("push", "reset", "untested", "base")], False),
    ],
)
def test_only_an_approval_of_this_works_findings_waives_them(events, waived):
    assert pr_case(events=events).waived is waived


@pytest.mark.parametrize(
    ("events", "old"),
    [
        ([], False),
        ([pushed(NEW_HEAD, over=[OLD_HEAD])], False),
        ([pushed(NEW_HEAD, over=[HEAD])], True),
        ([pushed(OLD_HEAD, over=[HEAD]), pushed(NEW_HEAD, over=[OLD_HEAD])], True),
        ([pushed(NEW_HEAD, over=[HEAD]), approved("reset")], False),
        ([pushed(NEW_HEAD, over=[HEAD]), approved("reset", OLD_HEAD)], True),
        ([pushed(OLD_HEAD, over=[HEAD]), pushed(NEW_HEAD), pushed(HEAD)], False),
    ],
)
def test_a_head_is_old_once_foundry_has_pushed_over_it(events, old):
    assert pr_case(events=events).head_is_old is old


@pytest.mark.parametrize(
    ("later", "events", "unpublished"),
    [
        ([], [], 1),
        ([], [published(1)], None),
        ([run(2, outcome="crashed"), live_run(3)], [], 1),
        ([run(2, outcome="crashed", result={"commit": NEW_HEAD})], [published(1)], 2),
        ([run(2, result={"commit": NEW_HEAD})], [published(2)], None),
        ([run(2, outcome="changed nothing")], [], None),
    ],
)
def test_the_newest_commit_holds_all_unpublished_work(later, events, unpublished):
    found = queued_case(runs=[BUILT, *later], events=events).unpublished
    assert (found and found.id) == unpublished


def test_a_failure_that_was_sent_to_one_fix_is_not_anothers():
    failure = check(status="failed")
    case = pr_case(events=[recorded(FailureSteered(1, 1, failure))])
    assert [case.with_steered_failures(run(id, "fix")).request.failures for id in (1, 2)] == [(failure,), ()]


def test_a_waiver_that_was_stored_as_a_key_alone_covers_its_commit():
    assert pr_case(events=[replace(approved("findings"), data={})]).waives([finding()])
