import pytest

from foundry_gh.demo.github.server import GitHub
from foundry_gh.github.client import Client


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
def shop(github):
    return github.create_repo("acme/shop", {"app.py": "TOTAL = 1\n"}, default_branch="trunk")


@pytest.fixture
def pr(shop):
    return shop.open_pr("Count two", {"app.py": "TOTAL = 2\n"}, by=GitHub.viewer)


@pytest.fixture
def client(github):
    return Client(github.url, github.token)
