import pytest

from foundry_gh.core.plan import Acceptance, CodePattern, Plan, PlannedTask, find_cycle


def test_mechanical_checks_are_put_in_words():
    assert Acceptance(criteria=("Quick.",)).mechanical == []
    assert Acceptance(run=("make",), exists=("a",), matches={"b": "c+"}, touches=("d/", "e")).mechanical == [
        "`make` passes",
        "`a` exists",
        "`b` matches `c+`",
        "Nothing changes outside `d/`, `e`",
    ]


@pytest.mark.parametrize("bullet", ["-", "*", "  +", "10.", "1)"])
def test_the_open_items_of_a_checklist_follow_the_criteria(bullet):
    spec = f"Intro - [ ] No\n{bullet} [ ] Open \r\n- [x] Done\n- [ ] Quick\n- [ ] "
    assert Acceptance(criteria=("Quick",)).prose(spec) == ["Quick", "Open"]


def test_a_stage_follows_all_that_it_depends_on_and_keeps_the_order_of_the_file():
    tasks = tuple(PlannedTask(name, "", depends_on=tuple(needs)) for name, *needs in ["dba", "ca", "bz", "z", "a"])
    assert [[task.id for task in stage] for stage in Plan("", tasks).stages()] == [["z", "a"], ["c", "b"], ["d"]]


@pytest.mark.parametrize(
    ("graph", "cycle"), [({"a": "b"}, ""), ({"a": "a"}, "aa"), ({"a": "b", "b": "c", "c": "a"}, "abca")]
)
def test_a_cycle_is_told_in_the_direction_of_its_dependencies(graph, cycle):
    assert find_cycle(graph) == list(cycle)


def test_code_patterns_are_checks_in_words():
    wanted = Acceptance(requires=(CodePattern("f()", "go"),), forbids=(CodePattern("g()", "c", ("a/", "b/")),))
    assert wanted.mechanical == ["Some go file has the pattern `f()`", "No c file in `a/`, `b/` has the pattern `g()`"]
