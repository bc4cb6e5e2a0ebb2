import pytest

from foundry_gh.core.dependencies import named_dependencies, priority


@pytest.mark.parametrize(
    ("labels", "rank"),
    [
        ([], 2),
        (["bug", "p10", "high"], 2),
        (["p0"], 0),
        (["priority: p9"], 9),
        (["urgent"], 0),
        (["critical"], 0),
        (["priority:high"], 1),
        (["priority/medium"], 2),
        (["priority-normal"], 2),
        (["priority: low"], 3),
        (["priority: someday"], 2),
        (["p3", "p1"], 1),
    ],
)
def test_the_most_urgent_label_sets_the_priority(labels, rank):
    assert priority(labels) == rank


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ("Intro #1\n> - **DEPENDS  on** #2, #3 and #2\n#4", [("acme/shop", 2), ("acme/shop", 3)]),
        ("Depends on a/b.js#5", [("a/b.js", 5)]),
        ("Depends on https://github.com/a/b/issues/6 http://h/c/d/pull/7", [("a/b", 6), ("c/d", 7)]),
        ("It depends on #1", []),
        ("Depends only #1", []),
        ("Depends on #1a or #1234567890", []),
    ],
)
def test_dependencies_are_the_references_on_a_depends_on_line(spec, named):
    assert named_dependencies(spec, "acme/shop") == named


def test_only_the_first_fifty_count():
    spec = "Depends on " + " ".join(f"#{number}" for number in range(51))
    assert named_dependencies(spec, "a/b") == [("a/b", number) for number in range(50)]
