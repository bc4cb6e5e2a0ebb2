"""Branch prefixes, a task's base, and Foundry's own drafts."""

import pytest

from foundry_gh.core import branches
from foundry_gh.core.decide import decide
from foundry_gh.core.decision import MarkReady
from foundry_gh.core.events import MarkedReady, OpenedAsDraft, Pushed
from foundry_gh.core.task import Origin, State
from tests.rules.builder import check, later, queued_case, ready_case, recorded


@pytest.mark.parametrize(("text", "prefix"), [("bot", "bot/"), ("bot/", "bot/"), ("ai-", "ai-"), ("a/b_", "a/b_")])
def test_a_prefix_ends_in_a_separator(text, prefix):
    assert branches.as_prefix(text) == prefix


@pytest.mark.parametrize(
    "text", ["/a", "-a", "a b", "a//", "a..", "a.lock", "a/.b", "a*", "a@{", "a\x07", "refs/heads"]
)
def test_a_prefix_that_git_would_refuse_is_refused(text):
    with pytest.raises(ValueError, match="such as bot/"):
        branches.as_prefix(text)


@pytest.mark.parametrize(
    ("spec", "label", "base"),
    [
        ("Base: release/2.1", "", "release/2.1"),
        ("Do it.\r\n- **Base branch:** `Dev`.\r\n", "", "Dev"),
        ("base: one\nBASE: two", "", "two"),
        ("Base: one", "two", "two"),
        ("Base: the old class", "", ""),
        ("Database: postgres", "", ""),
        ("Base: https://example.com", "", ""),
        ("```yaml\nbase: one\n```", "", ""),
        ("```\n```\nbase: one", "", "one"),
        ("    base: one", "", ""),
    ],
)
def test_a_base_is_named_by_a_label_or_a_line_of_its_own(spec, label, base):
    assert branches.named_base(spec, queued_case(issue={"base_label": label}).snapshot.issue) == base


def test_a_base_label_keeps_its_case():
    assert branches.base_in_labels(["database:x", "base: not a branch", "Base: Dev"]) == "Dev"


@pytest.mark.parametrize(
    ("given", "issues", "policys", "base"),
    [("a", "b", "c", "a"), ("", "b", "c", "b"), ("", "", "c", "c"), ("", "", "", "main")],
)
def test_the_nearest_word_on_the_base_holds(given, issues, policys, base):
    case = queued_case(task={"given_base": given, "issue_base": issues}, policy={"base": policys})
    assert branches.base_of(case.task, case.policy, case.repo) == base


@pytest.mark.parametrize(
    ("changes", "new"),
    [
        ({}, True),
        ({"task": {"pr": 7}}, False),
        ({"task": {"origin": Origin.PR}}, False),
        ({"events": [recorded(Pushed("c", ()))]}, False),
    ],
)
def test_only_foundrys_own_unpushed_branch_may_be_renamed(changes, new):
    assert queued_case(**changes).branch_is_new is new


OPENED, MARKED = recorded(OpenedAsDraft(7)), recorded(MarkedReady(7))


@pytest.mark.parametrize(
    ("changes", "marks"),
    [
        ({"events": [OPENED]}, True),
        ({"events": []}, False),
        ({"events": [recorded(OpenedAsDraft(6))]}, False),
        ({"events": [OPENED, MARKED]}, False),
        ({"events": [OPENED], "checks": [check(status="running")]}, False),
    ],
)
def test_foundry_marks_its_own_draft_ready_once_it_has_passed(changes, marks):
    assert (decide(ready_case(pr={"draft": True}, **changes)).action == MarkReady()) is marks


@pytest.mark.parametrize(("seconds", "state"), [(59, State.REVIEWING), (60, State.READY)])
def test_ci_that_passes_over_drafts_gets_a_minute_to_start(seconds, state):
    assert decide(later(ready_case(events=[OPENED, MARKED]), seconds)).state is state
