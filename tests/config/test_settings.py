from pathlib import Path

import pytest
from msgspec.structs import replace

from foundry_gh.config import github_token, load_settings, runner_environment, secret_values
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import AgentModel, Price, ReviewMode

BASH = r"""#!/usr/bin/env bash
set -euo pipefail
WORK=~/work
export MAX_RETRIES=3   # it's enough
MAX_CONCURRENT="${MAX_CONCURRENT:-2}"; review_mode = Local
: "${MAX_TASK_USD:=12.5}"
declare -a KNOWN_PROJECTS=(
  "$HOME/my shop"   # the main one (for now)
  # ~/retired
  ${WORK}/api 'acme/site'
)
KNOWN_PROJECTS+=("${ELSEWHERE:-/srv}/a,b")
SANDBOX=OFF
SANDBOX_READ="~/sdk, /opt/my tools"
CODEX_COMMAND=python "/opt/my agent.py" --acp
CODEX_PRICE="1.25, 10"
DEFAULT_MODEL=Claude:opus
GH_TOKEN='se#cret$value'
MAX_OPEN_PRS= # as it comes
export GH_TOKEN
"""


@pytest.fixture
def load(tmp_path):
    def load(text="", **environ):
        (tmp_path / ".foundry").mkdir(exist_ok=True)
        (tmp_path / ".foundry/config.local.env").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings({"HOME": str(tmp_path), **environ})

    return load


def test_with_no_file_the_defaults_are_safe(tmp_path):
    settings = load_settings({"HOME": str(tmp_path)})

    assert settings.home == tmp_path / ".foundry"
    assert settings.sandbox and not settings.auto_merge_low_risk
    assert settings.enabled_backends == ("codex", "claude", "gemini")
    assert settings.escalation_ladder == (AgentModel("claude", "opus"), AgentModel("codex"))
    assert settings.agents["gemini"].command == ("gemini", "--acp")
    assert (settings.known_projects, settings.max_task_usd, settings.mcp_servers) == ((), None, {})


@pytest.mark.parametrize("saved", [BASH, "\ufeff" + BASH.replace("\n", "\r\n"), BASH.replace(" ", "\xa0").rstrip()])
def test_a_file_written_for_bash_means_what_it_says(load, tmp_path, saved):
    settings = load(saved)

    assert settings.known_projects == (f"{tmp_path}/my shop", f"{tmp_path}/work/api", "acme/site", "/srv/a,b")
    assert (settings.max_retries, settings.max_concurrent, settings.max_task_usd) == (3, 2, 12.5)
    assert (settings.review_mode, settings.sandbox, settings.max_open_prs) == (ReviewMode.LOCAL, False, 10)
    assert settings.sandbox_read == (tmp_path / "sdk", Path("/opt/my tools"))
    assert settings.agents["codex"].command == ("python", "/opt/my agent.py", "--acp")
    assert settings.agents["codex"].price == Price(1.25, 10)
    assert settings.default_model == AgentModel("claude", "opus")
    assert github_token(settings) == "se#cret$value"


def test_the_environment_wins_and_each_value_knows_its_source(load):
    settings = load("\nMAX_RETRIES=2\nMAX_CONCURRENT=2\nGH_TOKEN=saved", MAX_CONCURRENT="8", GH_TOKEN="")

    assert (settings.max_retries, settings.max_concurrent, github_token(settings)) == (2, 8, "saved")
    assert settings.sources["MAX_RETRIES"].origin == f"{settings.local_file}, line 2"
    assert settings.sources["MAX_CONCURRENT"].origin == "environment"
    assert settings.sources["SANDBOX"].origin == "default"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("GH_TOKEN=$(gh auth token)", "never executed"),
        ('GH_TOKEN="`gh auth token`"', "never executed"),
        ("source other.env", "not NAME=value"),
        ("MAX_RETRYS=3", "Did you mean MAX_RETRIES?"),
        ("MAX_RETRYS=${MAX_RETRYS:-3}", "Did you mean MAX_RETRIES?"),
        ("CLAUDE_MODLE=opus", "Did you mean CLAUDE_MODEL?"),
        ("CLADUE_COMMAND=claude", "Did you mean CLAUDE_COMMAND?"),
        ("MAX_TASK_USD=1,5", "plain number"),
        ("MAX_TASK_USD=$5", "plain number"),
        ("AGENT_TIMEOUT=nan", "plain number"),
        ("MAX_RETRIES=2.5", "whole number"),
        ("TG_ALLOWED_USERS=@maria", "users' numbers"),
        ("TG_CHAT_ID=Shop", "chat's number"),
        ("NOTIFY_URLS=hooks.example/secret", "is '***'"),
        ("SANDBOX=of", "true or false"),
        ("ENABLED_BACKENDS=codex,cluade", "claude, codex, gemini"),
        ("SANDBOX_READ=$NOWHERE/", "$NOWHERE is not set"),
        ("KNOWN_PROJECTS=(a/b\nSANDBOX=on", "never closed"),
        ('CODEX_MODEL="big\nCLAUDE_MODEL="opus"', "never closed"),
        ("FOUNDRY_HOME=/elsewhere", "in the environment"),
        ("CODEX_MODEL=" + "${A:-" * 2000, "nested too deeply"),
        ("A=xx;" + "A=$A$A;" * 40, "grows past"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_and_line(load, line, said):
    with pytest.raises(FoundryError, match=r"config\.local\.env, line 2: .*$") as error:
        load(f"# mine\n{line}\n")
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("saved", "said"), [(b"#" * 300_000, "larger than"), ("A=1".encode("utf-16"), "UTF-8")], ids=len
)
def test_a_file_that_is_not_settings_is_refused(load, saved, said):
    with pytest.raises(FoundryError, match=said):
        load(saved)


def test_one_line_adds_an_agent_or_a_server(load):
    text = 'OPENCODE_COMMAND="opencode acp"\nOPENCODE_MODEL=qwen\nMCP_DOCS="docs-server --quiet"\n'

    assert load(text).enabled_backends == ("codex", "claude", "gemini", "opencode")
    assert load(text).agents["opencode"].model == "qwen"
    assert load(text).mcp_servers == {"docs": ("docs-server", "--quiet")}
    assert load(text, ENABLED_BACKENDS="Claude").enabled_backends == ("claude",)
    assert load(ENABLED_BACKENDS="mine", MINE_COMMAND="mine --acp").agents["mine"].command == ("mine", "--acp")


def test_other_programs_variables_are_neither_agents_nor_mistakes(load):
    text = "GIT_SSH_COMMAND='ssh -4'\nMCP_TIMEOUT=9\nhttps_proxy=http://proxy\nAGENT_ENV=DB_URL\nDB_URL=db\n"
    settings = load(text, PROMPT_COMMAND="history -a", FZF_DEFAULT_COMMAND="fd", MCP_LOG="1")

    assert (list(settings.agents), settings.mcp_servers) == (["claude", "codex", "gemini"], {})
    assert (settings.environ["https_proxy"], settings.environ["DB_URL"]) == ("http://proxy", "db")


def test_the_runner_gets_the_same_settings_and_nothing_of_the_actions_job(load):
    needed = {"SSH_AUTH_SOCK": "/agent", "no_proxy": "localhost", "ELSEWHERE": "/mnt", "MAX_RETRIES": "7"}
    needed |= {"DOCKER_HOST": "unix:///docker", "NOTIFY_URLS": "json://one"}
    settings = load(BASH, RUNNER_TRACKING_ID="job", ACTIONS_RUNTIME_TOKEN="t", GIT_DIR=".git", **needed)
    handed_down = runner_environment(settings)

    assert needed.items() <= handed_down.items()
    assert not {"RUNNER_TRACKING_ID", "ACTIONS_RUNTIME_TOKEN", "GIT_DIR"} & handed_down.keys()
    assert replace(load_settings(handed_down), environ={}, sources={}) == replace(settings, environ={}, sources={})


def test_a_path_in_the_file_counts_under_crons_bare_one(load, tmp_path):
    assert load('PATH="$HOME/bin:$PATH"', PATH="/bin").environ["PATH"] == f"{tmp_path}/bin:/bin"


@pytest.mark.parametrize(
    ("api", "host"),
    [
        ("https://api.github.com/", "github.com"),
        ("https://api.acme.ghe.com", "acme.ghe.com"),
        ("https://api.acme.example/api/v3", "api.acme.example"),
    ],
)
def test_without_a_token_gh_is_asked_about_the_right_host(load, tmp_path, api, host):
    settings = load(GITHUB_API_URL=api, PATH=str(tmp_path))
    with pytest.raises(FoundryError, match=f"No token for {host}.*gh auth login"):
        github_token(settings)

    (tmp_path / "gh").write_text('#!/bin/sh\necho "token-for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    assert github_token(settings) == f"token-for-{host}"


def test_secrets_come_from_the_file_and_the_environment(load):
    settings = load(
        "OPENAI_API_KEY=from-the-file", GH_TOKEN="from-the-environment", OTHER_TOKEN="x", USER="someone-else"
    )

    assert secret_values(settings) == ("from-the-environment", "from-the-file")


def test_each_notification_url_is_whole_and_secret(load):
    settings = load("NOTIFY_URLS='mailto://me:pw@host?to=a@b.c,d@e.f, slack://one/two'")

    assert settings.notify_urls == ("mailto://me:pw@host?to=a@b.c,d@e.f", "slack://one/two")
    assert set(settings.notify_urls) < set(secret_values(settings))


def test_a_reviewers_role_goes_to_an_enabled_agent(tmp_path):
    def roles(text):
        environ = {"HOME": str(tmp_path), "ENABLED_BACKENDS": "claude,codex", "REVIEW_AGENTS": text}
        return {role: str(agent) for role, agent in load_settings(environ).review_agents.items()}

    assert roles("Gemini = Codex, codex=claude:sonnet") == {"gemini": "codex", "codex": "claude:sonnet"}
    for text in ("claude", "codex=gemini", "judge=claude", "codex=claude,codex=codex"):
        with pytest.raises(FoundryError, match=r"REVIEW_AGENTS .* ROLE=AGENT"):
            roles(text)
