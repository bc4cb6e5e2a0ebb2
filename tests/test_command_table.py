"""Each verb of the command table reaches its own operation, and no other."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from foundry_gh.bot.commands import help_text, run_command
from foundry_gh.bot.parsing import BotRequest
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.notify.telegram.chat import Shown
from foundry_gh.operations import commands
from foundry_gh.operations.commands import COMMANDS, Arguments, Command, Reply, Takes, Target

TASK = SimpleNamespace(id="shop-issue-1", reason="Ready.", awaits_reply=False)
ENGINE = SimpleNamespace(registry=SimpleNamespace(task=lambda _: TASK), redact=str)


def send(verb, words="", **more):
    request = BotRequest(key="1", user=1, by="maria", verb=verb, words=words, message=1, task=TASK, **more)
    return run_command(ENGINE, request).text


@pytest.fixture
def control(monkeypatch):
    monkeypatch.setattr(commands, "control", Mock())
    return commands.control


@pytest.mark.parametrize(
    ("verb", "words", "passed"),
    [
        ("merge", "abc1234", ["abc1234"]),
        ("approve", "abc1234", ["abc1234", None]),
        ("steer", "Keep it", ["Keep it"]),
        ("ask", "Why?", ["Why?"]),
        ("halt", "Freeze", ["Freeze"]),
        ("nudge", "", []),
        ("kill", "", []),
        ("close", "", []),
        ("resume", "", []),
    ],
)
def test_a_verb_runs_the_operation_of_its_name(control, verb, words, passed):
    send(verb, words)
    assert control.method_calls == [(verb, (ENGINE, TASK, *passed, "maria"), {})]


def test_an_unknown_verb_gets_the_help_and_does_nothing(control):
    assert send("destroy") == help_text()
    assert not control.method_calls


def test_a_new_row_is_listed_and_handled(control, monkeypatch):
    row = Command("echo", "TASK TEXT", Target.TASK, Takes.TEXT, lambda _, arguments: Reply(arguments.text))
    monkeypatch.setitem(COMMANDS, "echo", row)
    assert help_text().endswith("\n/echo TASK TEXT")
    assert send("echo", "Hello") == "shop-issue-1: Hello"
    assert not control.method_calls


def test_a_new_row_does_not_borrow_the_commit_offered_for_another(monkeypatch):
    monkeypatch.setitem(COMMANDS, "tag", Command("tag", "TASK [COMMIT]", Target.TASK, Takes.COMMIT, Mock()))
    with pytest.raises(Refused, match="No commit"):
        send("tag", about=Shown(TASK.id, 0, merge="abc1234", approve="abc1234"))


def test_a_caller_that_names_no_commit_does_not_get_the_newest(control):
    COMMANDS["merge"].operation(ENGINE, Arguments(by="maria", task=TASK))
    control.merge.assert_called_once_with(ENGINE, TASK, "", "maria")


@pytest.mark.parametrize("verb", [verb for verb, command in COMMANDS.items() if command.target is Target.TASK])
def test_a_command_for_one_task_asks_which(verb):
    with pytest.raises(FoundryError, match="Which task"):
        COMMANDS[verb].operation(ENGINE, Arguments(by="maria"))


@pytest.mark.parametrize(("since", "question"), [("note", None), ("attention", "")])
def test_a_message_that_names_no_question_approves_only_until_the_task_moves_on(control, monkeypatch, since, question):
    monkeypatch.setattr(ENGINE.registry, "events", Mock(return_value=[Mock(kind=since)]), raising=False)
    send("approve", about=Shown(TASK.id, 5, approve="abc1234"))
    control.approve.assert_called_once_with(ENGINE, TASK, "abc1234", question, "maria")
