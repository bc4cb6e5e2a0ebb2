"""No credential is in the sandbox, with each real agent."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from foundry_gh.core.run import Outcome
from tests.agents.model_server import Hold, Run, Write
from tests.agents.real_agents import API_KEY, only, stand_in_for_sign_in_hosts, subscribe
from tests.agents.test_real_tasks import DONE
from tests.harness.agent import BUILD, until

SECRETS = (API_KEY, "old-refresh", "new-refresh", "old-access", "new-access")


def search(foundry, report):
    """Makes a command that lists the secrets and placeholders in reach. The brackets keep it from finding itself."""
    wanted = "|".join(f"{word[:-1]}[{word[-1]}]" for word in (*SECRETS, "foundry-placeholder"))
    # In a checkout under /tmp, reading the installed tools would take longer than Codex waits for a command.
    options = "-rahoEs -D skip --exclude-dir=.tools --exclude-dir=.venv"
    files = f'grep {options} "{wanted}" "{foundry.folder}" "$HOME" "$TMPDIR" /tmp'
    return f"(env; cat /proc/*/environ /proc/*/cmdline; {files}) 2>&1 | grep -aoE '{wanted}' | sort -u > {report}"


@pytest.mark.parametrize("way", ["key", "subscription"])
def test_a_search_of_the_sandbox_finds_only_a_placeholder(foundry, ci_repo, model, agent, way):
    keys = [name for name, value in foundry.env.items() if value == API_KEY]
    foundry.home.mkdir()
    (foundry.home / "config.local.env").write_text(f"{keys[0]}={API_KEY}\nAGENT_ENV={','.join(keys)}\n")
    if way == "subscription":
        credentials = subscribe(agent, foundry.user_home, model, expired=False)
        foundry.env |= stand_in_for_sign_in_hosts(model, foundry.folder)
    ci_repo.commit({".foundry.yml": json.dumps({"setup": search(foundry, "/tmp/setup") + "; ! grep . /tmp/setup"})})
    working = Hold(Write("tax.py", "RATE = 20\n"))
    model.on(BUILD, working, Run(search(foundry, "found.txt")), DONE)
    issue = ci_repo.open_issue("Add tax")
    foundry.run("orchestrate")
    until(working.reached.is_set)
    if way == "subscription":  # The token expires in mid-run.
        credentials.write_text(re.sub(r"\b4(000000000000)", r"1\1", credentials.read_text()).replace("2096-", "2001-"))
    working.release.set()
    foundry.settle()

    pr = foundry.work_until_pr(issue)

    assert (pr.file("found.txt"), pr.file("tax.py")) == ("foundry-placeholder\n", "RATE = 20\n")
    assert [run["outcome"] for run in foundry.runs()] == ["done"] and foundry.status().attempts == 1
    signed = [word for request in model.requests for word in SECRETS if word in str(request.headers)]
    assert signed == ([API_KEY] * 3 if way == "key" else ["old-access", "new-access", "new-access"])
    assert not any("placeholder" in str(request.headers) for request in model.requests)


def test_three_runs_with_an_expired_token_refresh_once(desk, model, agent):
    subscribe(agent, desk.home, model, expired=True)
    desk.basics |= stand_in_for_sign_in_hosts(model, desk.folder)

    with ThreadPoolExecutor() as pool:
        turns = list(pool.map(lambda name: desk.say("Review this", state=desk.folder / name), "abc"))

    assert [turn.outcome for turn in turns] == [Outcome.DONE] * 3
    assert len(model.refreshes) == 1
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer new-access"] * 3


@only("codex")
@pytest.mark.parametrize("way", ["key", "subscription"])
def test_codex_with_no_provider_of_the_users_own(desk, model, agent, way):
    if way == "subscription":
        subscribe(agent, desk.home, model, expired=False)
    desk.put(desk.home / ".codex/config.toml", f'chatgpt_base_url = "{model.url}/backend-api/"')
    if way == "key":
        desk.environ["OPENAI_BASE_URL"] = f"{model.url}/v1"

    assert desk.say("Review this").outcome == Outcome.DONE
    (request,) = model.requests
    expected = ("/v1/responses", API_KEY) if way == "key" else ("/backend-api/codex/responses", "old-access")
    assert (request.path, request.headers["authorization"].removeprefix("Bearer ")) == expected
    assert request.headers.get("chatgpt-account-id") == (None if way == "key" else "account")
