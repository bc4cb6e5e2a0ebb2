from unittest.mock import ANY

import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import (
    AskForScreenshots,
    AssessRisk,
    Describe,
    MergeBase,
    PostAnswers,
    PostReview,
    Rerun,
    ShowAcceptance,
    Stop,
)
from foundry_gh.core.events import Described, RerunRequested, ScreenshotsAsked
from foundry_gh.core.plan import Acceptance
from foundry_gh.core.rules import reviewing
from foundry_gh.core.run import Screenshots
from foundry_gh.core.settings import AgentModel, ReviewMode
from tests.rules.answers import READY, Answer, Noted, answer, gates, ready
from tests.rules.builder import (
    HEAD,
    NEW_BASE_HEAD,
    NEW_HEAD,
    OLD_HEAD,
    STRANGER,
    URL,
    approved,
    base_merged,
    base_was_red,
    blocking,
    check,
    comment,
    disabled,
    finding,
    live_run,
    noted,
    offers,
    posted,
    pr_case,
    published,
    pushed,
    ready_case,
    recorded,
    review_run,
    run,
    seen,
    verdict_review,
    verdicts,
)

FAILED, RUNNING = check(status="failed"), check(status="running")
LOCAL = {"review_mode": ReviewMode.LOCAL}
RED_BASE = "test failed on main too. Work goes on when main recovers."
RED_BASE_NOTES = (Noted(RED_BASE, notice=False), Noted(f"acme/shop: {RED_BASE}", shared=True))
IMAGE = "![The toggle](toggle.png)"


@pytest.mark.parametrize("in_line", [True, False])
def test_github_gets_two_minutes_to_show_a_push(in_line):
    events = [pushed(OLD_HEAD), pushed(HEAD), pushed(NEW_HEAD, over=[HEAD], ago=119)]
    case = ready_case(auto_merge=True, task={"in_line": in_line}, events=events)
    assert answer(case) == Answer("reviewing", "Waiting for GitHub to show ccccccc.", in_line=in_line)
    assert gates(case) == "....."


def test_a_branch_that_was_set_back_goes_on_only_with_an_approval():
    push = pushed(NEW_HEAD, over=[HEAD], ago=120)
    reason = (
        "The branch was set back to aaaaaaa, without Foundry's ccccccc. Push again, steer, "
        "or go on from there: foundry approve shop-1"
    )
    assert answer(ready_case(events=[push])) == Answer("attention", reason, approvable=True)
    assert offers(decide(ready_case(events=[push])), approved("reset"))
    assert answer(ready_case(events=[push, approved("reset")])) == READY


@pytest.mark.parametrize("in_line", [True, False])
def test_a_new_head_is_assessed_and_its_base_noted(in_line):
    case = ready_case(assessed=False, events=[seen(OLD_HEAD)], task={"in_line": in_line})
    aim = Noted("At aaaaaaa, the PR targets main.", notice=False)
    assert answer(case) == Answer(
        "reviewing", "Judging the risk of aaaaaaa.", AssessRisk(HEAD), (aim,), in_line=in_line
    )
    decision = decide(case)
    assert decision.action.head == HEAD
    assert answer(ready_case(assessed=False, events=[seen()]), reviewing.assess_a_new_head) is None
    assert answer(ready_case(events=noted(decision))) == READY
    assert "was judged against main," in decide(ready_case(events=noted(decision), pr={"base": "release"})).reason


@pytest.mark.parametrize(
    ("live", "events", "expected"),
    [
        (
            live_run(1, "review", head=OLD_HEAD),
            [],
            Answer("reviewing", "Stopping reviews of an older commit.", Stop((1,))),
        ),
        (live_run(1, "review", head=OLD_HEAD), [base_merged()], READY),
        (live_run(1, "review", head=HEAD), [], READY),
        (live_run(1, "ask"), [], READY),
    ],
)
def test_only_a_review_that_can_no_longer_count_is_stopped(live, events, expected):
    assert answer(ready_case(runs=[live], events=events)) == expected


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (review_run(2, "codex"), Answer("reviewing", "Posting the review of codex.", PostReview((2,)))),
        (
            run(2, "fix", result={"pr_title": "fix: tax"}),
            Answer("reviewing", "Editing the PR's title and description.", Describe(2)),
        ),
        (run(2, "fix", findings=[finding()]), Answer("reviewing", "Posting the agent's answers.", PostAnswers(2))),
        (
            run(2, "fix", result={"screenshots": Screenshots(HEAD, ("a.png",))}),
            Answer("reviewing", "Posting the agent's answers.", PostAnswers(2)),
        ),
        (review_run(2, "codex", "error"), READY),
        (review_run(2, "codex", outcome="crashed"), READY),
        (run(2, "fix"), READY),
        (run(2, "build", findings=[finding()]), READY),
    ],
)
def test_verdicts_and_answers_are_posted_once(said, expected):
    runs = [review_run(1, "claude"), said]
    assert answer(ready_case(runs=runs, events=[posted(1)])) == expected
    assert answer(ready_case(runs=runs, events=[posted(1), posted(2)])) == READY


def accepting(*events, path="theme.css", **changes):
    task = {"acceptance": Acceptance(exists=(path,))}
    return ready_case(task=task, runs=[run(result={"commit": HEAD})], events=[published(1), *events], **changes)


def test_the_acceptance_checks_are_shown_once_for_each_text_and_head():
    showing = Answer("reviewing", "Showing the acceptance checks on the PR.", ShowAcceptance(ANY))
    shown = recorded(decide(accepting()).action.shown)
    assert answer(accepting()) == showing
    assert answer(accepting(shown)) == READY
    assert answer(accepting(shown, path="other.css")) == showing
    assert answer(accepting(shown, pr={"head": NEW_HEAD})) == showing


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_acceptance_checks_that_the_pr_already_shows_are_left_alone(newline):
    lines = ["<!-- foundry:acceptance -->", "### Acceptance", "", "- ✅ `theme.css` exists (on aaaaaaa)"]
    assert answer(accepting(pr={"body": newline.join([*lines, "<!-- foundry:acceptance-end -->"])})) == READY


@pytest.mark.parametrize(
    ("pr", "asks"),
    [
        ({}, True),
        ({"body": IMAGE}, False),
        ({"body": "https://github.com/user-attachments/assets/1"}, False),
        ({"body": f"<!-- {IMAGE} -->"}, True),
        ({"comments": [comment(IMAGE)]}, False),
        ({"comments": [comment(IMAGE, STRANGER)]}, True),
    ],
)
def test_a_change_to_the_interface_wants_a_screenshot_that_a_maintainer_shows(pr, asks):
    expected = Answer("reviewing", "Asking for a screenshot.", AskForScreenshots()) if asks else READY
    assert answer(ready_case(pr=pr, events=[seen(interface=True)])) == expected


def test_a_screenshot_is_asked_for_once_and_then_only_remarked_on():
    asked = recorded(ScreenshotsAsked())
    case = ready_case(events=[seen(interface=True), asked])
    assert answer(case) == ready("It changes the interface and shows no screenshot.")


@pytest.mark.parametrize("in_line", [True, False])
def test_a_failed_job_is_run_again_at_once(in_line):
    case = pr_case(checks=[FAILED], task={"in_line": in_line})
    assert answer(case) == Answer(
        "reviewing", "Waiting for a re-run of test.", Rerun(RerunRequested(HEAD, 1, 0, (11,))), in_line=in_line
    )


def test_a_reviewer_that_gave_an_error_is_asked_again():
    job = check("codex reviews", "failed", id=12, run_id=2, workflow="Foundry codex review")
    case = ready_case(checks=[check(), job], reviews=[*verdicts(codex=None), verdict_review("codex", "error")])
    assert answer(case) == Answer(
        "reviewing", "Asking codex to review again.", Rerun(RerunRequested(HEAD, 2, 0, (12,), 1), False)
    )


@pytest.mark.parametrize(
    ("changes", "awaited"),
    [
        ({"reviews": verdicts(claude=blocking(), codex=None)}, "codex to review aaaaaaa"),
        ({"reviews": verdicts(gemini=blocking()), "checks": [RUNNING]}, "CI to finish test"),
        (
            {"reviews": verdicts(gemini=None), "pr": {"comments": [comment("/foundry Rename it.")]}},
            "gemini to review aaaaaaa",
        ),
        (
            {"reviews": verdicts(OLD_HEAD), "checks": [RUNNING]},
            "claude, codex and gemini to review aaaaaaa, and for CI to finish test",
        ),
    ],
)
def test_nothing_is_fixed_until_the_whole_round_has_reported(changes, awaited):
    assert answer(ready_case(**changes)) == Answer("reviewing", f"Waiting for {awaited}.")


def test_a_pr_keeps_its_place_in_line_while_ci_tests_the_merged_base():
    case = ready_case(reviews=verdicts(OLD_HEAD), checks=[RUNNING], events=[base_merged()])
    assert answer(case) == Answer("reviewing", "Waiting for CI to finish test.", in_line=True)


def test_local_reviews_start_one_by_one():
    case = ready_case(settings=LOCAL, runs=[live_run(1, "review", reviewer="claude", head=HEAD)])
    reason = "Waiting for claude, codex and gemini to review aaaaaaa."
    assert answer(case) == Answer("reviewing", reason, "start a review run with codex")


def test_a_reviewer_that_must_pause_holds_up_no_other():
    runs = [run(1, "review", "crashed", ago=0, reviewer="claude", head=HEAD)]
    assert decide(ready_case(settings=LOCAL, runs=runs)).action.request.agent_model == AgentModel("codex")


def test_a_review_that_cannot_start_says_why():
    case = ready_case(
        settings=LOCAL | {"max_concurrent": 1},
        capacity={"live": [live_run(task="other")]},
        policy={"reviewers": ["codex"]},
    )
    assert answer(case) == Answer("reviewing", "Waiting for a free slot for the codex review (MAX_CONCURRENT).")


def test_a_red_base_is_noted_while_the_reviews_are_awaited():
    assert answer(pr_case(checks=[FAILED], pr={"base_checks": [FAILED]})).new_events == RED_BASE_NOTES


def test_missing_reviewers_are_named_before_the_others_findings_are_fixed():
    reviews = verdicts(claude=None, codex=None, gemini=blocking())
    case = ready_case(settings={"review_mode": ReviewMode.CI}, reviews=reviews, waited=1801)
    silent = f"never reported on aaaaaaa: see {URL}/checks."
    assert answer(case) == Answer("attention", f"claude {silent} codex {silent} To retry: foundry nudge shop-1")


def test_the_advisory_reviewer_may_stay_away():
    case = ready_case(reviews=verdicts(gemini=None), waited=601)
    reason = "aaaaaaa is ready; risk is low: only docs. gemini, which only advises, gave no verdict in time."
    assert answer(case) == ready()._replace(reason=reason)


@pytest.mark.parametrize(
    ("events", "state", "new_events"),
    [
        ([], "reviewing", RED_BASE_NOTES),
        ([base_was_red("test", ago=7200)], "reviewing", ()),
        ([base_was_red("test", ago=7201)], "attention", ()),
    ],
)
def test_a_red_base_is_waited_for_and_starts_no_fix(events, state, new_events):
    red = {"checks": [FAILED], "pr": {"base_checks": [FAILED]}, "rules": {"required_checks": ["test"]}}
    case = ready_case(**red, reviews=verdicts(claude=blocking()), events=events)
    assert answer(case) == Answer(state, RED_BASE, new_events=new_events, quiet=True)


def test_a_base_that_has_recovered_is_merged_in():
    pr = {"base_checks": [check()], "base_head": NEW_BASE_HEAD}
    case = ready_case(checks=[FAILED], pr=pr, events=[base_was_red("test")])
    assert answer(case) == Answer("reviewing", "main has recovered. Merging it in.", MergeBase(HEAD))


def test_ci_that_never_began_can_be_done_without():
    case = ready_case(checks=[], waited=901, events=[disabled()])
    reason = "CI never began on aaaaaaa. To go on untested: foundry approve shop-1"
    assert answer(case) == Answer("attention", reason, approvable=True)
    assert offers(decide(case), approved("untested", items=["ci.yml"]))


def test_a_required_check_that_is_stuck_cannot_be_approved():
    case = ready_case(checks=[check(status="needs approval")], rules={"required_checks": ["test"]})
    assert answer(case) == Answer("attention", f"CI needs a maintainer's approval to run test: {URL}/checks")


@pytest.mark.parametrize("image", ['<IMG src="a.png">', "<video>", "https://github.com/user-attachments/assets/a1"])
def test_a_screenshot_need_not_be_in_markdown(image):
    assert answer(ready_case(pr={"body": image}, events=[seen(interface=True)])) == READY


def test_a_description_is_edited_once():
    fix = run(2, "fix", result={"pr_title": "fix: tax"})
    assert reviewing.post_what_runs_said(ready_case(runs=[fix], events=[recorded(Described(2))])) is None


@pytest.mark.parametrize(
    ("claude", "settings", "posts"),
    [
        ([], LOCAL, False),
        ([live_run(4, "review", agent="claude", reviewer="claude", head=HEAD)], LOCAL, False),
        ([review_run(4, "claude")], LOCAL, True),
        ([], {}, True),
    ],
)
def test_reviews_are_held_back_only_for_one_that_is_to_come_from_this_machine(claude, settings, posts):
    case = pr_case(checks=[check()], runs=[review_run(2, "codex"), review_run(3, "gemini"), *claude], settings=settings)
    assert bool(reviewing.post_what_runs_said(case)) is posts
