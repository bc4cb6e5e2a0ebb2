"""Digests are stored, so the values here never change."""

import pytest
from msgspec import Struct, field

from foundry_gh.core.decision import Merge, MergeBase, Publish
from foundry_gh.core.digest import digest
from foundry_gh.core.plan import Acceptance, PlannedTask
from foundry_gh.core.task import State


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (("claude", "app.py", "It is slow — very."), "6177ac11193d"),
        ((1.5, ["opened:3"], None, True), "e05f83483870"),
        ((Publish(3),), "9fa87d8c9546"),
        ((PlannedTask("a", "Do it.", acceptance=Acceptance(run=("make",))),), "337839d77017"),
    ],
)
def test_a_digest_is_what_it_has_always_been(parts, expected):
    assert digest(*parts) == expected


@pytest.mark.parametrize(
    ("one", "other"), [(State.READY, "ready"), (("a", "b"), ["a", "b"]), ({"a": 1, "b": 2}, {"b": 2, "a": 1})]
)
def test_the_same_data_has_the_same_digest_however_it_is_held(one, other):
    assert digest(one) == digest(other)


def test_a_new_field_a_new_order_and_new_names_change_no_digest():
    class Before(Struct):
        name: str
        size: int

    class After(Struct):
        size: int
        title: str = field(name="name")
        tags: tuple[str, ...] = ()
        extra: dict[str, str] = {}

    assert digest(Before("a", 1)) == digest(After(1, "a")) != digest(After(1, "a", ("x",)))


def test_two_actions_with_the_same_fields_differ():
    assert digest(Merge("abc")) != digest(MergeBase("abc"))


def test_what_has_no_canonical_form_is_refused():
    with pytest.raises(TypeError, match=r"^set has no canonical form$"):
        digest({1})


def test_a_step_is_the_same_with_its_dependencies_reordered_or_its_title_spelt_out():
    step = PlannedTask("a", "Do it.\nWell.", depends_on=("b", "c"))
    assert step.digest == PlannedTask("a", "Do it.\nWell.", "Do it.", depends_on=("c", "b")).digest
    assert step.digest != PlannedTask("a", "Do it.\nWell.", "Another", depends_on=("b", "c")).digest
    assert PlannedTask("a", "x" * 101).heading == "x" * 99 + "…"
