import subprocess

import pytest

from tests.agents.installed import Installed
from tests.agents.model_server import ModelServer
from tests.agents.real_agents import PROGRAMS, require_isolation, with_api_keys
from tests.conversation.desk import Desk


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=PROGRAMS)
def agent(request):
    require_isolation(request.param)
    return request.param


@pytest.fixture
def desk(agent, model, tmp_path):
    desk = Desk(tmp_path, agent)
    desk.environ |= with_api_keys(desk.home, model)
    subprocess.run(["git", "init", "-q", desk.cwd], check=True, env=desk.basics)
    return desk


@pytest.fixture
def foundry(agent, model, github, tmp_path):
    """Only this agent is enabled, and it has an API key."""
    foundry = Installed(tmp_path, github)
    foundry.env |= with_api_keys(foundry.user_home, model) | {"ENABLED_BACKENDS": agent}
    yield foundry
    foundry.end_processes()
