import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import OpenPr, Publish, TellOfPush
from foundry_gh.core.events import ToldOfPush
from foundry_gh.core.narration import deed
from foundry_gh.core.run import Outcome, Purpose, RemoteState, RunRequest, Stage
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import State
from tests.rules.answers import BUILDING, READY, Answer, answer, request
from tests.rules.builder import (
    HEAD,
    NEW_HEAD,
    OLD_HEAD,
    approved,
    check,
    collided,
    finding,
    held,
    live_run,
    message,
    offers,
    published,
    pushed,
    queued_case,
    ready_case,
    recorded,
    refusal,
    rewritten,
    run,
)

BUILT = run(result={"commit": HEAD})
AT_WORK = Answer("running", "codex is at work.")
PUSHING = Answer("running", "Pushing the work of codex.", Publish(1))
OPENING = Answer("running", "Opening the PR.", OpenPr())
HELD = Answer("attention", "It changes a workflow.", approvable=True)


def test_a_new_task_is_built_by_its_own_agent():
    assert answer(queued_case()) == BUILDING
    assert request(queued_case()) == RunRequest(Purpose.BUILD, AgentModel("codex"), attempt=1)


@pytest.mark.parametrize(
    ("state", "remote", "reason"),
    [
        (State.RUNNING, None, "As it began."),
        (State.QUEUED, None, "codex is at work."),
        (State.RUNNING, RemoteState(host="attic"), "codex is at work on attic."),
    ],
)
def test_a_live_agent_is_left_to_work(state, remote, reason):
    case = queued_case(task={"state": state, "reason": "As it began."}, runs=[live_run(remote=remote)])
    assert answer(case) == Answer("running", reason)


@pytest.mark.parametrize(
    ("began_from", "events", "action"),
    [
        (OLD_HEAD, [], TellOfPush(HEAD)),
        (HEAD, [], None),
        ("", [], None),
        (OLD_HEAD, [pushed(HEAD)], None),
        (NEW_HEAD, [pushed(NEW_HEAD, over=[HEAD])], None),
    ],
)
def test_a_live_agent_is_told_only_of_someone_elses_push(began_from, events, action):
    case = ready_case(auto_merge=True, runs=[live_run(1, "fix", head=began_from)], events=events)
    assert answer(case) == AT_WORK._replace(action=action)


def test_a_live_agent_is_told_once_of_each_push():
    runs = [live_run(1, "fix", head=OLD_HEAD)]
    told = [recorded(ToldOfPush(HEAD))]
    assert answer(ready_case(runs=runs, events=told)) == AT_WORK
    assert answer(ready_case(runs=runs, events=told, pr={"head": NEW_HEAD})).action == TellOfPush(NEW_HEAD)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], PUSHING),
        ([published(1)], OPENING),
        ([held(1, HELD.reason)], HELD),
        ([held(1, HELD.reason), approved("push", OLD_HEAD)], HELD),
        ([held(1, HELD.reason), approved("findings")], HELD),
        ([held(1, HELD.reason), approved("push")], PUSHING),
        ([rewritten(1, "It was rewritten."), approved("push")], Answer("attention", "It was rewritten.")),
        (
            [collided(1)],
            BUILDING._replace(reason="codex is fitting its work to commits that were pushed meanwhile."),
        ),
    ],
)
def test_finished_work_is_pushed_unless_something_holds_it(events, expected):
    assert answer(queued_case(runs=[BUILT], events=events)) == expected


def test_a_push_that_was_refused_long_ago_is_tried_again():
    assert decide(queued_case(runs=[BUILT], task={"refusal": refusal(Publish(1), ago=300)})).action == Publish(1)


def test_held_work_is_approved_by_its_commit():
    assert offers(decide(queued_case(runs=[BUILT], events=[held(1, "Held.")])), approved("push", HEAD))


def test_each_collision_is_a_request_of_its_own():
    cases = (queued_case(runs=[run(id, result={"commit": HEAD})], events=[collided(id)]) for id in (1, 2))
    assert len({request(case).key for case in cases}) == 2


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, PUSHING),
        ({"events": [held(1, "Held.")]}, BUILDING),
        ({"events": [rewritten(1, "Rewritten.")]}, BUILDING),
        ({"task": {"refusal": refusal(Publish(1))}}, BUILDING),
    ],
)
def test_a_steer_goes_before_the_push_only_if_the_push_is_stuck(changes, expected):
    assert answer(queued_case(runs=[BUILT], messages=[message()], **changes)) == expected


@pytest.mark.parametrize("last", [run(2, outcome="crashed", result={"commit": HEAD}), run(2, outcome="stopped")])
def test_the_work_of_an_unfinished_run_is_never_pushed(last):
    assert answer(queued_case(runs=[BUILT, last])).action == BUILDING.action


@pytest.mark.parametrize(
    ("outcomes", "attempt", "agent", "level"),
    [
        (["crashed"], 2, "codex", 0),
        (["changed nothing"], 2, "codex", 0),
        (["usage limit"], 1, "codex", 0),
        (["crashed", "stopped"], 2, "codex", 0),
        (["stopped", "crashed"], 3, "codex", 0),
        (["crashed", "stalled"], 3, "claude:opus", 1),
    ],
)
def test_a_failure_spends_an_attempt_and_a_second_one_escalates(outcomes, attempt, agent, level):
    case = queued_case(runs=[run(n, outcome=outcome, attempt=n) for n, outcome in enumerate(outcomes, 1)])
    reason = f"{agent} is on attempt {attempt} of 5, after codex {deed(Outcome(outcomes[-1]))}."
    assert answer(case) == Answer("running", reason, f"start a build run with {agent}")
    assert request(case) == RunRequest(Purpose.BUILD, AgentModel.parse(agent), attempt=attempt, escalation_level=level)


def test_the_top_of_the_ladder_keeps_the_work():
    runs = [run(n, outcome="crashed", attempt=n, escalation_level=1) for n in (1, 2)]
    expected = RunRequest(Purpose.BUILD, AgentModel("claude", "opus"), attempt=3, escalation_level=1)
    assert request(queued_case(runs=runs)) == expected


def test_a_failed_run_is_given_the_same_work_again():
    work = {"key": "k", "findings": (finding(),), "failures": (check(),), "merge_base": True, "stage": Stage.TESTS}
    case = ready_case(runs=[run(1, "fix", "crashed", head=OLD_HEAD, **work)])
    assert request(case) == RunRequest(Purpose.FIX, AgentModel("codex"), head=HEAD, attempt=2, **work)


def test_the_attempts_end_at_max_retries_until_a_respawn():
    reason = (
        "All 5 attempts (MAX_RETRIES) are used up. codex crashed. "
        "See what went wrong with `foundry logs shop-1`. To try again: foundry respawn shop-1"
    )
    spent = [run(outcome="crashed", attempt=5)]
    assert request(queued_case(runs=[run(outcome="crashed", attempt=4)])).attempt == 5
    assert answer(queued_case(runs=spent)) == Answer("attention", reason)
    assert request(queued_case(runs=spent, task={"budget_from": 1, "max_retries": 1})).attempt == 1


@pytest.mark.parametrize(
    "asked",
    [
        {"task": {"tests_first": True}},
        {"settings": {"tests_first": True}},
        {"issue": {"labels": ["foundry", "tests-first"]}},
    ],
)
def test_tests_are_written_first_when_asked_and_not_pushed_alone(asked):
    assert answer(queued_case(**asked)) == BUILDING._replace(reason="codex is writing tests that fail.")
    assert request(queued_case(**asked)).stage is Stage.TESTS
    written = queued_case(runs=[run(stage=Stage.TESTS, result={"commit": HEAD})], **asked)
    assert (answer(written), request(written).stage) == (BUILDING, None)
    assert answer(ready_case(**asked)) == READY


def test_a_pr_that_github_does_not_show_yet_is_waited_for():
    assert answer(queued_case(task={"pr": 7})) == Answer("reviewing", "Waiting for GitHub to show PR #7.")


@pytest.mark.parametrize(
    ("outcome", "advice"),
    [
        ("changed nothing", "say more exactly what."),
        ("checks failed", "whether the code is wrong, or the check lacks a tool."),
        ("timed out", "raise AGENT_TIMEOUT."),
        ("context full", "Split the task into smaller ones."),
    ],
)
def test_the_advice_fits_how_the_last_attempt_failed(outcome, advice):
    reason = answer(queued_case(runs=[run(outcome=outcome, attempt=5)])).reason
    assert reason.endswith(f"{advice} To try again: foundry respawn shop-1")
