import pytest
from msgspec.structs import replace

from foundry_gh.core.search import listing, terms
from foundry_gh.core.tally import tallies
from foundry_gh.core.task import ReadOnlyTask, State
from tests.rules.builder import TASK, run

BEGAN = TASK.created_at
FIXED = [run(1), run(2, "fix")]
ENDED = {"tasks": 1, "ended": 1, "fix_cycles": 1, "ended_fix_cycles": 1}
COUNTS = ("tasks", "ended", "merged", "answered", "fix_cycles", "ended_fix_cycles")


def task(state, **fields):
    return replace(TASK, **{"state": State(state), "pr": None, **fields})


@pytest.mark.parametrize(
    ("task", "runs", "counts"),
    [
        (task("queued"), [], {}),
        (task("closed"), [run(1, "ask")], {}),
        (task("closed", read_only=ReadOnlyTask.GOAL), FIXED, {}),
        (task("closed", pr=7), [], {"tasks": 1, "ended": 1}),
        (task("reviewing"), FIXED, {"tasks": 1, "fix_cycles": 1}),
        (task("closed", awaits_reply=True), [run(1)], {"tasks": 1, "answered": 1}),
        (task("closed"), FIXED, ENDED),
        (task("merged"), FIXED, ENDED | {"merged": 1}),
    ],
)
def test_a_task_counts_once_it_has_begun_and_in_the_rates_once_it_has_ended(task, runs, counts):
    sums = {name: sum(getattr(tally, name) for tally in tallies(task, runs)) for name in COUNTS}
    assert sums == dict.fromkeys(COUNTS, 0) | counts


@pytest.mark.parametrize(("merged_at", "seconds"), [(BEGAN + 19, 19), (None, 240), (BEGAN - 1, 0)])
def test_the_time_to_merge_is_githubs_where_that_is_known(merged_at, seconds):
    (tally,) = tallies(task("merged", ended_at=BEGAN + 240, merged_at=merged_at), [])
    assert tally.seconds_to_merge == [seconds]


def test_a_cost_counts_for_the_agent_that_ran_it_up():
    found = tallies(task("queued"), [run(1, "review", agent="claude", usd=2), run(2, "review")])
    costs = [(each.agent, each.runs, each.usd, each.priced_runs, each.runs_of_unknown_cost) for each in found]
    assert costs == [("claude", 1, 2, 1, 0), ("codex", 1, 0, 0, 1)]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        *((text, True) for text in ("#12", "SHOP#30", "shop-issue-12", "utf-8 écrire", "codex", "")),
        *((text, False) for text in ("#1", "#5", "shop-issue-1", "écrire more")),
    ],
)
def test_a_search_needs_every_word_and_a_whole_number(search, found):
    subject = task("ready", id="shop-issue-12", repo="acme/shop", issue=12, pr=30, title="Écrire #5\nin UTF-8")
    assert all(term in listing(subject, "codex").words for term in terms(search)) == found


@pytest.mark.parametrize(
    ("task", "shown"),
    [
        (task("attention"), "attention"),
        (task("reviewing", waits_for_person=True), "attention"),
        (task("closed", waits_for_person=True), "attention"),
        (task("closed", waits_for_person=True, archived=True), "closed"),
        (task("ready"), "ready"),
    ],
)
def test_what_waits_for_a_person_is_shown_as_needing_them(task, shown):
    assert (task.shown_state, task.needs_you) == (shown, shown == "attention")
