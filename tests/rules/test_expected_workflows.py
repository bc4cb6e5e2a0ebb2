import pytest

from foundry_gh.core.ci.triggers import Due, Expected, Head, expected, matches
from foundry_gh.core.snapshot import Trigger, Workflow

CI = Workflow("ci.yml", "CI", False, triggers=(Trigger("push"),))


def on_push(*workflows, message="Add tax"):
    head = Head(branch="tax", base="main", message=message, paths=["a"], last_paths=["a"], pushed_to_open_pr=True)
    return expected(head, {"push": workflows})


@pytest.mark.parametrize("words", ["skip ci", "ci skip", "no ci", "skip actions", "actions skip"])
def test_each_of_githubs_words_skips_a_workflow(words):
    assert on_push(CI, message=f"Add tax [{words}]") == (Expected("ci.yml", "CI", Due.SKIPPED, "push"),)


def test_each_workflow_has_an_answer_of_its_own():
    others = Workflow("b.yml", "B", False, triggers=(Trigger("push", branches_ignore=("tax",)),))
    assert on_push(CI, others) == (
        Expected("ci.yml", "CI", Due.MUST, "push"),
        Expected("b.yml", "B", Due.FILTERED, "push"),
    )


@pytest.mark.parametrize(
    ("pattern", "name"), [("[a-c]", "b"), ("[a]", "a"), (r"\d", "d"), ("[A-C]", "B"), ("a\nb", "a\nb"), ("a**", "a\nb")]
)
def test_a_filter_knows_both_cases_and_any_character(pattern, name):
    assert matches([pattern], name)
