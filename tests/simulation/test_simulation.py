import pytest

from foundry_gh.core.errors import Refused
from foundry_gh.core.run import Outcome
from foundry_gh.operations import control
from tests.simulation import lasting, steps
from tests.simulation.git import DOCS
from tests.simulation.history import History
from tests.simulation.machine import simulate
from tests.simulation.wiring import wired


def test_random_histories_keep_every_promise_and_get_somewhere():
    counts = simulate(200, first_seed=0)
    for what in ("a crash", "a fix", "a dependency", "ready amid faults", "merged amid faults", "attention at the end"):
        assert counts[what] >= 3, counts
    for what in ("a reply", "a word that was not passed on", "a command in a comment", "a race", "a judgement"):
        assert counts[what] >= 3, counts
    for what in ("a lasting fault", "a paused repo", "a task closed amid a fault"):
        assert counts[what] >= 3, counts


@pytest.fixture
def h():
    """A history whose first build is under way. It must end well too."""
    with wired() as wiring:
        history = History(wiring)
        steps.open_issue(history, 0)
        history.look()
        yield history
        history.settle()


def lose_the_reply_to_opening_the_pr(h):
    h.luck.due["lost reply"] = 1
    h.go_on()
    (pull,) = h.open_pulls()
    assert not h.registry.tasks()[0].pr
    return pull


def test_a_pr_that_is_closed_before_foundry_hears_that_it_opened_is_not_replaced_unasked(h):
    pull = lose_the_reply_to_opening_the_pr(h)
    steps.person_ends_the_pr(h, 1)
    h.go_on()
    assert f"PR #{pull.number} was closed" in h.registry.tasks()[0].reason
    steps.respawn(h, 0)
    h.go_on()
    assert len(h.open_pulls()) == 1


def test_approving_just_after_the_pr_opened_and_github_went_away_is_refused_in_words(h):
    lose_the_reply_to_opening_the_pr(h)
    h.luck.due["5xx"] = 4
    h.look()
    (task,) = h.registry.tasks()
    assert task.pr and h.problems
    with pytest.raises(Refused, match="waiting for no approval"):
        control.approve(h.engine, task, None, None, "maria")


def test_a_pr_that_is_merged_before_foundry_hears_that_it_opened_counts_as_merged(h):
    h.github.merge(lose_the_reply_to_opening_the_pr(h))
    h.go_on()
    assert h.registry.tasks()[0].state == "merged"


def test_a_strangers_edit_that_github_showed_late_is_not_taken_in_by_a_respawn(h):
    steps.open_issue(h, 0)
    h.github.lag()
    steps.stranger_edits(h, 2)
    h.look()
    h.github.frozen = {}
    steps.stranger_labels(h, 2)
    for _ in range(2):
        steps.respawn(h, 2)
        assert "STRANGER" not in h.registry.task("shop-issue-2").spec


def test_a_commit_that_was_dropped_from_the_base_does_not_come_back_by_a_low_risk_merge():
    with wired() as wiring:
        h = History(wiring, usual_path=DOCS, auto_merge_low_risk=True)
        steps.break_or_mend_the_base(h, 1)
        steps.open_issue(h, 0)
        h.look()
        h.go_on()
        steps.break_or_mend_the_base(h, 1)
        h.go_on()
        (task,) = h.registry.tasks()
        assert task.state == "ready" and "risk is medium" in task.reason


def test_work_that_is_built_and_has_no_pr_counts_towards_the_open_prs():
    with wired() as wiring:
        h = History(wiring, max_open_prs=2)
        lasting.every_task_fails(h, 0)
        assert h.registry.last_id("runs") == 2


def test_a_paused_repo_is_probed_by_one_build_and_goes_on_when_that_works():
    with wired() as wiring:
        h = History(wiring, max_concurrent=3, retry_backoff=0)
        for _ in range(3):
            steps.open_issue(h, 0)
        h.look()
        for runner in h.runners():
            h.end(runner, Outcome.CRASHED)
        h.look()
        assert not h.runners() and all("is paused" in task.reason for task in h.registry.tasks())
        h.luck.tick(900)
        h.look()
        assert len(h.runners()) == 1
        h.settle()
        told = [event.kind for event in h.registry.events(None, after=0, most=1000) if event.notice]
        assert told == ["repo paused", "repo resumed", *told[2:]] and told.count("merged") == 3
