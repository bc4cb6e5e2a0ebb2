import pytest

from foundry_gh.core.retention import days_for_runs, expired
from foundry_gh.core.run import Stage
from tests.rules.builder import live_run
from tests.rules.builder import run as ended_run

DAY = 86400


def run(id, **fields):
    return ended_run(id, result={"commit": f"c{id}"}, **fields)


@pytest.mark.parametrize(
    ("runs", "published", "while_open", "once_archived"),
    [
        ([run(1)], set(), [None], [90]),
        ([run(1)], {1}, [None], [30]),
        ([run(1), run(2)], set(), [30, None], [30, 90]),
        ([run(1), run(2)], {1}, [None, None], [30, 90]),
        ([run(1), live_run(2, "fix")], set(), [None, None], [90, 90]),
        ([run(1, entry="a"), run(2, entry="b"), run(3, entry="a"), run(4)], {4}, [30, *[None] * 3], [30, 90, 90, 30]),
        ([run(1, stage=Stage.TESTS), run(2)], {2}, [None, None], [30, 30]),
    ],
)
def test_the_only_copy_of_some_work_lasts_longest(runs, published, while_open, once_archived):
    assert list(days_for_runs(runs, published, archived=False).values()) == while_open
    assert list(days_for_runs(runs, published, archived=True).values()) == once_archived


@pytest.mark.parametrize(
    ("now", "gone"), [(-99 * DAY, []), (30 * DAY, []), (30 * DAY + 1, ["a"]), (91 * DAY, ["a", "b"])]
)
def test_a_ref_goes_only_after_its_days(now, gone):
    assert expired({"a": 30, "b": 90}, {"a": 0, "b": 0}, now) == gone
