"""A race, from its first entry to the one that is taken."""

import json

import pytest

from foundry_gh.core import race
from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Publish, Start, Stop, TakeEntry
from foundry_gh.core.events import MessagePosted
from foundry_gh.core.facts import Cooldown
from foundry_gh.core.posts import scoreboard
from foundry_gh.core.run import DiffSize, Outcome, RemoteState, Taken
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import State
from tests.rules.builder import NOW, message, queued_case, recorded, run

RACE = (AgentModel("codex"), AgentModel("claude"))
FIRST, SECOND = "1" * 40, "2" * 40
OUT = {"cooldowns": {"claude": Cooldown(Outcome.USAGE_LIMIT, "claude is out.", NOW + 99, NOW)}}


def entry(id, agent, outcome="done", commit="", lines=1, said="", **fields):
    result = {"commit": commit, "size": DiffSize(1, lines, 2), "message": said}
    return run(id, "build", outcome, agent=agent, entry=race.entry_id(AgentModel(agent)), result=result, **fields)


def judge(id, outcome="done", winner="", entries=(FIRST, SECOND)):
    said = json.dumps({"winner": winner, "reason": "It rounds."}) if winner else ""
    return run(id, "judge", outcome, agent="claude", entries=entries, result={"summary": said})


def racing(*runs, task=(), **changes):
    return queued_case(task={"race": RACE, **dict(task)}, runs=runs, **changes)


def step(case):
    match (decision := decide(case)).action:
        case Start(request):
            return f"{'enter' if request.entry else request.purpose} {request.agent_model}"
        case TakeEntry(taken):
            return f"{'win' if taken.won else 'go on from'} {taken.entry}"
        case Stop(ids):
            return f"stop {' '.join(map(str, ids))}"
    return str(decision.state)


CODEX, CLAUDE = entry(1, "codex", commit=SECOND, usd=2), entry(2, "claude", commit=FIRST, lines=9, usd=2)
LIVE = entry(1, "codex", None)
ASKED = run(3, outcome="asked a question", result={"message": "Which?"}, taken=Taken(1, "", won=False))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (queued_case(), "build codex"),
        (queued_case(issue={"labels": ["foundry", "race"]}), "enter codex"),
        (queued_case(issue={"labels": ["foundry", "race"]}, task={"pinned_agent": True}), "build codex"),
        (queued_case(issue={"labels": ["foundry", "race"]}, capacity={"usable": ["codex"]}), "build codex"),
        (queued_case(runs=[LIVE]), "enter claude"),
        (racing(), "enter codex"),
        (racing(task={"race": RACE[::-1]}, capacity=OUT), "enter codex"),
        (racing(issue={"labels": ["foundry", "plan-first"]}), "build codex"),
        (racing(task={"tests_first": True}), "build codex"),
        (racing(run(1, stage="tests", result={"commit": FIRST})), "enter codex"),
        (racing(LIVE), "enter claude"),
        (racing(LIVE, capacity={"live": [LIVE]}, settings={"max_concurrent": 1}), "running"),
        (racing(CODEX, capacity={"live": [LIVE]}, settings={"max_concurrent": 1}), "queued"),
        (racing(CODEX, capacity=OUT), "win 1"),
        (racing(CODEX, settings={"max_task_usd": 2}), "win 1"),
        (racing(entry(1, "codex", "stopped", usd=2), settings={"max_task_usd": 2}), "attention"),
        (racing(CODEX, entry(2, "claude", None)), "running"),
        *(
            (racing(CODEX, entry(2, "claude", outcome, FIRST)), "win 1")
            for outcome in ("crashed", "usage limit", "checks failed", "timed out", "blocked")
        ),
        (racing(CODEX, entry(2, "claude", "asked a question", said="Which?")), "win 1"),
        (racing(CODEX, entry(2, "claude", "stopped")), "enter claude"),
        (racing(CODEX, entry(2, "claude", "stopped"), task={"race": RACE[:1]}), "win 1"),
        (racing(LIVE, entry(2, "claude", None), task={"halted": "Halted."}), "stop 1 2"),
        (racing(LIVE, entry(2, "claude", None), task={"killed": "Killed."}), "stop 1 2"),
        (racing(LIVE, entry(2, "claude", None), task={"state": State.CLOSED}), "stop 1 2"),
        (racing(CODEX, entry(2, "claude", None, took=601, remote=RemoteState())), "stop 2"),
        (racing(CODEX, entry(2, "claude", None, took=600, remote=RemoteState())), "running"),
        (racing(CODEX, entry(2, "claude", None, took=601, remote=RemoteState("box"))), "running"),
        (racing(CODEX, entry(2, "claude", "stopped", ago=0, took=601, remote=RemoteState())), "win 1"),
        (racing(entry(1, "codex", "crashed"), entry(2, "claude", "crashed", FIRST)), "go on from 2"),
        (racing(entry(1, "codex", "crashed", FIRST), entry(2, "claude", "answered", said="No.")), "go on from 2"),
        (racing(run(3, outcome="crashed", taken=Taken(1, "", won=False))), "build codex"),
        (racing(CODEX, CLAUDE, messages=[message()]), "enter codex"),
        (racing(CODEX, CLAUDE, messages=[message("remark")]), "judge claude"),
        (racing(entry(1, "codex", commit=SECOND, heard=1), CLAUDE, messages=[message()]), "enter claude"),
        (racing(CODEX, CLAUDE, settings={"judge": AgentModel("gemini")}), "judge gemini"),
        (racing(CODEX, CLAUDE, capacity=OUT), "judge gemini"),
        (racing(CODEX, CLAUDE, judge(3, None)), "running"),
        (racing(CODEX, CLAUDE, judge(3, winner="A")), "win 2"),
        (racing(CODEX, CLAUDE, judge(3, winner="Entry b")), "win 1"),
        (racing(CODEX, CLAUDE, judge(3, winner="A", entries=(FIRST, "3"))), "judge claude"),
        (racing(CODEX, entry(2, "claude", "crashed"), judge(3, None)), "stop 3"),
        (racing(CODEX, CLAUDE, judge(3, "crashed")), "judge claude"),
        (racing(CODEX, CLAUDE, judge(3, "crashed"), judge(4, "usage limit")), "judge claude"),
        (racing(CODEX, CLAUDE, judge(3, "crashed"), judge(4, winner="C")), "win 1"),
        (racing(CODEX, CLAUDE, settings={"max_task_usd": 4}), "win 1"),
    ],
)
def test_the_next_step(case, expected):
    assert step(case) == expected


def test_a_reply_to_a_race_of_questions_starts_the_race_again():
    asked = [entry(n, agent, "asked a question", said="Which?") for n, agent in ((1, "codex"), (2, "claude"))]
    assert step(racing(*asked, ASKED, events=[recorded(MessagePosted(3))])) == "attention"
    assert step(racing(*asked, ASKED, events=[recorded(MessagePosted(3))], messages=[message()])) == "enter codex"


def test_the_judge_sees_one_order_whoever_was_first():
    swapped = entry(1, "codex", commit=FIRST), entry(2, "claude", commit=SECOND)
    assert {decide(racing(*runs)).action.request.entries for runs in (swapped, (CODEX, CLAUDE))} == {(FIRST, SECOND)}


def test_the_entry_that_was_taken_is_published_and_shown():
    taken = run(4, agent="claude", result={"commit": FIRST}, taken=Taken(2, "It rounds."))
    case = racing(CODEX, CLAUDE, judge(3, winner="A"), taken, task={"race": (*RACE, AgentModel("gemini"))})
    assert decide(case).action == Publish(4)
    assert scoreboard.section(case).splitlines()[4:9] == [
        "| codex (B) | passed | +1 -2 in 1 file | 1m 0s | $2.00 |",
        "| claude (A) | passed | +9 -2 in 1 file | 1m 0s | $2.00 |",
        "| gemini | not started | - | - | - |",
        "",
        "claude wins. It rounds.",
    ]
    assert not scoreboard.section(queued_case())


def test_an_entry_on_this_machine_is_never_given_up_for_want_of_a_worker():
    assert step(racing(CODEX, entry(2, "claude", None, took=601))) == "running"
    assert step(racing(entry(1, "codex", None, took=601, remote=RemoteState()), entry(2, "claude", None))) == "running"
