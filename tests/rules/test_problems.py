import pytest

from foundry_gh.core.review.problems import merged, shared
from foundry_gh.core.run import Answer, Finding
from foundry_gh.core.verdict import Point

ROUNDS = "The discount is rounded down, so 10% off 999 cents charges one cent too much. Round half up."
TRUNCATES = "Floor division truncates the discount: for 999 cents at 10% it is a cent short. Round half up."
NEGATIVE = "A discount over 100 percent makes the total negative. Reject it."
BELOW_ZERO = "Nothing rejects a percent over 100, and the total becomes negative."


def finding(source, text=ROUNDS, line=10, path="cart.py", blocking=True):
    return Finding(f"{source}:{text[:5]}", source, Point(text, blocking, path, line))


def unmet(source, number, why="It has no test."):
    return finding(source, f"Acceptance criterion {number} is not met: {why}", None, "")


@pytest.mark.parametrize(
    ("other", "problems"),
    [
        (finding("codex"), 1),
        (finding("codex", TRUNCATES), 1),
        (finding("codex", line=13), 1),
        (finding("codex", line=None), 1),
        (finding("codex", line=14), 2),
        (finding("codex", line=6), 2),
        (finding("codex", path="tax.py"), 2),
        (finding("codex", NEGATIVE), 2),
        (finding("codex", "Rename discount."), 2),
        (finding("claude", TRUNCATES), 2),
        (finding("codex (maintainer)"), 2),
    ],
)
def test_one_problem_is_alike_words_of_two_reviewers_about_one_place(other, problems):
    assert len(merged([finding("claude"), other])) == problems


def test_six_findings_on_one_line_are_two_problems_that_keep_every_reviewer_and_wording():
    said = [("claude", ROUNDS), ("claude", NEGATIVE), ("codex", BELOW_ZERO), ("codex", TRUNCATES)]
    problems = merged(finding(*each) for each in [*said, ("gemini", ROUNDS), ("gemini", NEGATIVE)])
    assert [(each.source, each.point.text, each.other_wordings) for each in problems] == [
        ("claude, codex and gemini", ROUNDS, [finding("codex", TRUNCATES)]),
        ("claude, codex and gemini", NEGATIVE, [finding("codex", BELOW_ZERO)]),
    ]


def test_the_same_few_words_are_one_problem_which_blocks_if_any_of_them_does():
    (problem,) = merged([finding("claude", "Wrong.", blocking=False), finding("codex", "Wrong.")])
    assert (problem.id, problem.point.blocking) == ("codex:Wrong", True)


def test_unmet_criteria_are_one_problem_by_their_number_alone():
    problems = merged([unmet("claude", 1), unmet("codex", 2), unmet("gemini", 1, "Nobody checks it.")])
    assert [problem.source for problem in problems] == ["claude and gemini", "codex"]


def test_an_answer_goes_to_all_who_raised_the_problem_unless_they_have_their_own():
    findings = [finding("claude"), finding("codex"), finding("gemini"), finding("codex", NEGATIVE)]
    claude, codex, gemini, _ = (each.id for each in findings)
    given = {claude: Answer(claude, "No.", declined=True), gemini: Answer(gemini, "Done.")}
    assert shared(given, findings) == given | {codex: Answer(codex, "No.", declined=True)}
