import inspect

import pytest

from foundry_gh.core.decide import RULES, decide
from foundry_gh.core.decision import Merge, Stop
from foundry_gh.core.rules import (
    asking,
    drafts,
    ending,
    fixing,
    listening,
    merging,
    preparing,
    racing,
    reviewing,
    writing,
)
from foundry_gh.core.run import RemoteState
from foundry_gh.core.snapshot import PrState
from foundry_gh.core.task import ReadOnlyTask, State
from tests.rules.answers import READY, Answer, answer, gates
from tests.rules.builder import (
    AWAKE,
    HEAD,
    NEW_HEAD,
    OLD_HEAD,
    aimed,
    blocking,
    live_run,
    message,
    pushed,
    queued_case,
    ready_case,
    refusal,
    review_run,
    run,
    seen,
    thread,
    verdicts,
)

NO_WORKER = RemoteState(waiting="No worker is free.")


def test_every_rule_is_in_the_list_once():
    written = [
        function
        for module in (asking, drafts, ending, fixing, listening, merging, preparing, racing, reviewing, writing)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__
        and not name.startswith("_")
        and list(inspect.signature(function).parameters) == ["case"]
        and "Decision" in str(inspect.signature(function).return_annotation)
    ]
    assert sorted(rule.__name__ for rule in RULES) == sorted(rule.__name__ for rule in written)


@pytest.mark.parametrize(
    ("both", "begins"),
    [
        ({"task": {"state": State.CLOSED, "reason": "Over."}, "pr": {"state": PrState.MERGED}}, "Over."),
        ({"pr": {"state": PrState.MERGED}, "issue": {"open": False}}, "PR #7 was merged"),
        ({"issue": {"open": False}, "task": {"halted": "Halted."}}, "The issue was closed"),
        ({"task": {"halted": "Halted.", "killed": "Killed."}}, "Halted."),
        ({"task": {"killed": "Killed."}, "runs": [live_run(took=9000)]}, "Killed."),
        ({"policy_error": "Bad.", "runs": [live_run()]}, "Bad."),
        ({"policy_error": "Bad.", "task": {"read_only": ReadOnlyTask.DRAFT}}, "Bad."),
        ({"assessed": False, "events": [pushed(NEW_HEAD, over=[HEAD])]}, "Waiting for GitHub to show"),
        ({"events": [seen(interface=True)], "pr": {"conflicting": True}}, "Asking for a screenshot"),
        ({"pr": {"in_queue": True, "threads": [thread()]}, "rules": {"resolve_threads": True}}, "aaaaaaa is in"),
        ({"pr": {"draft": True, "threads": [thread()]}, "rules": {"resolve_threads": True}}, "The repo requires"),
        ({"runs": [live_run()], "messages": [message()]}, "codex is at work"),
        ({"runs": [run(result={"commit": HEAD})], "messages": [message()]}, "Pushing"),
        ({"runs": [run(outcome="crashed")], "messages": [message()]}, "codex is on attempt"),
        ({"assessed": False, "runs": [live_run(1, "review", head=OLD_HEAD)]}, "Judging"),
        ({"runs": [review_run(1, "codex"), live_run(2, "review", head=OLD_HEAD)]}, "Stopping"),
        ({"runs": [review_run(1, "codex")], "pr": {"conflicting": True}}, "Posting"),
        ({"reviews": verdicts(claude=blocking()), "pr": {"in_queue": True}}, "codex is fixing"),
        ({"pr": {"in_queue": True, "draft": True}}, "aaaaaaa is in the merge queue"),
        ({"pr": {"conflicting": None, "merge_state": "BEHIND"}}, "GitHub has not yet"),
        ({"pr": {"merge_state": "BEHIND"}, "rules": {"required_checks": ["foundry/gate"]}}, "Merging main in"),
        ({"pr": {"merge_state": "BLOCKED"}, "events": [aimed("release")]}, "GitHub blocks"),
    ],
)
def test_where_two_rules_apply_the_earlier_one_decides(both, begins):
    assert decide(ready_case(**both)).reason.startswith(begins)


def test_a_steer_waits_until_github_shows_the_pr():
    assert decide(queued_case(task={"pr": 7}, messages=[message()])).action is None


def test_every_decision_shows_the_gates():
    assert [gates(queued_case()), gates(ready_case(reviews=verdicts(codex=blocking())))] == [".....", "CR.GS"]


@pytest.mark.parametrize(
    ("ago", "nudged_ago", "action"), [(299, 299, None), (300, 300, Merge(HEAD)), (10, 9, Merge(HEAD))]
)
def test_a_refused_action_is_tried_again_after_five_minutes_or_a_nudge(ago, nudged_ago, action):
    task = {"refusal": refusal(Merge(HEAD), "GitHub said no.", ago=ago), "nudged_awake": AWAKE - nudged_ago}
    assert answer(ready_case(auto_merge=True, task=task))[:3] == ("attention", "GitHub said no.", action)


def test_a_refusal_holds_back_only_the_action_that_was_refused():
    task = {"refusal": refusal(Merge(OLD_HEAD))}
    assert decide(ready_case(auto_merge=True, task=task)).action == Merge(HEAD)
    assert answer(ready_case(task=task)) == READY


def test_a_run_that_waits_for_a_worker_says_so():
    runs = [live_run(1, "review", remote=RemoteState(host="attic")), live_run(2, remote=NO_WORKER)]
    assert answer(queued_case(runs=runs)) == Answer("running", "No worker is free.")


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (ready_case(runs=[live_run(1, "ask", remote=NO_WORKER)]), READY),
        (queued_case(runs=[live_run(remote=NO_WORKER)], policy_error="Bad."), Answer("attention", "Bad.")),
        (
            ready_case(runs=[live_run(1, "review", head=OLD_HEAD, remote=NO_WORKER)]),
            Answer("reviewing", "Stopping reviews of an older commit.", Stop((1,))),
        ),
    ],
)
def test_waiting_for_a_worker_hides_nothing_that_matters_more(case, expected):
    assert answer(case) == expected


def test_a_refused_auto_merge_is_told_and_gives_up_its_place_in_line():
    decision = decide(ready_case(auto_merge=True, task={"refusal": refusal(Merge(HEAD))}))
    assert (decision.state, decision.quiet, decision.in_line) == ("attention", False, False)
