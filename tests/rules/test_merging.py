import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import AssessRisk, Merge, MergeBase, ResolveThreads
from foundry_gh.core.rules import merging
from foundry_gh.core.run import Answer as Reply
from foundry_gh.core.snapshot import Ejection
from foundry_gh.core.task import State
from tests.rules.answers import READY, Answer, Noted, answer, gates, ready
from tests.rules.builder import (
    ACTIONS,
    AWAKE,
    HEAD,
    NEW_BASE_HEAD,
    NEW_HEAD,
    OLD_HEAD,
    REVIEWS_IN_CI,
    STRANGER,
    URL,
    aimed,
    approved,
    base_merged,
    blocking,
    check,
    comment,
    disabled,
    finding,
    minor,
    noted,
    offers,
    posted,
    pr_case,
    published,
    queued,
    ready_case,
    reassessed,
    review,
    run,
    status,
    task_gates,
    thread,
    verdict_review,
    verdicts,
)

MERGING = ready(action=Merge(HEAD), quiet=True)
LEFT = "Auto-merge leaves it to you."
MOVED = {"base_head": NEW_BASE_HEAD}
BEHIND = {"merge_state": "BEHIND"}
UNKNOWN = "GitHub has not yet worked out whether the PR can merge."
IN_QUEUE = "aaaaaaa is in the merge queue."
DROPPED = {"ejection": Ejection("E1", "It timed\nout")}
WAS_READY = {"state": State.READY, "reason": "As before.", "in_line": True, "gates": task_gates("CRKGS")}
REQUEST = finding("Keep the old one.", "maria (maintainer)", by_person=True)


def auto(**changes):
    return ready_case(auto_merge=True, **changes)


def waiting_for_github(reason):
    return Answer("reviewing", reason, new_events=(Noted(reason, notice=False),), in_line=True)


def test_a_ready_pr_waits_for_a_person_unless_auto_merge_is_on():
    assert answer(ready_case()) == READY
    assert answer(auto()) == MERGING


@pytest.mark.parametrize("risk", ["medium", "high"])
def test_auto_merge_takes_only_low_risk(risk):
    assert answer(auto(risk=risk)) == READY._replace(reason=f"{READY.reason.replace('low', risk)} {LEFT}")


@pytest.mark.parametrize(
    ("doubt", "remark"),
    [
        ({"events": [approved("findings")]}, "A person accepted what was left."),
        ({"events": [base_merged(), approved("findings", OLD_HEAD)]}, "A person accepted what was left."),
        (
            {"events": [approved("findings")], "reviews": verdicts(claude=blocking("Slow."))},
            'A person accepted what was left. Left as it is: claude: "Slow.".',
        ),
        ({"events": [aimed("release"), approved("base")]}, "It was judged against another base than main."),
        ({"checks": [check(status="skipped")]}, "Every check was skipped, so nothing was tested on GitHub."),
        (
            {"checks": [], "events": [disabled(), approved("untested", items=["ci.yml"])]},
            "CI never ran, and a person let it go on untested.",
        ),
        ({"checks": [], "repo": {"workflows": REVIEWS_IN_CI}}, "The repo has no CI, so nothing was tested on GitHub."),
    ],
)
def test_auto_merge_leaves_a_waived_or_untested_pr_to_a_person(doubt, remark):
    assert answer(auto(waited=120, **doubt)) == ready(f"{LEFT} {remark}")


@pytest.mark.parametrize(
    ("result", "met"),
    [({}, False), ({"commit": HEAD, "answers": [Reply("f1", "No.", declined=True)]}, False), ({"commit": HEAD}, True)],
)
def test_auto_merge_leaves_a_pr_with_an_unmet_request_to_a_person(result, met):
    case = auto(runs=[run(1, "fix", findings=[REQUEST], result=result)], events=[posted(1), published(1)])
    unmet = ready(f'{LEFT} The agent changed nothing for maria (maintainer): "Keep the old one.".')
    assert answer(case) == (MERGING if met else unmet)


def test_minor_points_are_mentioned_and_stop_no_merge():
    reviews = [*verdicts(claude=None), verdict_review("claude", "approve", *map(minor, "ABCD"))]
    remark = 'Left as it is: claude: "A", claude: "B" and 2 more.'
    assert answer(auto(reviews=reviews)) == ready(remark, action=Merge(HEAD), quiet=True)


def test_auto_merge_assesses_the_risk_again_once_the_base_has_moved():
    again = Answer(
        "reviewing", "Reading aaaaaaa again, since main has moved.", AssessRisk(HEAD, NEW_BASE_HEAD), in_line=True
    )
    assert answer(auto(pr=MOVED)) == again
    assert answer(auto(pr=MOVED, events=[reassessed(base=NEW_HEAD)])) == again
    assert answer(auto(pr=MOVED, events=[reassessed()])) == MERGING
    assert answer(ready_case(pr=MOVED)) == READY


def test_the_newer_assessment_counts():
    case = auto(pr=MOVED, events=[reassessed(risk="high", why="auth")])
    assert answer(case) == READY._replace(reason=f"Every gate passed on aaaaaaa; risk is high: auth. {LEFT}")


def test_a_pr_with_a_shut_gate_is_never_called_ready():
    with pytest.raises(AssertionError, match="no rule took up the gates"):
        merging.be_ready(pr_case())


@pytest.mark.parametrize(
    "events",
    [[aimed("release")], [aimed("release", OLD_HEAD), base_merged()], [aimed("release"), approved("base", OLD_HEAD)]],
)
def test_verdicts_do_not_carry_over_to_another_base(events):
    reason = (
        "aaaaaaa was judged against release, and the PR now targets main. "
        "Push a commit to have it judged again, or: foundry approve shop-1"
    )
    assert answer(auto(events=events)) == Answer("attention", reason, approvable=True)
    assert offers(decide(auto(events=events)), approved("base"))


def test_a_pr_in_the_merge_queue_is_ready_and_is_not_merged_again():
    case = auto(pr={"in_queue": True, "conflicting": None})
    assert answer(case) == Answer("ready", IN_QUEUE, new_events=(Noted(IN_QUEUE, notice=False),) * 2)
    assert gates(case) == "CRKGS"
    assert queued().key in [event.key for event in noted(decide(case))]


@pytest.mark.parametrize(("ago", "since", "overdue"), [(7200, {}, False), (7201, {}, True), (7201, DROPPED, False)])
def test_each_stay_in_the_merge_queue_gets_ci_timeout(ago, since, overdue):
    pr = {"in_queue": True}
    found = answer(auto(pr=pr | since, events=noted(decide(auto(pr=pr)), ago=ago)))
    late = Answer("attention", f"aaaaaaa is still in the merge queue after CI_TIMEOUT: {URL}")
    assert found == (late if overdue else answer(auto(pr=pr)))


@pytest.mark.parametrize("events", [[], [queued(OLD_HEAD), queued()]])
@pytest.mark.parametrize(
    ("ejection", "cause"), [(DROPPED["ejection"], "It timed out"), (Ejection("E1", "", ("a", "b")), "a and b failed")]
)
def test_a_pr_that_the_queue_dropped_needs_a_person(ejection, cause, events):
    text = f"The merge queue dropped the PR: {cause}."
    reason = f"{text} Steer the agent, or retry: foundry nudge shop-1"
    expected = Answer("attention", reason, new_events=(Noted(text, notice=False),))
    assert answer(auto(pr={"ejection": ejection}, events=events)) == expected


@pytest.mark.parametrize(
    ("changes", "state"),
    [
        ({}, "attention"),
        ({"task": {"nudged_awake": AWAKE - 10}}, "attention"),
        ({"task": {"nudged_awake": AWAKE - 9}}, "ready"),
        ({"task": {"nudged_awake": AWAKE - 9}, "pr": {"ejection": Ejection("E2", "Again")}}, "attention"),
        ({"pr": DROPPED | {"head": NEW_HEAD}, "reviews": verdicts(NEW_HEAD)}, "ready"),
    ],
)
def test_a_drop_from_the_queue_holds_until_a_nudge_or_a_push(changes, state):
    events = noted(decide(ready_case(pr=DROPPED)), ago=10)
    assert decide(ready_case(events=events, **{"pr": DROPPED} | changes)).state == state


def test_a_push_that_took_the_pr_out_of_the_queue_is_no_failure():
    assert answer(ready_case(pr=DROPPED, events=[queued(OLD_HEAD)])) == READY


@pytest.mark.parametrize("pr", [{"conflicting": None}, {"merge_state": "UNKNOWN"}])
def test_nothing_merges_until_github_knows_that_it_can(pr):
    assert answer(auto(pr=pr)) == waiting_for_github(UNKNOWN)


@pytest.mark.parametrize(
    ("task", "kept"),
    [
        ({}, "CRKGS"),
        ({"gates": task_gates("CRKG.")}, "CRKG."),
        ({"gates": task_gates("CRK.S")}, None),
        ({"in_line": False}, None),
        ({"head": OLD_HEAD}, None),
    ],
)
def test_a_pr_in_line_shows_no_change_while_github_thinks_again(task, kept):
    case, waiting = auto(pr={"conflicting": None}, task=WAS_READY | task), waiting_for_github(UNKNOWN)
    assert answer(case) == (waiting._replace(state="ready", reason="As before.") if kept else waiting)
    assert gates(case) == (kept or "CRKG.")


@pytest.mark.parametrize(
    ("ago", "since", "state"),
    [(7200, {}, "ready"), (7201, {}, "attention"), (7201, MOVED, "ready"), (7201, {"head": NEW_HEAD}, "reviewing")],
)
def test_github_gets_ci_timeout_for_each_head_and_base(ago, since, state):
    pr = {"conflicting": None}
    events = noted(decide(ready_case(pr=pr)), ago=ago)
    found = decide(ready_case(pr=pr | since, reviews=verdicts(since.get("head", HEAD)), task=WAS_READY, events=events))
    assert (found.state, found.in_line) == (state, state != "attention")


OURS = thread(comment(author=ACTIONS), id="T1", review_id="R1")
THEIRS = thread(comment(author=STRANGER), comment(author=ACTIONS), id="T2")
RESOLVED = thread(comment(author=ACTIONS), id="T3", review_id="R1", resolved=True)


@pytest.mark.parametrize(
    ("threads", "required", "expected"),
    [
        ([OURS, THEIRS], False, MERGING),
        ([RESOLVED], True, MERGING),
        (
            [OURS, THEIRS, RESOLVED],
            True,
            Answer("reviewing", "Resolving the reviewers' last threads.", ResolveThreads(("T1",))),
        ),
        (
            [THEIRS, RESOLVED, thread(id="T4")],
            True,
            Answer("attention", f"The repo requires resolved threads. Still open: stranger's on app.py. {URL}"),
        ),
    ],
)
def test_foundry_resolves_only_its_own_threads_and_only_where_it_must(threads, required, expected):
    reviews = [*verdicts(), verdict_review("claude", commit=OLD_HEAD, id="R1")]
    assert answer(auto(reviews=reviews, pr={"threads": threads}, rules={"resolve_threads": required})) == expected


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"reviews": [*verdicts(), review()]}, "Waiting for maria to lift their request for changes."),
        ({"pr": {"draft": True, "conflicting": None}}, "The PR is a draft. Mark it ready for review."),
        (
            {"pr": BEHIND | {"review_required": True}},
            f"All that is missing is a person's approval, which the repo requires: {URL}",
        ),
    ],
)
def test_a_pr_that_waits_for_a_person_tells_them_and_holds_no_place_in_line(changes, reason):
    assert answer(auto(**changes)) == Answer("reviewing", reason, new_events=(Noted(reason),))


def test_a_person_is_told_again_for_another_head_or_another_cause():
    cases = [
        auto(pr={"draft": True}),
        auto(pr={"draft": True, "head": NEW_HEAD}, reviews=verdicts(NEW_HEAD)),
        auto(pr={"review_required": True}),
    ]
    assert len({noted(decide(case))[0].key for case in cases}) == 3


@pytest.mark.parametrize(
    ("first", "reason", "action"),
    [
        (None, "Merging main in, as the repo requires.", MergeBase(HEAD)),
        (8, "Merging main in, as the repo requires.", MergeBase(HEAD)),
        (6, "Behind main; its turn comes after PR #6.", None),
    ],
)
def test_only_the_oldest_pr_in_line_is_brought_up_to_date(first, reason, action):
    assert answer(auto(pr=BEHIND, capacity={"next_in_line": first})) == Answer(
        "reviewing", reason, action, in_line=True
    )


NOT_PASSED = f"The required check foundry/gate has not passed: {URL}/checks"


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([status("foundry/gate")], MERGING),
        ([status("foundry/gate", "skipped")], MERGING),
        ([], waiting_for_github(NOT_PASSED)),
        ([status("foundry/gate", "running")], waiting_for_github(NOT_PASSED)),
        ([status("foundry/gate", "failed"), status("foundry/codex", "running")], waiting_for_github(NOT_PASSED)),
        ([status("foundry/gate", "failed")], Answer("attention", NOT_PASSED)),
    ],
)
def test_nothing_merges_past_a_required_check(checks, expected):
    assert answer(auto(checks=[check(), *checks], rules={"required_checks": ["foundry/gate"]})) == expected


@pytest.mark.parametrize(
    ("signed", "rule"), [(True, "its commits must be signed"), (False, "of a rule that Foundry cannot read")]
)
def test_nothing_merges_past_a_block(signed, rule):
    case = auto(pr={"merge_state": "BLOCKED"}, rules={"signed_commits": signed})
    assert answer(case) == waiting_for_github(f"GitHub blocks the merge because {rule}: {URL}")


def test_a_conflict_that_git_does_not_find_is_waited_out():
    reason = f"GitHub reports a conflict with main, and git finds none. If that lasts, push a commit: {URL}"
    assert answer(auto(pr={"conflicting": True}, git_agrees=False)) == waiting_for_github(reason)


@pytest.mark.parametrize(
    ("rules", "asked", "for_a_person"),
    [
        ({"approvals": ["an owner's approval"]}, "an owner's approval", True),
        ({"others": ["a deployment"], "signed_commits": True}, "a deployment and signed commits", False),
    ],
)
def test_the_rules_that_may_block_a_merge_are_named(rules, asked, for_a_person):
    decision = decide(auto(pr={"merge_state": "BLOCKED"}, rules=rules))
    assert decision.reason == f"GitHub blocks the merge. The rules of main ask for {asked}: {URL}"
    assert (decision.waits_for_person, decision.action) == (for_a_person, None)


def test_a_missing_approval_is_named_where_the_rules_say_whose():
    case = auto(pr={"review_required": True}, rules={"approvals": ["an owner's approval"]})
    assert decide(case).reason == f"All that is missing is an owner's approval, which the repo requires: {URL}"


def test_a_repo_must_allow_some_way_to_merge():
    case = auto(repo={"merge_methods": ["squash"]}, rules={"merge_methods": ["rebase"]})
    assert answer(case) == Answer("attention", "No merge method is allowed by both the repo and the rules of main.")


@pytest.mark.parametrize("merge_state", ["BLOCKED", "BEHIND"])
def test_a_merge_queue_sees_to_the_method_and_the_update_itself(merge_state):
    assert answer(auto(pr={"has_queue": True, "merge_state": merge_state}, repo={"merge_methods": []})) == MERGING


def test_a_squash_is_preferred_to_a_merge_and_a_merge_to_a_rebase():
    case = ready_case(repo={"merge_methods": ["rebase", "merge", "squash"]})
    assert merging.merge_methods(case) == ["squash", "merge", "rebase"]
