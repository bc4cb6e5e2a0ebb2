import inspect
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from foundry_gh.github import reads, writes
from tests.contract.tour import tour
from tests.standin.server import FakeGitHub

OCTOKIT = Path(__file__).parents[2] / ".tools/node_modules/@octokit"


@pytest.fixture(scope="session")
def octokit():
    assert OCTOKIT.is_dir(), f"GitHub's schemas are not in {OCTOKIT}. `make test-agents` installs them."
    return OCTOKIT


@pytest.fixture(scope="session")
def toured(tmp_path_factory):
    """The requests of the tour, and how often each of the adapter's functions was called."""
    spies = {
        name: patch.object(module, name, wraps=function)
        for module in (reads, writes)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }
    mocks = {name: spy.start() for name, spy in spies.items()}
    try:
        with FakeGitHub(tmp_path_factory.mktemp("github")) as github:
            tour(github)
    finally:
        for spy in spies.values():
            spy.stop()
    return SimpleNamespace(requests=github.requests, calls={name: mock.call_count for name, mock in mocks.items()})
