"""A race as people are told of it."""

import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.posts.scoreboard import Score, Scoreboard, scoreboard, section
from foundry_gh.core.run import DiffSize, Taken, Usage
from tests.rules.builder import run
from tests.rules.test_racing import ASKED, CLAUDE, CODEX, FIRST, LIVE, SECOND, entry, judge, racing

CRASHED = entry(1, "codex", "crashed")


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        (LIVE, {"checks": "at work"}),
        (CRASHED, {"checks": "crashed"}),
        (run(entry="a", outcome="crashed", result={"error": "a" * 301}), {"checks": f"crashed: {'a' * 299}…"}),
        (entry(1, "codex", "asked a question", said="Why?"), {"checks": "asked a question: Why?", "message": "Why?"}),
        (
            entry(1, "codex", commit=FIRST, usage=Usage(usd=2, notional=True)),
            {"checks": "passed", "commit": FIRST, "size": DiffSize(1, 1, 2), "usd": 2, "notional_usd": 2},
        ),
    ],
)
def test_while_the_race_is_on_each_entry_shows_where_it_stands(given, fields):
    scores = [Score(agent="codex", seconds=60, **fields), Score(agent="claude", checks="not started")]
    assert scoreboard(racing(given)) == Scoreboard(scores, None, None)


def test_time_is_rounded_down_and_a_subscriptions_cost_is_marked():
    score = Score(agent="codex", checks="passed", seconds=3659.9, usd=2, notional_usd=2)
    assert score.cells == ("codex", "passed", "-", "60m 59s", "$2.00 notional")


def test_the_board_names_a_winner_only_if_there_is_one():
    won = scoreboard(racing(CODEX, CLAUDE, run(3, taken=Taken(1, "Small."))))
    assert (won.winner, won.reason) == ("codex", "codex wins. Small.")
    lost = scoreboard(racing(CRASHED, ASKED))
    assert (lost.winner, lost.reason.strip()) == (None, "The task goes on from that of codex.")


def test_the_section_is_a_table_that_an_agents_words_cannot_break():
    assert section(racing(entry(1, "codex", "asked a question", said="a|b"))) == (
        "### Race\n\n| Entry | Checks | Diff | Time | Cost |\n| --- | --- | --- | --- | --- |\n"
        "| codex | asked a question: a\\|b | - | 1m 0s | unknown |\n| claude | not started | - | - | - |\n\n\n\n"
        "To take another entry: `foundry pick shop-1 AGENT`"
    )


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        ([], "codex is building its entry in the race."),
        ([LIVE, CLAUDE], "Racing: codex is at work."),
        ([LIVE, entry(2, "claude", None)], "Racing: codex and claude are at work."),
        ([CODEX, CLAUDE], "claude is judging the entries."),
        ([CODEX, CLAUDE, judge(3, None)], "claude is judging the entries."),
        ([CODEX, CLAUDE, judge(3, winner="A")], "Taking the entry of claude."),
        (
            [CODEX, CLAUDE, judge(3, None, entries=(SECOND,)), judge(4, winner="A")],
            "Stopping the judge, whose entries have changed.",
        ),
    ],
)
def test_the_status_says_what_the_race_is_at(runs, reason):
    assert decide(racing(*runs)).reason == reason


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (racing(CRASHED, entry(2, "claude", "crashed")), "No entry passed the checks."),
        (racing(CRASHED, CLAUDE), "It was the only entry to pass the checks, so no judge was needed."),
        (racing(CODEX, CLAUDE, judge(3, winner="A")), "The judge, claude, chose it: It rounds."),
        (
            racing(CODEX, CLAUDE, settings={"max_task_usd": 4}),
            "There is no judgement, so the smallest change that passed the checks is taken. "
            "No budget or agent was left.",
        ),
    ],
)
def test_an_entry_is_taken_with_its_reason(case, reason):
    assert decide(case).action.taken.reason == reason
