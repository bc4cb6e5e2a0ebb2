import shutil

import pytest

from tests.temporal.fleet import Fleet, temporal


@pytest.fixture(autouse=True)
def needs_temporal():
    if not shutil.which("temporal"):
        pytest.skip("The Temporal CLI is not on PATH. `make tools` installs it.")


@pytest.fixture
def server(tmp_path):
    """One for each story, since a server remembers its workers for minutes."""
    with temporal(tmp_path) as address:
        yield address


@pytest.fixture
def fleet(server, foundry, agent):
    fleet = Fleet(foundry, agent, server)
    yield fleet
    fleet.close()
    for worker in fleet.workers.values():
        print(worker.printed(), worker.printed(1))
        assert "Traceback" not in worker.printed(1)
    if (log := foundry.home / "relay.log").exists():
        print(log.read_text())
        assert "Traceback" not in log.read_text()
