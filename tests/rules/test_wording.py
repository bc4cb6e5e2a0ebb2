import pytest
from msgspec.structs import replace

from foundry_gh.core.posts import wording
from foundry_gh.core.run import Answer, Outcome, RunResult, Screenshots
from foundry_gh.core.task import State
from foundry_gh.core.verdict import Verdict
from tests.rules.builder import HEAD, NEW_HEAD, TASK, finding, live_run, run, task_gates

REQUEST = run(head=HEAD, reviewer="claude").request
CREDIT = f"<sub>Written by codex for Foundry task `shop-1`. {wording.HOW_TO_TALK}</sub>"
BOB = "@\u2060bob"


def result(**fields):
    return RunResult(Outcome.DONE, **fields)


@pytest.mark.parametrize(("pr", "link"), [(None, ""), (7, " · PR #7")])
def test_the_status_shows_the_state_the_reason_and_each_gate(pr, link):
    task = replace(TASK, pr=pr, state=State.REVIEWING, gates=task_gates("C.K.S"), reason="Ask @bob")
    assert wording.status(task, "codex") == (
        f"**Foundry: reviewing** · codex{link}\n\nAsk {BOB}\n\n✅ CI · ⬜ Claude · ✅ Codex · ⬜ Gemini · ✅ In sync"
    )


@pytest.mark.parametrize("state", State)
def test_a_status_comment_tells_whether_its_task_has_ended(state):
    comment = "marker\n" + wording.status(replace(TASK, state=state), "codex")
    released = f"marker\n**Foundry: {state}** · `CRKGS` · codex"
    assert wording.says_ended(comment) is wording.says_ended(released) is (state in ("merged", "closed"))


@pytest.mark.parametrize(("given", "title"), [("", TASK.title), ("a\n@bob", "a `@bob`"), ("a" * 201, "a" * 199 + "…")])
def test_the_title_is_the_agents_or_else_the_tasks(given, title):
    assert wording.pr_title(TASK, result(title=given)) == title


@pytest.mark.parametrize(
    ("issue", "summary", "begins"),
    [(1, "@bob\n\nCloses #1.", f"Fixes #1\n\n{BOB}"), (None, "a" * 20_001, "a" * 19_999 + "…")],
    ids=["issue", "long"],
)
def test_the_description_closes_the_issue_before_the_agent_speaks(issue, summary, begins):
    body = wording.pr_body(replace(TASK, issue=issue), REQUEST, result(summary=summary), ["", "More."])
    assert body == f"{begins}\n\nMore.\n\n{CREDIT}"


def test_a_finished_design_is_folded_away():
    assert wording.design(None) == wording.design(live_run()) == ""
    text = f"{BOB} {'a' * 14_994}…"
    assert wording.design(run(result={"summary": "@bob " + "a" * 15_000})) == (
        f"<details><summary>The design, by codex</summary>\n\n{text}\n\n</details>"
    )


def test_screenshots_are_linked_at_their_commit():
    assert wording.images("url", Screenshots("abc", ("a b).png",))) == (
        "### Screenshots\n\n![screenshot](url/blob/abc/a%20b%29.png?raw=true)"
    )


def test_a_local_review_says_who_gave_it_and_fits_in_a_comment():
    assert wording.review(REQUEST, Verdict("approve", "Fine.")) == (
        "**Claude review of aaaaaaa, given locally by codex,** approves.\n\n> Fine."
    )
    assert len(wording.review(REQUEST, Verdict("approve", "a" * 70_000))) == 60_000


@pytest.mark.parametrize(
    ("reply", "commit", "text"),
    [
        (Answer("a", "@bob", declined=True), NEW_HEAD, f"Declined: {BOB}"),
        (Answer("a", "@bob"), NEW_HEAD, f"Worked on in ccccccc: {BOB}"),
        (Answer("a", ""), NEW_HEAD, "Worked on in ccccccc."),
        (None, "", "Nothing was changed."),
    ],
)
def test_an_answer_says_what_became_of_the_finding(reply, commit, text):
    assert wording.answer(reply, result(commit=commit)) == text


def test_each_finding_is_listed_with_its_own_answer():
    findings = [finding("Slow.", id="a"), finding("b" * 401, "codex", id="b")]
    assert wording.answers(REQUEST, result(answers=(Answer("a", "No.\nNever.", True),)), findings) == (
        "**codex answers the feedback on aaaaaaa.**\n\n- claude: **blocking**: Slow.\n\n  → Declined: No.\n  Never.\n\n"
        f"- codex: **blocking**: {'b' * 399}…\n\n  → Nothing was changed."
    )


def test_a_status_comment_asks_for_attention_in_words():
    for stuck in (replace(TASK, state=State.ATTENTION), replace(TASK, state=State.REVIEWING, waits_for_person=True)):
        assert wording.status(stuck, "codex").startswith("**Foundry: waiting for a maintainer** · ")
    ended = replace(TASK, state=State.CLOSED, waits_for_person=True)
    assert wording.status(ended, "codex").startswith("**Foundry: closed** · ")
