"""Every command's help ends with an example that the command accepts."""

import shlex

import pytest
from typer.main import get_command

from foundry_gh.cli.app import app

ROOT = get_command(app)


def with_subcommands(name, command):
    yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from with_subcommands(f"{name} {word}", subcommand)


COMMANDS = dict(with_subcommands("foundry", ROOT))


def reached_by(words):
    """Parse a command line without running it, and return the commands that it passes through."""
    path = [ROOT]
    words = words[1:]
    while subcommands := getattr(path[-1], "commands", None):
        # A group that is given no subcommand's name lists.
        name = words.pop(0) if words[0] in subcommands else "list"
        path.append(subcommands[name])
    path[-1].make_context(name, words)
    return path


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_has_an_example_of_this_command_that_parses(name):
    command = COMMANDS[name]
    words = shlex.split(command.help.partition("Example:")[2])
    assert words[:1] == ["foundry"]
    assert command in reached_by(words)
