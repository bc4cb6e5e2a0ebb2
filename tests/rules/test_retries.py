import pytest
from msgspec.structs import replace

from foundry_gh.core import pauses
from foundry_gh.core.case import Case
from foundry_gh.core.decide import decide
from foundry_gh.core.decision import ClosePr, Merge
from foundry_gh.core.events import TaskClosed
from foundry_gh.core.pauses import Streak
from foundry_gh.core.retries import after_failure, likeness, status_is_due
from foundry_gh.core.task import Refusal, State
from tests.rules.builder import HEAD, TASK, blocking, queued_case, ready_case, recorded, refusal, run, verdict_review

HOUR = 3600


def failing(ago, **fields):
    failure = replace(refusal(Merge(HEAD), "No.", ago=ago), **fields)
    return decide(ready_case(auto_merge=True, task={"refusal": failure, "nudged_awake": -1e9}))


@pytest.mark.parametrize(
    ("tries", "passing", "pause"),
    [
        *[(tries, True, pause) for tries, pause in enumerate((0, 0, 60, 180, 540), 1)],
        *[(tries, False, pause) for tries, pause in {1: 300, 2: 600, 6: 9600, 7: 4 * HOUR, 23: 4 * HOUR}.items()],
    ],
)
def test_the_pause_grows_and_only_a_lasting_failure_needs_a_person(tries, passing, pause):
    early, due = (failing(ago, tries=tries, passing=passing) for ago in (pause - 1, pause))
    assert (early.action, early.reason, due.action) == (None, "No.", Merge(HEAD))
    assert (early.state == "attention") is (due.state == "attention") is (not passing)


def test_another_actions_failure_does_not_hold_back_a_fix():
    reviews = [verdict_review("claude", "changes", blocking()), verdict_review("codex"), verdict_review("gemini")]
    assert decide(ready_case(reviews=reviews, task={"refusal": refusal(Merge(HEAD))})).action.request.findings


def test_the_tries_end():
    decision = failing(1000 * HOUR, tries=24)
    assert (decision.action, decision.reason) == (None, "After 24 tries, no more follow. No.")


@pytest.mark.parametrize(
    ("earlier", "new", "expected"),
    [
        (None, ("Down.", True), ("Down.", 1, True)),
        (Refusal("other", "No.", 5, 3), ("Down.", True), ("Down.", 1, True)),
        (Refusal("push", "No.", 4, 24), ("No.", False), ("No.", 1, False)),
        (Refusal("push", "Down 1.", 5, 4, True), ("Down 2.", True), ("Down 2.", 5, True)),
        (Refusal("push", "Down.", 5, 5, True), ("Down.", True), ("Down.", 6, False)),
        (Refusal("push", "Down.", 5, 1, True), ("No.", False), ("No.", 2, False)),
        (Refusal("push", "No.", 5), ("Down.", True), ("No.", 2, False)),
        (Refusal("push", "No, a1:BEEF.", 5), ("No, 2b:77C0.", False), ("No, a1:BEEF.", 2, False)),
        (Refusal("push", "No.", 5), ("Unsigned.", False), ("Unsigned.", 2, False)),
    ],
)
def test_failures_add_up_until_a_nudge_and_keep_their_words(earlier, new, expected):
    failure = after_failure(earlier, Refusal("push", new[0], 9, passing=new[1]), "task", nudged_awake=5)
    assert (failure.text, failure.tries, failure.passing, failure.awake) == (*expected, 9)


@pytest.mark.parametrize(
    ("tries", "passing", "nudged", "pause"),
    [(1, True, 0, 0), (3, True, 0, 60), (6, False, 0, 9600), (999, False, 0, 4 * HOUR), (999, False, 11, 0)],
)
def test_a_status_comment_has_the_same_pauses_and_no_last_try(tries, passing, nudged, pause):
    task = replace(TASK, reported=False, nudged_awake=nudged, status_refusal=Refusal("status", "", 10, tries, passing))
    assert status_is_due(task, 10 + pause) and not (pause and status_is_due(task, 9 + pause))
    assert not status_is_due(replace(task, reported=True), 10 + pause)


def test_errors_are_alike_whatever_their_task():
    assert likeness("add-tax at 1f0a: no", "add-tax") == likeness("fix at 9bc: no", "fix") != likeness("no", "fix")


@pytest.mark.parametrize(
    ("failures", "pause"), [("xa xb", ""), ("xa xb xb", ""), ("xa xb yc", ""), ("xa yb xb xc yd", "x")]
)
def test_three_tasks_must_fail_alike_for_a_pause(failures, pause):
    streak = Streak()
    for error, task in failures.split():
        streak = pauses.after_failure(streak, error, task, error, 7)
    assert (streak.pause, streak.since) == (pause, 7)


@pytest.mark.parametrize(
    ("step", "probes", "wait"),
    [("build", 0, 900), ("build", 2, HOUR), ("build", 99, 24 * HOUR), ("publish", 0, 24 * HOUR)],
)
def test_a_pause_lets_a_probe_or_a_nudged_task_through(step, probes, wait):
    streak = Streak(pause="Paused.", probes=probes, since=10)
    assert pauses.holds_back(step, streak, 9 + wait, 10)
    assert not pauses.holds_back(step, streak, 10 + wait, 10)
    assert not pauses.holds_back(step, streak, 12, 11)
    assert not pauses.holds_back(step, Streak(since=10), 10, 0)


@pytest.mark.parametrize(
    ("outcome", "message", "stuck", "through"),
    [
        ("asked a question", "Which?", True, False),
        ("changed nothing", "No database.", True, False),
        ("changed nothing", "", False, False),
        ("crashed", "", False, False),
        ("wrote a plan", "First this.", False, True),
        ("answered", "Yes.", False, True),
        ("advised closing", "It is done.", False, True),
        ("done", "", False, True),
    ],
)
def test_which_builds_lead_to_a_pause_and_which_end_one(outcome, message, stuck, through):
    build = run(outcome=outcome, result={"message": message})
    assert (pauses.is_stuck(build), pauses.got_through(build)) == (stuck, through)


def test_a_paused_repo_starts_no_build():
    decision = decide(queued_case(capacity={"paused": "Paused."}))
    assert (decision.state, decision.action) == ("queued", None) and decision.reason.startswith("Paused. To try")


@pytest.mark.parametrize(("case", "state"), [(ready_case(auto_merge=True), "attention"), (queued_case(), "running")])
def test_only_readiness_is_withdrawn_when_github_cannot_be_read(case, state):
    fields = {name: getattr(case, name) for name in Case.__dataclass_fields__}
    decision = decide(Case(**fields | {"snapshot": replace(case.snapshot, unreadable="No token.")}))
    assert decision.state == state
    assert state != "attention" or (decision.quiet and not decision.action and not decision.may_merge)


@pytest.mark.parametrize(("passing", "told"), [(True, []), (False, ["No."])])
@pytest.mark.parametrize(("ago", "action"), [(1, None), (5 * HOUR, ClosePr())])
def test_a_closed_task_stays_closed_while_its_pr_cannot_be(passing, told, ago, action):
    failures = replace(refusal(ClosePr(), "No.", ago=ago), tries=4, passing=passing)
    task = {"state": State.CLOSED, "reason": "Closed.", "refusal": failures}
    decision = decide(ready_case(task=task, events=[recorded(TaskClosed(0))]))
    assert (decision.state, decision.reason, decision.action) == ("closed", "Closed.", action)
    assert [event.text for event in decision.new_events] == told
