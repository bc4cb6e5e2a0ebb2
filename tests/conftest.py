import os

import pytest

from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from tests.harness import forks
from tests.harness.agent import Agent
from tests.harness.foundry import Clock, Foundry
from tests.standin.server import FakeGitHub

FILES = {
    "README.md": "A shop.\n",
    "app.py": "TOTAL = 1\n",
    ".github/workflows/ci.yml": "name: CI\non: [pull_request]\n",
}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A story spends part of its time waiting, so one more than there are cores keeps them busy."""
    return os.cpu_count() + 1


@pytest.fixture(scope="session")
def fork_server():
    with forks.server() as address:
        yield address


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def github(tmp_path, clock):
    with FakeGitHub(tmp_path / "github", clock.now) as github:
        yield github


@pytest.fixture
def repo(github):
    """It has CI, and no review workflows: reviewers run locally."""
    return github.add_repo("acme/shop", FILES, default_branch="trunk")


@pytest.fixture
def ci_repo(github):
    """Its reviewers are in CI, so the story gives their verdicts. That also makes it the quicker of the two."""
    workflows = {
        f".github/workflows/{file}": f"name: Foundry {name} review\non: [pull_request]\n"
        for name, file in REVIEW_WORKFLOWS.items()
    }
    return github.add_repo("acme/shop", FILES | workflows, default_branch="trunk")


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path / "agent")


@pytest.fixture
def foundry(request, tmp_path, fork_server, clock, github, agent):
    foundry = Foundry(tmp_path, fork_server, github, agent)
    failures = request.session.testsfailed
    yield foundry
    if request.session.testsfailed > failures:
        foundry.end_processes()
    else:
        foundry.settle()
