import pytest

from foundry_gh.core.plan import Acceptance
from foundry_gh.core.review.acceptance import section, with_section
from foundry_gh.core.run import LockedTests
from foundry_gh.core.verdict import Criterion, Verdict, marker, with_criteria, write_body
from tests.rules.builder import (
    ACTIONS,
    HEAD,
    NOW,
    OLD_HEAD,
    approved,
    base_merged,
    blocking,
    live_run,
    ready_case,
    review,
    run,
    seen,
    verdicts,
)

RUNS = [
    run(1, result={"commit": OLD_HEAD}),
    run(2, result={"commit": OLD_HEAD}),
    run(3, "fix", result={"commit": HEAD}),
    run(4, "fix"),
    live_run(5, "fix"),
]
CHECKLIST = {"spec": "- [ ] It is dark"}


def framed(*lines):
    return "\n".join(["<!-- foundry:acceptance -->", "### Acceptance", "", *lines, "<!-- foundry:acceptance-end -->"])


@pytest.mark.parametrize("changes", [{"runs": RUNS}, {"task": CHECKLIST}])
def test_there_is_no_section_without_both_checks_and_work(changes):
    assert section(ready_case(**changes)) == ""


def test_mechanical_checks_have_passed_on_the_last_commit():
    case = ready_case(runs=RUNS, task={"acceptance": Acceptance(run=("make test",), exists=("a.css",))})
    assert section(case) == framed("- ✅ `make test` passes (on aaaaaaa)", "- ✅ `a.css` exists (on aaaaaaa)")


@pytest.mark.parametrize(
    ("changes", "accepted"),
    [
        ({}, True),
        ({"checks": [], "reviews": verdicts(gemini=None)}, True),
        ({"reviews": verdicts(claude=blocking())}, False),
        ({"reviews": verdicts(codex=None)}, False),
        ({"events": [approved("findings")]}, False),
        ({"assessed": False}, False),
        ({"waited": 10}, True),
        ({"waited": 11}, False),
        ({"events": [base_merged(), seen(OLD_HEAD, ago=11)]}, False),
    ],
)
def test_a_criterion_is_accepted_only_by_reviewers_who_were_given_it(changes, accepted):
    line = (
        "- ✅ It is dark: accepted by the reviewers"
        if accepted
        else "- ⏳ It is dark: not yet accepted by the reviewers"
    )
    assert section(ready_case(runs=RUNS, task=CHECKLIST | {"pinned_at": NOW - 10}, **changes)) == framed(line)


def judging(name, met):
    body = write_body(name, with_criteria(Verdict("approve", ""), [Criterion(1, met, "It is grey.")]))
    return review("COMMENTED", f"{marker(name, 'approve' if met else 'changes', HEAD)}\n{body}", ACTIONS)


@pytest.mark.parametrize(
    ("reviews", "line"),
    [
        ([judging("claude", True), judging("codex", True)], "✅ It is dark: met, according to claude and codex"),
        ([judging("claude", True), judging("codex", False)], "❌ It is dark: not met, according to codex. It is grey."),
        ([judging("claude", True), *verdicts(claude=None)], "✅ It is dark: met, according to claude"),
        ([judging("gemini", False), *verdicts(gemini=None)], "✅ It is dark: accepted by the reviewers"),
        ([judging("claude", True)], "⏳ It is dark: not yet accepted by the reviewers"),
        (
            [judging("claude", True), *verdicts(claude=None, codex=blocking())],
            "⏳ It is dark: not yet accepted by the reviewers",
        ),
    ],
)
def test_a_criterion_shows_its_own_verdict(reviews, line):
    assert section(ready_case(runs=RUNS, task=CHECKLIST, reviews=reviews)) == framed(f"- {line}")


def test_tests_that_were_written_first_are_shown_with_any_later_edits():
    result = {"commit": HEAD, "tests": LockedTests(OLD_HEAD, (), "pytest"), "test_edits": "-assert dark\n+pass"}
    assert section(ready_case(runs=[run(result=result)])) == framed(
        "- ✅ `pytest` failed before the change, and passes on aaaaaaa",
        "",
        "**Tests that were written first were edited afterwards.** Check that none is weakened:",
        "",
        "    -assert dark",
        "    +pass",
    )


@pytest.mark.parametrize(("count", "last"), [(60, "- ✅ `60` exists (on aaaaaaa)"), (62, "- … and 2 more")])
def test_at_most_sixty_checks_are_listed(count, last):
    acceptance = Acceptance(exists=tuple(str(n) for n in range(1, count + 1)))
    assert section(ready_case(runs=RUNS, task={"acceptance": acceptance})).splitlines()[-2] == last


def test_long_text_is_cut():
    task = {"acceptance": Acceptance(exists=("m" * 400,), criteria=("p" * 400,))}
    text = section(ready_case(runs=[run(result={"commit": HEAD, "test_edits": "e" * 9000})], task=task))
    assert all(cut in text for cut in (f" `{'m' * 298}…", f" {'p' * 299}…", f" {'e' * 7999}…"))


def test_a_criterion_mentions_nobody_and_closes_nothing():
    text = section(ready_case(runs=RUNS, task={"spec": "- [ ] @maria agrees that it fixes #2"}))
    assert "@maria" not in text and "fixes #2" not in text


@pytest.mark.parametrize(
    ("body", "text", "expected"),
    [
        ("Hello.", "new", "Hello.\n\nnew"),
        ("Hello.", "", "Hello."),
        (f"A {framed('old')} B", r"new \1", r"A new \1 B"),
        (f"A {framed('old')} B", "", "A  B"),
        (f"{framed('old')} B {framed('quoted')}", "new", f"new B {framed('quoted')}"),
    ],
)
def test_the_section_is_replaced_and_peoples_words_stay(body, text, expected):
    assert with_section(body, text) == expected
