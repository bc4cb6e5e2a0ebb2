import pytest

from tests.rules.builder import (
    HEAD,
    NEW_HEAD,
    approved,
    blocking,
    check,
    finding,
    pushed,
    queued_case,
    ready_case,
    run,
    status,
    verdicts,
)

WAIVER = [approved("findings")]


def test_no_gate_is_open_without_a_pr():
    assert str(queued_case().gates) == "....."


@pytest.mark.parametrize(
    ("changes", "gates"),
    [
        ({}, "CRKGS"),
        ({"events": [pushed(NEW_HEAD, over=[HEAD])]}, "....."),
        ({"checks": [check(status="running")]}, ".RKGS"),
        ({"checks": [status(state="failed")], "events": WAIVER}, ".RKGS"),
        ({"reviews": verdicts(claude=blocking())}, "C.KGS"),
        ({"reviews": verdicts(claude=blocking()), "events": WAIVER}, "CRKGS"),
        ({"reviews": verdicts(codex=None)}, "CR.GS"),
        ({"reviews": verdicts(codex=None), "events": WAIVER}, "CR.GS"),
        ({"reviews": verdicts(codex=None), "policy": {"reviewers": ["claude"]}}, "CRKGS"),
        ({"reviews": verdicts(gemini=None)}, "CRK.S"),
        ({"reviews": verdicts(gemini=None), "waited": 601}, "CRKGS"),
        ({"reviews": verdicts(gemini=blocking())}, "CRK.S"),
        (
            {"reviews": verdicts(gemini=blocking()), "runs": [run(1, "fix", findings=[finding(source="gemini")])]},
            "CRKGS",
        ),
        ({"pr": {"conflicting": True}}, "CRKG."),
        ({"pr": {"conflicting": None}}, "CRKG."),
        ({"pr": {"merge_state": "BEHIND"}}, "CRKG."),
        ({"pr": {"merge_state": "BEHIND", "has_queue": True}}, "CRKGS"),
    ],
)
def test_each_gate_opens_on_its_own_evidence(changes, gates):
    assert str(ready_case(**changes).gates) == gates


def test_the_reviewers_are_those_that_the_repo_wants_in_their_usual_order():
    case = ready_case(policy={"reviewers": ["gemini", "claude"]})
    assert [reviewer.name for reviewer in case.reviewers] == ["claude", "gemini"]
