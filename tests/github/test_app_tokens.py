"""Installation tokens: shared, renewed before they expire, and handed to git afresh."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from foundry_gh.github.app import RENEW_BEFORE, App
from foundry_gh.github.client import BadToken, web_url
from tests.standin.app import APP_ID, pem, private_key


@pytest.fixture
def new_process(github, shop, tmp_path):
    github.app.install(shop)
    (tmp_path / "key.pem").write_text("\ufeff" + pem(private_key()).replace("\n", "\r\n"))
    return lambda: App(github.url, str(APP_ID), tmp_path / "key.pem", tmp_path / "app.json")


def test_processes_that_ask_at_once_share_one_token(github, shop, new_process):
    with ThreadPoolExecutor() as pool:
        tokens = set(pool.map(lambda app: app.token_for(shop.name), [new_process() for _ in range(4)]))
    assert tokens == set(github.app.tokens) and len(github.requests) == 2


def test_a_token_in_its_last_minutes_is_renewed(github, shop, new_process):
    app, github.app.token_life = new_process(), RENEW_BEFORE - 5
    assert app.token_for(shop.name) != app.token_for(shop.name)


def test_a_process_takes_up_a_new_key(new_process, tmp_path):
    app = new_process()
    (tmp_path / "key.pem").write_text(pem(private_key("deleted")))
    with pytest.raises(BadToken):
        app.installations()
    (tmp_path / "key.pem").write_text(pem(private_key()))
    assert len(app.installations()) == 1


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.acme.test/api/v3", "https://api.acme.test"),
    ],
)
def test_the_site_is_found_from_its_api(api, web):
    assert web_url(api) == web
