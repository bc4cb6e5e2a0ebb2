import pytest

from foundry_gh.core.history import History, completed, failed, total_usd
from foundry_gh.core.run import LockedTests, RemoteState, Stage
from tests.rules.builder import AWAKE, HEAD, live_run, queued_case, run


def history(*runs, budget_from=0):
    return History(runs, budget_from)


def ids(runs):
    return [each.id for each in runs]


@pytest.mark.parametrize(
    ("given", "is_completed", "is_failed"),
    [
        (run(), True, False),
        (run(outcome="changed nothing", result={"on_remote": True}), True, False),
        (run(outcome="changed nothing"), False, True),
        (run(outcome="crashed"), False, True),
        (run(outcome="usage limit"), False, False),
        (live_run(), False, False),
    ],
)
def test_a_run_has_failed_only_if_it_ended_badly_by_its_own_fault(given, is_completed, is_failed):
    assert (completed(given), failed(given)) == (is_completed, is_failed)


@pytest.mark.parametrize(("costs", "total"), [([], None), ([None], None), ([0], 0), ([1, None, 2.5], 3.5)])
def test_an_unknown_cost_is_not_zero(costs, total):
    assert total_usd([run(usd=usd) for usd in costs]) == total


def test_a_respawn_takes_earlier_runs_out_of_the_budgets_only():
    runs = [run(1), run(2, "fix"), run(3, "fix"), run(4, "fix", "crashed"), live_run(5, "review")]
    found = history(*runs, budget_from=2)
    assert (ids(found.writers), ids(found.fixes), ids(found.live)) == ([1, 2, 3, 4], [2, 3], [5])
    assert (ids(found.budgeted), ids(found.budgeted_writers), ids(found.budgeted_fixes)) == ([3, 4, 5], [3, 4], [3])
    assert found.last_writer.id == 4


def test_the_newest_design_and_locked_tests_count():
    old, new = (LockedTests(HEAD, (), command) for command in ("old", "new"))
    designs = [
        run(id, "design", outcome, stage=Stage.DESIGN) for id, outcome in enumerate(["done", "done", "crashed"], 1)
    ]
    found = history(*designs, run(4, result={"tests": old}), run(5, result={"tests": new}), run(6), live_run(7))
    assert (found.design.id, found.locked_tests) == (2, new)
    assert (history(run()).design, history(run()).locked_tests, history().last_writer) == (None, None, None)


@pytest.mark.parametrize(("budget_from", "expected"), [(0, (3, 1, "claude")), (3, (0, 0, "None"))])
def test_the_last_writer_sets_the_attempt_the_level_and_the_agent(budget_from, expected):
    last = run(3, agent="claude", attempt=3, escalation_level=1)
    found = history(run(1), run(2), last, run(4, "review"), budget_from=budget_from)
    assert (found.attempt, found.escalation_level, str(found.agent_model)) == expected


@pytest.mark.parametrize(
    ("runs", "cycles"),
    [
        ([run(1)], 0),
        ([run(1, "fix")], 1),
        ([run(1), run(2, "fix"), live_run(3, "fix")], 2),
        ([run(1), run(2, "fix", "crashed"), run(3, "fix")], 1),
    ],
)
def test_a_fix_that_is_given_again_is_the_same_cycle(runs, cycles):
    assert history(*runs).fix_cycles == cycles


def test_each_attempt_counts_its_own_fixes():
    assert history(run(1, "fix"), run(2, "fix", attempt=2), run(3, "fix", attempt=2)).fixes_this_attempt == 2


@pytest.mark.parametrize(
    ("runs", "failures"),
    [
        ([("crashed", 0), ("stopped", 0), ("crashed", 0)], 2),
        ([("crashed", 0), ("crashed", 0), ("done", 0), ("crashed", 0)], 1),
        ([("crashed", 0), ("crashed", 0), ("crashed", 1)], 1),
    ],
)
def test_failures_count_from_the_last_success_or_escalation(runs, failures):
    made = [run(id, outcome=outcome, escalation_level=level) for id, (outcome, level) in enumerate(runs, 1)]
    assert history(*made).failures_at_this_level == failures


def test_hours_include_live_runs_and_go_by_a_workers_own_clock():
    runs = [run(1), run(2, took=3600), live_run(3, took=1800), live_run(4, remote=RemoteState(seconds=900))]
    assert history(*runs, budget_from=1).hours(AWAKE) == 1.75


@pytest.mark.parametrize(
    ("spent", "most_usd", "budget"),
    [
        ({"took": 6 * 3600 - 1, "usd": 1000}, None, None),
        ({"took": 6 * 3600}, None, "MAX_TASK_HOURS (6)"),
        ({"usd": 0.49}, 0.5, None),
        ({"usd": None}, 0.5, None),
        ({"usd": 0.5}, 0.5, "MAX_TASK_USD ($0.50)"),
    ],
)
def test_a_budget_is_spent_once_it_is_reached(spent, most_usd, budget):
    settings = queued_case(settings={"max_task_usd": most_usd}).settings
    assert history(run(1, usd=9), run(2, **spent), budget_from=1).spent_budget(settings, AWAKE) == budget
