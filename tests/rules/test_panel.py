import pytest
from msgspec.structs import replace

from foundry_gh.core.decide import decide
from foundry_gh.core.gates import ALL_GATES, Gate
from foundry_gh.core.posts import wording
from foundry_gh.core.review import acceptance
from foundry_gh.core.review.panel import Panel
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.verdict import Verdict
from foundry_gh.web.wording import lamps
from tests.rules.builder import (
    HEAD,
    NEW_HEAD,
    TASK,
    posted,
    published,
    pushed,
    queued_case,
    ready_case,
    run,
    task_gates,
    verdicts,
)

MIXED = Panel(off=("gemini",), stand_ins={"codex": "claude"})
LOCAL_MODEL = {"review_agents": {"codex": AgentModel("opencode", "qwen")}}


def reviewed_by(agent, name="codex", runs=(), **changes):
    review = run(2, "review", agent=agent, reviewer=name, head=HEAD, result={"verdict": Verdict("approve", "")})
    events = [published(1), posted(2)]
    return ready_case(reviews=verdicts(**{name: None}), runs=[*runs, review], events=events, **changes)


@pytest.mark.parametrize(
    ("case", "panel"),
    [
        (ready_case(), Panel()),
        (reviewed_by("codex:big"), Panel()),
        (reviewed_by("opencode", settings=LOCAL_MODEL), Panel(chosen={"codex": "opencode"})),
        (reviewed_by("claude", settings=LOCAL_MODEL), Panel(stand_ins={"codex": "claude"})),
        (reviewed_by("codex", settings=LOCAL_MODEL), Panel()),
        (ready_case(settings=LOCAL_MODEL), Panel(chosen={"codex": "opencode"})),
        (ready_case(settings={"review_agents": {"codex": AgentModel("codex", "big")}}), Panel()),
        (reviewed_by("claude", policy={"reviewers": ["claude", "codex"]}), MIXED),
        (ready_case(reviews=verdicts(gemini=None), waited=100_000), Panel(silent=("gemini",))),
    ],
)
def test_the_panel_is_who_really_reviewed(case, panel):
    assert case.panel == panel


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_auto_merge_waits_for_a_person_after_a_stand_in(name):
    decision = decide(reviewed_by("claude", name, auto_merge=True))
    assert (decision.action, decision.may_merge) == (None, True)
    assert decision.reason == (
        "aaaaaaa is ready; risk is low: only docs. Auto-merge leaves it to you. "
        f"Claude reviewed in place of {name.capitalize()}."
    )


def test_a_reviewer_that_is_switched_off_is_named_and_stops_no_auto_merge():
    decision = decide(ready_case(auto_merge=True, policy={"reviewers": ["claude", "gemini"]}))
    assert decision.action and decision.reason.endswith("Codex's review is switched off.")


def test_no_reviewer_is_ticked_that_did_not_review():
    assert MIXED.describe(task_gates("CRKGS")) == (
        "Passed: CI, Claude's review, the review by Claude in place of Codex, in sync with the base branch. "
        "Left out: Gemini (switched off)."
    )
    assert Panel().describe(task_gates("C..G.")) == (
        "Passed: CI, Gemini's review. Not passed yet: Claude's review, Codex's review, in sync with the base branch."
    )
    assert (MIXED.letters(task_gates("C...S")), Panel().letters(task_gates("CR.GS"))) == ("C..-S", "CR.GS")
    comment = wording.status(replace(TASK, gates=ALL_GATES, reviewers=MIXED), "claude")
    assert comment.endswith("✅ Claude in place of Codex · \N{HEAVY MINUS SIGN} Gemini (switched off) · ✅ In sync")


@pytest.mark.parametrize(
    ("reviewers", "said"),
    [(["claude", "codex"], "accepted by Claude and Claude in place of Codex"), ([], "no reviewer is switched on")],
)
def test_the_acceptance_section_says_who_accepted(reviewers, said):
    task = {"spec": "- [ ] It adds tax."}
    built = [run(1, result={"commit": HEAD})]
    section = acceptance.section(reviewed_by("claude", runs=built, task=task, policy={"reviewers": reviewers}))
    assert said in section and ("✅" in section) is bool(reviewers)


def test_a_chosen_reviewer_is_asked_whatever_the_workflow_posted():
    (codex,) = [each for each in ready_case(settings=LOCAL_MODEL).reviewers if each.name == "codex"]
    assert (codex.verdict, codex.request.agent_model) == ("", AgentModel("opencode", "qwen"))


def test_a_chosen_reviewer_is_named_and_holds_no_auto_merge_back():
    case = reviewed_by("opencode", settings=LOCAL_MODEL)
    assert "the review by Opencode as Codex, Gemini's review" in case.panel.describe(case.gates)
    assert decide(case).reason.endswith("Opencode has Codex's role.")
    assert decide(reviewed_by("opencode", settings=LOCAL_MODEL, auto_merge=True)).action


def test_the_dashboards_lamps_name_a_stand_in_and_light_none_for_a_reviewer_that_is_off():
    shown = lamps("CRKGS", MIXED)
    assert "CI, Claude, Claude in place of Codex, In sync" in shown and "<b>k</b><i>-</i>" in shown


def test_nobody_has_reviewed_before_there_is_a_pr_or_while_github_shows_an_old_head():
    assert queued_case().panel == Panel()
    assert ready_case(settings=LOCAL_MODEL, events=[pushed(NEW_HEAD, (HEAD,))]).panel == Panel()


def test_a_silent_reviewer_is_not_called_switched_off():
    assert Panel(silent=("gemini",)).label(Gate.GEMINI) == "Gemini (no review)"
