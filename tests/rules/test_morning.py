from datetime import datetime, time

import pytest
from msgspec.structs import replace

from foundry_gh.core.posts.morning import is_due, report
from foundry_gh.core.task import State
from tests.rules.builder import TASK, run


@pytest.mark.parametrize(
    ("last", "now", "due"),
    [
        ("01T08:00", "02T07:59", False),
        ("01T08:00", "02T08:00", True),
        ("01T07:59", "01T08:00", True),
        ("01T07:00", "02T07:00", True),
        ("01T08:00", "09T23:00", True),
        ("09T23:00", "09T23:01", False),
        ("02T08:00", "02T07:30", False),
    ],
)
def test_one_report_is_due_each_time_the_hour_comes_round(last, now, due):
    assert is_due(*(datetime.fromisoformat(f"2027-03-{each}") for each in (last, now)), time(8)) is due


def task(name, state, **fields):
    return replace(TASK, id=name, state=State(state), title="Tax", reason="Why.", pr_url="URL", **fields)


@pytest.mark.parametrize(
    ("tasks", "runs", "troubles", "text"),
    [
        ([task("a", "closed")], [], [], "All quiet: nothing merged, is ready or needs you."),
        (
            [task("a", "queued")],
            [],
            [],
            "All quiet: nothing merged, is ready or needs you. 1 task queued or under way.",
        ),
        ([], [], ["Halted."], "In the way (1):\n- Halted.\nNo agent ran."),
        ([], [run()], [], "1 run, of unknown cost."),
        ([], [run(usd=1), run()], [], "2 runs cost $1.00, not counting 1 of unknown cost."),
        ([task("a", "merged")] * 7, [], [], "Merged (7):\n" + "- a: Tax\n" * 5 + "- and 2 more\nNo agent ran."),
        (
            [
                task("a", "ready"),
                task("b", "attention"),
                task("c", "reviewing", waits_for_person=True),
                task("d", "running"),
            ],
            [run(usd=1), run(usd=0.5)],
            [],
            "Needs you (2):\n- b: Why.\n- c: Why.\n"
            "Ready (1):\n- a: Tax URL\n1 task queued or under way.\n2 runs cost $1.50.",
        ),
    ],
)
def test_the_report_says_what_merged_what_waits_and_what_it_cost(tasks, runs, troubles, text):
    assert report(tasks, runs, troubles) == text
