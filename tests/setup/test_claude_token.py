import sys

import pytest

from tests.setup.terminal import Terminal

TOKEN = "sk-ant-oat01-" + "x" * 95
CLAUDE = """
import json, os, sys
if sys.argv[1:] == ["--cli", "setup-token"]:
    sys.exit(print("Signed in at the browser."))
state = "authenticated" if os.environ.get("CLAUDE_CODE_OAUTH_TOKEN") else "unauthenticated"
for line in sys.stdin:
    result = {"sessionId": "1", "state": state}
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}), flush=True)
"""


@pytest.mark.parametrize(("pasted", "saved"), [(f" {TOKEN} ", True), (TOKEN[:80], False)], ids=["whole", "cut short"])
def test_the_wizard_signs_claude_in_with_a_token(foundry, repo, machine, local_file, pasted, saved):
    (foundry.folder / "claude.py").write_text(CLAUDE)
    foundry.env |= {"ENABLED_BACKENDS": "claude", "CLAUDE_COMMAND": f"{sys.executable} {foundry.folder}/claude.py"}
    local_file.touch()
    flags = ["--repo", "acme/shop", "--no-agents-md", "--no-telegram", "--no-ci", "--run", "none"]

    terminal = Terminal(foundry, "setup", *flags)
    terminal.wait_for("Make a token")
    terminal.type("\n")
    terminal.wait_for("Paste the token")
    terminal.type(f"{pasted}\n")

    assert terminal.finish() == (0 if saved else 1), terminal.screen
    assert "at the browser" in terminal.screen and "sk-ant-oat01" not in terminal.screen
    assert "claude.py --cli setup-token`?" in terminal.screen
    assert (TOKEN[:80] in local_file.read_text()) == saved
