"""Each real agent behind the closed network."""

import pytest

from tests.agents.model_server import Run, Write
from tests.agents.real_agents import stand_in_for_sign_in_hosts, subscribe
from tests.agents.test_real_tasks import DONE
from tests.harness.agent import BUILD
from tests.sandbox.servers import Site


@pytest.mark.parametrize("subscribed", [False, True])
def test_an_agent_opens_a_pr_and_reaches_only_what_is_allowed(foundry, github, model, agent, subscribed):
    # It has no source, so no package manager's trial download keeps the command waiting longer than Codex does.
    repo = github.add_repo("acme/shop", {".github/workflows/ci.yml": "name: CI\non: [pull_request]\n"})
    if subscribed:
        subscribe(agent, foundry.user_home, model, expired=False)
        foundry.env |= stand_in_for_sign_in_hosts(model, foundry.folder)
    with Site() as service, Site() as other, Site() as users_proxy:
        # Any plain request that Foundry's proxy lets by ends at the user's.
        foundry.env |= {"SERVICE_PORTS": str(service.port), "HTTP_PROXY": f"http://127.0.0.1:{users_proxy.port}"}
        foundry.env |= {"NETWORK_ALLOW": "good.example", "NO_PROXY": "127.0.0.1"}
        tries = [f"localhost:{service.port}", "good.example", "bad.example", f"127.0.0.1:{other.port}"]
        tries += [
            f"--noproxy '' 127.0.0.1:{other.port}",
            f"--noproxy '*' --connect-to ::127.0.0.1:{other.port} bad.example",
        ]
        model.on(
            BUILD, Run("; ".join(f"curl -sS -m 60 {each}" for each in tries)), Write("tax.py", "RATE = 20\n"), DONE
        )

        pr = foundry.work_until_pr(repo.open_issue("Add tax"))

    assert pr.file("tax.py") and (service.connections, other.connections) == (1, 0)
    assert [line.split()[1] for line, _ in users_proxy.requests] == ["http://good.example/"]
    # The whole list, so none of the agent's own telemetry is in it.
    for line in ("`network: [bad.example]`", f"`SERVICE_PORTS={other.port}`"):
        assert model.heard(line) and line in pr.body and any(line in event.text for event in foundry.events())
