import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import OpenPr, Publish
from foundry_gh.core.run import Purpose, RunRequest, Stage
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import ReadOnlyTask, State
from tests.rules.answers import BUILDING, READY, Answer, Noted, answer, request
from tests.rules.builder import HEAD, approval_of, blocking, live_run, minor, queued_case, ready_case, review_run, run

DESIGNING = Answer("running", "gemini is writing the design.")
START_DESIGN = Answer("queued", "gemini is writing the design.", "start a design run with gemini")
START_DRAFT = Answer("queued", "codex is drafting a plan.", "start a design run with codex")
START_GOAL = Answer("queued", "claude is reviewing the whole.", "start a review run with claude")
DRAFT, GOAL = {"read_only": ReadOnlyTask.DRAFT}, {"read_only": ReadOnlyTask.GOAL, "plan": "themes"}


def design(id, outcome, **fields):
    return run(id, "design", outcome, agent="gemini", stage=Stage.DESIGN, **fields)


def test_a_task_waits_for_what_it_depends_on():
    assert answer(queued_case(waits={"open": ["#2", "#3"]})) == Answer("queued", "Waiting for #2 and #3 to be merged.")


def test_a_task_that_has_begun_goes_on_to_its_pr():
    waits = {"open": ["#2"]}
    assert decide(queued_case(waits=waits, runs=[run()])).action == OpenPr()


@pytest.mark.parametrize(
    ("plan", "mend"), [("", "change the issue and label it again"), ("themes", "change the plan and enqueue it again")]
)
def test_a_cycle_of_dependencies_is_named_with_the_way_to_break_it(plan, mend):
    case = queued_case(task={"plan": plan}, waits={"cycle": ["#1", "#2", "#1"], "open": ["#2"]})
    assert answer(case) == Answer("attention", f"Its dependencies form a cycle: #1 → #2 → #1. To break it, {mend}.")


def test_going_on_without_a_dropped_dependency_takes_an_approval_of_that_very_one():
    case = queued_case(waits={"dropped": ["#2"]})
    reason = (
        "It depends on #2, which ended unmerged. Revive that, change the issue and label it again, "
        "or go on without it: foundry approve shop-1"
    )
    events = [approval_of(decide(case))]
    assert answer(case) == Answer("attention", reason, approvable=True)
    assert answer(queued_case(waits={"dropped": ["#2"]}, events=events)) == BUILDING
    assert answer(queued_case(waits={"dropped": ["#2", "#3"]}, events=events)).approvable


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], START_DESIGN),
        ([live_run(1, "ask")], START_DESIGN),
        ([design(1, "crashed"), design(2, None)], DESIGNING),
        ([design(1, "stopped"), design(2, "stopped")], START_DESIGN),
        ([design(1, "done")], BUILDING),
        ([design(1, "crashed"), design(2, "stopped")], START_DESIGN),
        (
            [design(1, "crashed"), design(2, "stopped"), design(3, "stalled")],
            Answer(
                "attention",
                "No design was written. gemini stopped responding. "
                "See what went wrong with `foundry logs shop-1`. To try again: foundry respawn shop-1",
            ),
        ),
    ],
)
def test_a_design_comes_before_the_build(runs, expected):
    assert answer(queued_case(task={"design_first": True, "max_retries": 2}, runs=runs)) == expected


def test_a_pr_needs_no_design():
    assert answer(ready_case(task={"design_first": True})) == READY


def test_dependencies_come_before_the_design_and_the_design_before_the_tests():
    task = {"design_first": True, "tests_first": True}
    assert decide(queued_case(task=task, waits={"open": ["#2"]})).action is None
    assert answer(queued_case(task=task)) == START_DESIGN


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({"design_first": True}, RunRequest(Purpose.DESIGN, AgentModel("gemini"), stage=Stage.DESIGN)),
        (DRAFT, RunRequest(Purpose.DESIGN, AgentModel("codex"), stage=Stage.PLAN)),
        (GOAL, RunRequest(Purpose.REVIEW, AgentModel("claude"), reviewer="claude")),
    ],
)
def test_a_run_that_only_reads_is_told_what_it_is_for(task, expected):
    assert request(queued_case(task=task)) == expected


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([], START_DRAFT),
        (["crashed", None], Answer("running", "codex is drafting a plan.")),
        (["done"], Answer("closed", "The plan is drafted.")),
        (["blocked"], Answer("closed", "codex met a problem that only a person can fix.")),
        (["crashed", "stopped"], START_DRAFT),
        (["crashed", "stalled"], Answer("closed", "codex stopped responding.")),
    ],
)
def test_drafting_a_plan_gets_two_tries(outcomes, expected):
    runs = [run(id, "design", outcome) for id, outcome in enumerate(outcomes, 1)]
    assert answer(queued_case(task=DRAFT, runs=[*runs, run(9, "ask")])) == expected


def test_a_plans_goal_is_reviewed():
    assert answer(queued_case(task=GOAL)) == START_GOAL


@pytest.mark.parametrize(
    ("review", "report"),
    [
        (review_run(1, "claude", summary="All\nthere."), "Green: the plan themes meets its goal. All there."),
        (review_run(1, "claude", summary="x" * 401), f"Green: the plan themes meets its goal. {'x' * 399}…"),
        (
            review_run(1, "claude", "changes", blocking("No toggle."), minor(), summary="Half."),
            "Red: the plan themes is not shown to meet its goal. Half. No toggle.",
        ),
        (
            review_run(1, "claude", "changes", blocking("y" * 201), summary="x" * 401),
            f"Red: the plan themes is not shown to meet its goal. {'x' * 399}… {'y' * 199}…",
        ),
        (review_run(1, "claude", "error"), "Red: the plan themes is not shown to meet its goal."),
        (
            run(1, "review", "blocked"),
            "Red: the plan themes could not be reviewed. codex met a problem that only a person can fix.",
        ),
    ],
)
def test_the_review_of_a_goal_is_reported_and_starts_nothing(review, report):
    case = queued_case(task=GOAL, runs=[review])
    assert answer(case) == Answer("closed", report, new_events=(Noted(report),))
    assert decide(case).waits_for_person == report.startswith("Red")


@pytest.mark.parametrize("waits", [True, False])
def test_a_red_review_goes_on_waiting_for_a_person_after_it_has_ended(waits):
    assert decide(queued_case(task={"state": State.CLOSED, "waits_for_person": waits})).waits_for_person == waits


def test_each_review_of_a_goal_is_a_notice_of_its_own():
    first, second = (decide(queued_case(task=GOAL, runs=[review_run(id, "claude")])).new_events for id in (1, 2))
    assert first != second


def test_finished_work_is_pushed_whatever_it_has_since_come_to_depend_on():
    assert decide(queued_case(waits={"open": ["#2"]}, runs=[run(result={"commit": HEAD})])).action == Publish(1)
