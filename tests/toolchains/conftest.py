import json
import shutil
import threading
from http.server import ThreadingHTTPServer

import pytest

from tests.harness.agent import Agent
from tests.toolchains.company import Company


class AgentWithNoJournal(Agent):
    """The sandbox would not let it write one."""

    def save(self):
        self.script.write_text(json.dumps({"rules": self.rules}))


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): the programs that a test runs")


@pytest.fixture
def agent(tmp_path):
    return AgentWithNoJournal(tmp_path / "agent")


@pytest.fixture
def company(tmp_path):
    registry = Company(tmp_path / "registry")
    with ThreadingHTTPServer(("127.0.0.1", 0), registry.handler()) as server:
        registry.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield registry
        server.shutdown()


@pytest.fixture
def sandboxed(foundry, agent):
    foundry.env |= {"SANDBOX": "on", "SANDBOX_READ": str(agent.folder)}
    return foundry


@pytest.fixture(autouse=True)
def programs(request):
    for mark in request.node.iter_markers("needs"):
        if missing := [name for name in ("bwrap", *mark.args) if not shutil.which(name)]:
            pytest.skip(f"{missing[0]} is not installed")
