import subprocess

import pytest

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
