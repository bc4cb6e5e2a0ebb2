import json
import shlex
import sys

import pytest

from tests.conversation.desk import Desk
from tests.standin import agent


class ScriptedDesk(Desk):
    def __init__(self, folder):
        super().__init__(folder, "scripted")
        self.command(sys.executable, "-I", "-S", agent.__file__, folder / "script.json")

    def command(self, *argv):
        line = shlex.quote(shlex.join(map(str, argv)))
        self.put(self.home / ".foundry/config.local.env", f"SCRIPTED_COMMAND={line}\n")

    def script(self, *rules, steering=False):
        script = {"journal": str(self.folder), "steering": steering, "rules": rules}
        self.put(self.folder / "script.json", json.dumps(script))

    def journal(self):
        path = self.folder / "journal.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def desk(tmp_path):
    return ScriptedDesk(tmp_path)
