import pytest

from foundry_gh.demo.standin.store import OWNER
from foundry_gh.github.client import Client
from tests.standin.server import FakeGitHub


class OddGitHub(FakeGitHub):
    """`oddity` may change a request's status and answer, and returns any headers to add."""

    def oddity(self, request):
        return None

    def serve(self, request, authorization):
        return super().serve(request, authorization) | (self.oddity(request) or {})


@pytest.fixture
def github(tmp_path):
    with OddGitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
def shop(github):
    return github.add_repo("acme/shop", {"app.py": "TOTAL = 1\n"}, default_branch="trunk")


@pytest.fixture
def pr(shop):
    shop.commit({"app.py": "TOTAL = 2\n"}, branch="two")
    return shop.open_pull("two", "Count two", by=OWNER)


@pytest.fixture
def client(github):
    return Client(github.url, github.token)
