import pytest

from foundry_gh.core.run import Answer, Outcome, Purpose, RemoteState, RunResult
from foundry_gh.core.verdict import Verdict
from tests.rules.builder import AWAKE, finding, live_run, review_run, run


def test_slots_go_first_to_what_someone_waits_for_and_only_builds_and_fixes_write():
    assert list(Purpose) == ["ask", "review", "judge", "fix", "design", "build"]
    assert [purpose for purpose in Purpose if purpose.writes] == ["fix", "build"]


@pytest.mark.parametrize(
    ("outcomes", "needs_cooldown", "blameless"),
    [
        (
            [
                "done",
                "changed nothing",
                "asked a question",
                "answered",
                "advised closing",
                "wrote a plan",
                "crashed",
                "timed out",
                "stalled",
                "context full",
                "checks failed",
                "over its cap",
            ],
            False,
            False,
        ),
        (["usage limit", "signed out", "provider outage"], True, True),
        (["stopped", "remote unreachable", "blocked"], False, True),
    ],
)
def test_an_outcome_says_whose_fault_it_was(outcomes, needs_cooldown, blameless):
    assert [o for o in Outcome if (o.needs_cooldown, o.blameless) == (needs_cooldown, blameless)] == outcomes


@pytest.mark.parametrize(
    ("result", "completed"),
    [
        (RunResult(Outcome.DONE), True),
        (RunResult(Outcome.NO_CHANGE), False),
        (RunResult(Outcome.NO_CHANGE, on_remote=True), True),
        (RunResult(Outcome.CRASHED, on_remote=True), False),
    ],
)
def test_changing_nothing_completes_a_run_only_if_the_branch_holds_work(result, completed):
    assert result.completed is completed


def test_a_live_run_has_no_results():
    live = live_run(findings=[finding()])
    assert (live.live, live.outcome, live.verdict, live.declined) == (True, None, None, [])
    assert (run().live, run().outcome, run().verdict) == (False, Outcome.DONE, None)


def test_an_error_is_no_verdict():
    assert review_run(1, "codex", "error").verdict is None
    assert review_run(1, "codex", "changes").verdict == Verdict("changes", "")


def test_only_findings_that_a_fix_was_given_can_be_declined():
    answers = [Answer("a", "Done."), Answer("b", "No.", declined=True), Answer("z", "No.", declined=True)]
    fix = run(1, "fix", findings=[finding(id=name) for name in "abc"], result={"answers": answers})
    assert fix.declined == [finding(id="b")]


@pytest.mark.parametrize(
    ("timed", "seconds", "host"),
    [(run(took=60), 60, ""), (live_run(took=70), 70, ""), (live_run(remote=RemoteState("mini", seconds=5)), 5, "mini")],
)
def test_a_run_is_timed_by_the_machine_that_it_is_on(timed, seconds, host):
    assert (timed.seconds(AWAKE), timed.host) == (seconds, host)
