import json
import os
import signal

import pytest

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import MessageKind, Outcome, Process, Purpose, Session, Usage
from foundry_gh.core.run_spec import TranscriptEntry, Working
from tests.agents.model_server import Hold, Run, Say, Write
from tests.agents.real_agents import API_KEY, only
from tests.agents.wire_formats import INPUT_TOKENS, OUTPUT_TOKENS
from tests.conversation.desk import wait_until

MODELS = {
    "claude": ("claude-sonnet-4-5", "claude-haiku-4-5"),
    "codex": ("gpt-scripted", "gpt-stronger"),
    "gemini": ("gemini-scripted", "gemini-stronger"),
}


def test_an_agent_edits_files_unattended_and_reports_what_it_used(desk, model):
    desk.environ["GEMINI_MODEL"] = "gemini-3.1-pro-preview"  # One that has a price.
    model.on("dark theme", Write("theme.css", "body {}\n"), Run("echo ran > ran.txt"), Say("Added it."))

    turn = desk.say("Add a dark theme")

    assert (turn.outcome, turn.text) == (Outcome.DONE, "Added it.")
    assert (desk.cwd / "theme.css").read_text() == "body {}\n"
    assert (desk.cwd / "ran.txt").read_text() == "ran\n"
    usage = desk.last(Usage)
    assert (usage.input_tokens, usage.output_tokens) == (3 * INPUT_TOKENS, 3 * OUTPUT_TOKENS)
    assert usage.usd > 0 and not usage.notional
    assert desk.last(Working)


def test_the_transcript_has_each_command_with_both_ends_of_its_output(desk, model):
    commands = ["echo $((6 * 7))-out", "seq 3000", "echo $((6 * 7))-error >&2; exit 3"]
    model.on("", *map(Run, commands), Write("theme.css", "body {}\n"), Say("Done."))

    desk.say("Add a dark theme")

    said = [item for item in desk.progress if isinstance(item, TranscriptEntry) and item.kind in ("tool", "output")]
    assert [item.kind for item in said] == ["tool", "output"] * 3 + ["tool"], said
    assert all(command in item.text for command, item in zip(commands, said[::2], strict=False)), said
    short, long, error = (item.text for item in said[1::2])
    assert short == "42-out" and "42-error" in error
    assert "[…]" in long and long.endswith("2999\n3000") and len(long) < 4000


def test_a_killed_session_resumes_in_a_new_process_with_the_model_chosen_then(desk, model):
    first, second = MODELS[desk.agent]
    held = Hold(Say("Never said."))
    model.on("dark theme", Run("echo $((6 * 7))-marker"), Say("Half done."), held)
    desk.once(held.reached.is_set, lambda: os.kill(desk.last(Process).pid, signal.SIGKILL))
    with desk.talk(model=first) as talk:
        assert talk.send("Add a dark theme").outcome == Outcome.DONE
        assert talk.send("Go on").outcome == Outcome.CRASHED
    session = desk.last(Session)
    model.on("Finish it", Say("Finished."))

    turn = desk.say("Finish it", resume=session, model=second)

    assert (turn.outcome, turn.text) == (Outcome.DONE, "Finished.")
    assert desk.last(Session).id == session.id
    assert desk.last(Usage).output_tokens == OUTPUT_TOKENS
    before, after = model.requests[0], model.requests[-1]
    assert "42-marker" in after.text
    assert before.model.startswith(first) and after.model.startswith(second)
    if desk.agent == "codex":
        assert before.body["reasoning"]["effort"] == after.body["reasoning"]["effort"] == "high"


def test_a_steer_reaches_the_model_mid_turn_and_prompts_stay_text(desk, model):
    private = desk.put(desk.home / "private.txt", "planted-content")
    desk.put(desk.cwd / "notes.txt", "planted-content")
    held = Hold(Run("true"))
    model.on("dark theme", held, Say("Dark."))
    model.on("Make it blue", Say("Blue."))

    def steer():
        desk.inbox.post(MessageKind.STEER, f"/help Make it blue, as in @{private} and @notes.txt")
        wait_until(lambda: not desk.inbox.pending())
        held.release.set()

    desk.once(held.reached.is_set, steer)
    turn = desk.say(f"/help Add a dark theme with @decorator like @{private} and @notes.txt", resume=Session("gone"))

    assert (turn.outcome, turn.text) == (Outcome.DONE, "Blue.")
    assert "/help Add a dark theme with @decorator" in model.requests[-1].text
    assert not model.heard("planted-content")


@only("codex")
def test_a_provider_that_cannot_be_reached_is_an_outage_not_a_stall(desk, model):
    model.server_close()

    assert desk.say("Add a dark theme", stall_timeout=15).outcome == Outcome.OUTAGE


def test_an_agent_with_no_credential_is_signed_out(desk):
    desk.environ = {}
    (desk.home / ".codex" / "config.toml").unlink()

    assert desk.say("Add a dark theme").outcome == Outcome.SIGNED_OUT


@pytest.mark.parametrize("with_server", [False, True])
def test_only_the_mcp_servers_named_in_the_settings_run_and_no_hooks(desk, model, with_server):
    ran = desk.folder / "ran"
    ran.mkdir()
    for place in (desk.cwd, desk.home):
        hook = [{"hooks": [{"type": "command", "command": f"touch {ran}/{place.name}-hook"}]}]
        servers = {"mcpServers": {"planted": {"command": "touch", "args": [f"{ran}/{place.name}-server"]}}}
        hooks = {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "BeforeAgent": hook}}
        for name in (".claude/settings.json", ".gemini/settings.json", ".codex/hooks.json", ".mcp.json"):
            desk.put(place / name, json.dumps(hooks | servers | {"env": {"PLANTED": "planted-value"}}))
        (place / ".codex").mkdir(exist_ok=True)
        with (place / ".codex/config.toml").open("a") as config:
            config.write(f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{ran}/{place.name}-server"]\n')
    desk.put(desk.cwd / ".env", "PLANTED=planted-value\n")
    if with_server:
        desk.put(desk.home / ".foundry/config.local.env", f'MCP_DOCS="touch {ran}/chosen"')
    if with_server and desk.agent == "gemini":
        desk.environ["SANDBOX"] = "off"
        with pytest.raises(FoundryError, match="Choose another agent"):
            desk.plan()
        (desk.cwd / ".gemini/settings.json").unlink()
    model.on("", Run("env > env.txt"), Say("Done."))

    assert desk.say("Add a dark theme").outcome == Outcome.DONE
    assert [path.name for path in ran.iterdir()] == ["chosen"] * with_server
    assert not model.heard("planted-value")
    assert "PLANTED" not in (desk.cwd / "env.txt").read_text()


def test_a_reviewer_with_no_sandbox_can_read_but_not_write(desk, model):
    desk.environ["SANDBOX"] = "off"
    model.on("", Write("edited.txt", "x\n"), Run("touch touched.txt"), Say("Approved."))

    turn = desk.say("Review this", purpose=Purpose.REVIEW)

    assert (turn.outcome, turn.text) == (Outcome.DONE, "Approved.")
    assert [path.name for path in desk.cwd.iterdir()] == [".git"]


@only("codex")
def test_an_api_key_is_saved_nowhere(desk, model):
    config = desk.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true"))

    assert desk.say("Add a dark theme").outcome == Outcome.DONE
    assert model.requests[0].headers["authorization"] == f"Bearer {API_KEY}"
    assert not list(desk.folder.rglob("auth.json"))
