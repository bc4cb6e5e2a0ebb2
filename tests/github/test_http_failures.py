"""What the client makes of each way in which an HTTP request can fail."""

import pytest
import requests
import responses

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.github import reads, writes
from foundry_gh.github.client import BadToken, Client, Outage, Rejected, TooSlow

API = "https://github.test:443"
PULL = "/repos/acme/shop/pulls/1"
TOKEN = "secret-token"


@pytest.fixture
def http():
    with responses.RequestsMock() as mock:
        yield mock


@pytest.fixture
def client():
    return Client(API, TOKEN)


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        ({"status": 401, "json": {"message": "Bad credentials"}}, BadToken, "does not accept the token"),
        ({"status": 404, "json": {"message": f"No {TOKEN} here"}}, Rejected, "(404)"),
        ({"status": 422, "json": {"message": "Invalid", "errors": [{"code": "long"}]}}, Rejected, "Invalid: long"),
        (
            {
                "status": 403,
                "json": {"message": "Resource not accessible by personal access token"},
                "headers": {"X-Accepted-GitHub-Permissions": "pull_requests=write"},
            },
            Rejected,
            "this permission: pull_requests=write",
        ),
        ({"status": 500}, Outage, "HTTP 500"),
        ({"status": 502}, TooSlow, "HTTP 502"),
        ({"status": 504}, TooSlow, "HTTP 504"),
        ({"status": 200, "body": "<html>Sign in to the wifi</html>"}, Outage, "no usable answer"),
        ({"body": requests.ConnectionError(f"token {TOKEN}")}, Outage, "Cannot reach GitHub"),
        ({"body": requests.ReadTimeout()}, TooSlow, "ReadTimeout"),
    ],
)
def test_a_failed_write_is_sent_once_and_its_error_hides_the_token(http, client, reply, error, words):
    http.patch(API + PULL, **reply)
    with pytest.raises(FoundryError) as raised:
        writes.edit_pull_request(client, "acme/shop", 1, "New")
    assert type(raised.value) is error
    assert words in str(raised.value)
    assert TOKEN not in str(raised.value)
    assert len(http.calls) == 1


def test_a_token_that_cannot_be_a_header_is_neither_sent_nor_shown(http):
    with pytest.raises(FoundryError, match="token") as raised:
        reads.repos(Client(API, f"two\n{TOKEN}"), ["acme/shop"])
    assert TOKEN not in str(raised.value)
    assert not http.calls


@pytest.mark.parametrize(
    ("status", "answer", "headers"),
    [
        (200, {"errors": [{"type": "RATE_LIMITED"}]}, {"Retry-After": "3600"}),
        (403, {}, {"Retry-After": "3600"}),
        (403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "4102444800"}),
        (403, {"message": "You have exceeded a secondary rate limit."}, {}),
        (429, {}, {}),
    ],
)
def test_github_is_left_alone_until_a_rate_limit_ends(http, client, status, answer, headers):
    http.post(f"{API}/graphql", status=status, json=answer, headers=headers)
    for _ in range(2):
        with pytest.raises(Unreachable, match="rate limit"):
            reads.repos(client, ["acme/shop"])
    assert len(http.calls) == 1


def test_an_outage_ends_a_batched_read_after_a_few_requests(http, client):
    http.post(f"{API}/graphql", status=504)
    with pytest.raises(Unreachable):
        reads.issues(client, [f"issue-{number}" for number in range(120)])
    assert len(http.calls) <= 15


def test_a_write_to_a_renamed_repo_follows_the_redirect(http, client):
    moved = f"{API}/repositories/7/pulls/1"
    http.patch(API + PULL, status=307, headers={"Location": moved})
    arrived = http.patch(moved, json={}, match=[responses.matchers.json_params_matcher({"body": "New"})])
    writes.edit_pull_request(client, "acme/shop", 1, "New")
    assert arrived.call_count == 1


def test_secrets_are_unknown_to_a_token_that_may_not_list_them(http, client):
    http.get(f"{API}/repos/acme/shop/actions/secrets", status=403, json={"message": "Forbidden"})
    assert reads.secret_names(client, "acme/shop") is None
