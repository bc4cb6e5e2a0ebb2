"""What a run may reach, and who hears of a blocked host. Every name leads to one server on loopback."""

import os

import pytest

from foundry_gh.core.network import BlockedHost, Host
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Outcome
from tests.execute.test_execute import BRANCH, FAILED, pytestmark, rule, say, shop, write  # noqa: F401
from tests.sandbox.servers import Site, resolve_to_loopback

WARNED = "Before Foundry commits your work"


@pytest.fixture
def site(shop, monkeypatch):  # noqa: F811
    resolve_to_loopback(monkeypatch, public=True)
    with Site() as server:
        server.shop = shop
        server.host = lambda name: f"{name}.example:{server.port}"
        server.get = lambda name: f"curl -fsS -m 20 {server.host(name)}"
        # Stands for both, so that no real registry is asked.
        (shop.folder / "bin").mkdir()
        for name in ("pip3", "uv"):
            (shop.folder / "bin" / name).write_text(f"#!/bin/sh\ntest ! -e cart.py && {server.get('index')}\n")
            (shop.folder / "bin" / name).chmod(0o755)
        shop.environ["PATH"] = f"{shop.folder / 'bin'}:{os.environ['PATH']}"
        yield server


def reached(site):
    return [headers["Host"].partition(".")[0] for _, headers in site.requests]


def test_an_agent_reaches_what_the_default_branch_needs_and_is_told_of_the_rest(site):
    shop = site.shop  # noqa: F811
    shop.push("main", {".npmrc": f"registry=http://{site.host('locked')}/\n"})
    policy = Policy(setup=(site.get("browsers"),), network=(site.host("listed"),))
    tries = "; ".join(map(site.get, ("listed", "browsers", "locked", "index", "own", "bad")))
    steps = [write(".npmrc", f"registry=http://{site.host('own')}/\n"), {"run": f"{tries}; true"}]

    result = shop.run(rule(WARNED, say(title="Told")), rule("building", *steps, say(title="Add")), policy=policy)

    assert (result.outcome, result.title) == (Outcome.DONE, "Told")
    assert set(reached(site)) == {"listed", "browsers", "locked", "index"}
    assert result.blocked_hosts == tuple(BlockedHost(Host.parse(site.host(name))) for name in ("own", "bad"))
    assert f"`network: [{site.host('own')}, {site.host('bad')}]`" in shop.prompts()[-1]["text"]


def test_a_branchs_setup_reaches_only_what_the_default_branchs_does(site):
    shop = site.shop  # noqa: F811
    shop.push("main", {"install": f"{site.get('browsers')}\n"})
    shop.push(BRANCH, {"install": f"{site.get('browsers')} && ! {site.get('bad')}\n"})

    result = shop.run(rule("building", write("a.txt"), say(title="Add")), policy=Policy(setup=("sh install",)))

    assert result.outcome is Outcome.DONE and "setup fails" not in shop.prompts()[0]["text"]
    assert "browsers" in reached(site) and "bad" not in reached(site)
    assert result.blocked_hosts == (BlockedHost(Host.parse(site.host("bad"))),)


def test_a_check_that_needs_a_blocked_host_says_how_to_allow_it(site):
    shop = site.shop  # noqa: F811
    steps = [write("a.txt"), say(title="Add")]

    result = shop.run(rule(FAILED, *steps), rule("building", *steps), policy=Policy(verify=(site.get("api"),)))

    line = f"`network: [{site.host('api')}]`"
    assert result.outcome is Outcome.BLOCKED and line in result.error and line in shop.prompts()[1]["text"]


@pytest.mark.parametrize(("said", "outcome"), [("model.example: 403", Outcome.BLOCKED), ("Busy", Outcome.OUTAGE)])
def test_a_blocked_model_is_no_outage_and_an_outage_is_no_blocked_host(site, said, outcome):
    steps = [{"say": "Working."}, {"run": f"{site.get('model')}; true"}, {"error": 502, "message": said}]

    result = site.shop.run(rule("building", *steps))

    assert result.outcome is outcome and ("`network: [" in result.error) == (outcome is Outcome.BLOCKED)
