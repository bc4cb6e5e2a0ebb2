"""What a decision tells a person to type, and whose move it says that it is."""

import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Merge, suggest
from foundry_gh.core.digest import digest
from foundry_gh.core.events import Approved
from foundry_gh.core.rules import merging
from foundry_gh.core.snapshot import Actor
from foundry_gh.core.task import State
from tests.rules.builder import (
    BASE_HEAD,
    HEAD,
    aimed,
    check,
    live_run,
    pr_case,
    queued_case,
    ready_case,
    review,
    verdicts,
)


@pytest.mark.parametrize(
    ("case", "state", "command", "waits_for_person"),
    [
        (queued_case(waits={"open": ["#2"]}), "queued", "check", False),
        (queued_case(runs=[live_run()]), "running", "logs -f", False),
        (pr_case(), "reviewing", "check", False),
        (ready_case(), "ready", "merge", False),
        (
            ready_case(checks=[check(status="needs approval")], rules={"required_checks": ["test"]}),
            "attention",
            "nudge",
            False,
        ),
        (ready_case(events=[aimed("release")]), "attention", "approve", False),
        (ready_case(task={"state": State.MERGED}, pr={"state": "MERGED"}, issue=None), "merged", "cleanup", False),
        (queued_case(task={"state": State.CLOSED}), "closed", "respawn", False),
        (ready_case(pr={"draft": True}), "reviewing", "check", True),
        (ready_case(pr={"labels": ["hold"]}), "reviewing", "check", True),
        (ready_case(pr={"review_required": True}), "reviewing", "check", True),
        (ready_case(pr={"merge_state": "BLOCKED"}), "reviewing", "check", False),
    ],
)
def test_each_decision_names_the_next_command(case, state, command, waits_for_person):
    decision = decide(case)
    assert (decision.state, decision.command) == (state, f"foundry {command} shop-1")
    assert decision.waits_for_person is waits_for_person


def test_a_suggestion_carries_its_command_and_the_commit_to_approve():
    decision = suggest(State.ATTENTION, "Look, or:", "foundry approve shop-1", Approved("base", HEAD))
    assert (decision.command, decision.approvable_commit) == ("foundry approve shop-1", HEAD)
    assert suggest(State.ATTENTION, "Retry:", "foundry nudge shop-1").approvable_commit == ""


def test_an_action_is_named_by_its_tag():
    assert str(Merge(HEAD)) == "merge"


BY_TWO = [*verdicts(), review(), review(author=Actor("omar", can_write=True))]


@pytest.mark.parametrize(
    ("rule", "given", "what"),
    [
        (merging.wait_for_people, {"reviews": BY_TWO}, "changes:maria,omar"),
        (merging.wait_for_people, {"pr": {"draft": True}}, "draft"),
        (merging.wait_for_people, {"pr": {"labels": ["wip"]}}, "hold:" + digest(['the label "wip" on the PR'])),
        (merging.wait_for_people, {"pr": {"review_required": True}}, "approval"),
        (merging.outwait_a_false_conflict, {"pr": {"conflicting": True}}, f"false conflict:{BASE_HEAD}"),
        (merging.wait_until_github_knows, {"pr": {"conflicting": None}}, f"mergeability:{BASE_HEAD}"),
        (merging.name_what_github_blocks_on, {"rules": {"required_checks": ["a", "b"]}}, "required:a,b"),
        (merging.name_what_github_blocks_on, {"pr": {"merge_state": "BLOCKED"}}, "blocked"),
        (
            merging.name_what_github_blocks_on,
            {"pr": {"merge_state": "BLOCKED"}, "rules": {"others": ["a deployment"]}},
            "blocked",
        ),
    ],
)
def test_each_wait_is_stored_under_its_own_name_so_that_it_is_told_and_timed_apart(rule, given, what):
    [event] = rule(ready_case(**given)).new_events
    assert (event.payload.head, event.payload.what) == (HEAD, what)
