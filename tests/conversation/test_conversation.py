import subprocess
import sys

import pytest

from foundry_gh.agents.processes import end_all, identify, is_alive
from foundry_gh.core.run import MessageKind, Outcome, Process, Session, Usage
from foundry_gh.core.run_spec import TranscriptEntry, Working

STARTED = {"write": "started"}


def post_once_started(desk, kind, text=""):
    desk.once((desk.cwd / "started").exists, lambda: desk.inbox.post(kind, text))


def test_the_answer_is_the_final_message_and_the_transcript_has_the_rest(desk):
    desk.script({"steps": [{"say": "Looking."}, {"write": "a.css"}, {"say": "Added "}, {"say": "it."}]})

    turn = desk.say("Add a theme", model="large")

    assert (turn.outcome, turn.text) == (Outcome.DONE, "Added it.")
    said = [item.text for item in desk.progress if isinstance(item, TranscriptEntry)]
    assert said == ["Add a theme", "Looking.", "write a.css", "Added it."]
    assert desk.journal()[0]["model"] == "large"
    assert not is_alive(desk.last(Process))


def test_a_resumed_run_counts_only_its_own_cost_and_does_not_repeat_history(desk):
    desk.script({"steps": [{"usd": 0.5}, {"tokens": [100, 10]}]})
    desk.say("Add a theme")

    with desk.talk(resume=desk.last(Session)) as talk:
        assert [talk.send("Fix it").text, talk.send("And again").text] == ["", ""]

    assert desk.last(Usage) == Usage(200, 20, 1.0)
    assert desk.last(Session).usd == 1.5


def test_a_cost_that_is_not_reported_is_unknown_unless_a_price_is_set(desk):
    desk.script({"steps": [{"tokens": [1_000_000, 100_000]}]})
    desk.say("Add a theme")
    assert desk.last(Usage).usd is None

    desk.environ["SCRIPTED_PRICE"] = "2,10"
    desk.say("Add a theme")
    assert desk.last(Usage).usd == 3


@pytest.mark.parametrize(
    ("end", "usage"),
    [
        ([{"crash": 1}], Usage(500_000, 0, 0.7)),
        ([{"error": 503}], Usage(500_000, 0, 0.7)),
        ([{"tokens": [400_000, 20_000]}], Usage(400_000, 20_000, 1.0)),
        ([{"usd": 3}, {"crash": 1}], Usage(0, 0, 3)),
    ],
)
def test_each_request_is_counted_once_until_the_agent_reports_the_turn(desk, end, usage):
    desk.environ["SCRIPTED_PRICE"] = "2,10,0.5"
    desk.script({"steps": [{"request": 190_000}, {"request": 200_000}, {"write": "a.css"}, {"request": 300_000}, *end]})
    desk.say("Add a theme")
    assert desk.last(Usage) == usage


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        ({"crash": 3}, Outcome.CRASHED),
        ({"error": -32603}, Outcome.CRASHED),
        ({"error": -32000}, Outcome.SIGNED_OUT),
        ({"error": 401}, Outcome.SIGNED_OUT),
        ({"error": 503}, Outcome.OUTAGE),
        ({"error": -32603, "message": "Prompt is too long"}, Outcome.CONTEXT_FULL),
        ({"sleep": 60}, Outcome.STALLED),
    ],
)
def test_each_way_of_failing_is_told_apart(desk, step, outcome):
    desk.script({"steps": [step]})

    turn = desk.say("Add a theme", stall_timeout=0.2 if "sleep" in step else 60)

    assert turn.outcome == outcome
    assert turn.error and not desk.last(Working)


def test_a_usage_limit_comes_with_its_reset_time(desk):
    desk.script({"steps": [{"error": 429, "data": {"resetsAt": "2033-05-18T03:33:20Z"}}]})

    turn = desk.say("Add a theme")

    assert (turn.outcome, turn.resets_at) == (Outcome.USAGE_LIMIT, 2_000_000_000)


def test_a_program_that_exits_at_once_is_quoted(desk):
    desk.command("sh", "-c", "echo Node is too old >&2")

    turn = desk.say("Add a theme")

    assert turn.outcome == Outcome.CRASHED
    assert "Node is too old" in turn.error


def test_a_program_that_prints_without_end_and_never_answers_times_out(desk):
    desk.command(sys.executable, "-c", "while True: print('x' * 100_000, end='')")

    assert desk.say("Add a theme", timeout=0.5).outcome == Outcome.TIMED_OUT


@pytest.mark.parametrize("steering", [True, False])
def test_a_steer_is_carried_out_mid_turn(desk, steering):
    blue = {"when": ["Make it blue"], "steps": [{"say": "Blue."}], "stop": True}
    desk.script(blue, {"steps": [STARTED, {"sleep": 60}]}, steering=steering)
    post_once_started(desk, MessageKind.STEER, "Make it blue")

    assert desk.say("Add a theme").text == "Blue."
    assert not desk.inbox.pending()
    second = desk.journal()[1]
    assert (second["kind"], "Add a theme" in second["text"]) == (("steer", False) if steering else ("prompt", True))


def test_a_note_never_interrupts_and_goes_with_the_next_prompt(desk):
    desk.script({"times": 1, "steps": [STARTED, {"wait_for": "posted"}, {"sleep": 0.3}, {"say": "Undisturbed."}]})
    post_once_started(desk, MessageKind.NEWS, "Maria pushed")
    desk.once(desk.inbox.pending, (desk.cwd / "posted").touch)

    with desk.talk() as talk:
        assert talk.send("Add a theme").text == "Undisturbed."
        assert desk.inbox.pending()
        talk.send("Fix the tests")

    assert "Maria pushed" in desk.journal()[1]["text"]
    assert not desk.inbox.pending()


def test_a_nudge_breaks_off_a_wait_even_where_the_agent_can_be_steered(desk):
    desk.script({"times": 1, "steps": [STARTED, {"sleep": 60}]}, {"steps": [{"say": "Unstuck."}]}, steering=True)
    post_once_started(desk, MessageKind.NUDGE)

    assert desk.say("Add a theme").text == "Unstuck."


def test_stopping_ends_the_servers_that_the_agent_left_running(desk):
    desk.script(
        {
            "steps": [
                {"run": "sleep 60 & echo $! > tagged", "detach": True},
                {"run": "env -i sleep 60 & echo $! > untagged"},
                {"run": "until test -s tagged; do sleep 0.01; done"},
                STARTED,
                {"sleep": 60},
            ]
        }
    )
    desk.once((desk.cwd / "started").exists, lambda: setattr(desk.inbox, "stop", True))

    with desk.talk() as talk:
        assert talk.send("Add a theme").outcome == Outcome.STOPPED
        servers = [identify(int((desk.cwd / name).read_text())) for name in ("tagged", "untagged")]
        assert all(map(is_alive, servers))

    assert not any(map(is_alive, servers))


def test_a_process_that_reuses_an_agents_id_is_left_alone():
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        process = identify(stranger.pid)
        end_all("", [Process(process.pid, process.started - 1)])
        assert is_alive(process)

        end_all("", [process])
        assert not is_alive(process)
