"""Signing Claude in with a token, since the sandbox cannot reach a sign-in that is kept in the macOS Keychain."""

import re
import shlex
import subprocess

from foundry_gh.agents.catalog import find_program
from foundry_gh.cli.common import say
from foundry_gh.cli.setup.dialogue import Dialogue
from foundry_gh.core.errors import FoundryError
from foundry_gh.install.doctor import DoctorResult

_TOKEN = re.compile(r"sk-ant-oat[\w-]{80,}", re.ASCII)


def is_needed(result: DoctorResult) -> bool:
    return (result.subject, result.result) == ("claude", "failed") and "not signed in" in result.detail


def offer(dialogue: Dialogue) -> bool:
    """Offer to have Claude make a token, and return whether a token was saved. It needs a person at a browser."""
    adapter = find_program(dialogue.settings, "claude")
    if dialogue.yes or not adapter:
        return False
    say(
        "Claude has no sign-in that the sandbox can reach. On a Mac, its usual one is in the Keychain, which is closed."
    )
    # The adapter carries Claude's own program, which need not be on PATH.
    command = [*dialogue.settings.agents["claude"].command, "--cli", "setup-token"]
    if not dialogue.agree(f"Make a token for your subscription with `{shlex.join(command)}`?", None, default=True):
        return False
    if subprocess.run([adapter, *command[1:]]).returncode:
        raise FoundryError(f"`{shlex.join(command)}` failed, for the reason above. It needs a Claude subscription.")
    token = "".join(dialogue.secret("Paste the token").split())
    if not _TOKEN.fullmatch(token):
        raise FoundryError("That is not a whole token, so it was not saved. Paste it as one line, from sk-ant-oat on.")
    dialogue.save({"CLAUDE_CODE_OAUTH_TOKEN": token})
    return True
