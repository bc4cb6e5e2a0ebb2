"""Left alone: what lasts is told once, and again when it is over."""

import time

import psutil
import pytest

from tests.harness.agent import until
from tests.harness.reviewers import all_report
from tests.telegram.standin import Telegram

HOUR, DAY = 3600, 86400


@pytest.fixture
def heard(foundry, clock):
    """Counts the messages on the phone that hold some words."""
    with Telegram(clock.now) as telegram:
        foundry.env |= telegram.settings
        yield lambda words: sum(words in message.text for message in telegram.messages)
        foundry.settle()


def cron(foundry, clock, times, every=HOUR):
    for _ in range(times):
        clock.advance(every)
        foundry("orchestrate", code=None)


def test_a_revoked_token_is_told_and_no_task_stays_ready(foundry, github, ci_repo, clock, heard):
    all_report(foundry.work_until_pr(ci_repo.open_issue("Add tax")))
    foundry("check")
    assert foundry.status().state == "ready"

    token, github.token = github.token, "another"
    cron(foundry, clock, 3)
    assert heard("from its work:\nGitHub does not accept the token. Set GH_TOKEN") == 1
    assert foundry.status().state == "attention" and not heard(": needs you")

    github.token = token
    cron(foundry, clock, 2)
    assert heard("This is over") == 1 and foundry.status().state == "ready"


def test_cron_tells_of_broken_settings_and_a_damaged_registry(foundry, ci_repo, clock, heard):
    foundry("orchestrate")
    phone = "".join(f"{name}={foundry.env.pop(name)}\n" for name in list(foundry.env) if name.startswith("TG_"))
    settings, registry = foundry.home / "config.local.env", foundry.home / "registry.db"
    settings.write_text(f'DEFAULT_MODEL="codex\nMAX_RETRIES=many\nCOLOUR=red\n{phone}')
    cron(foundry, clock, 2)
    assert heard("Foundry cannot work.") == heard("line 1: this quote is never closed") == 1
    settings.write_text(phone)
    cron(foundry, clock, 1)
    assert heard("working again") == 1

    registry.write_bytes(b"rubbish" * 1000)
    cron(foundry, clock, 2)
    assert heard("Move that file away") == 1
    registry.unlink()
    cron(foundry, clock, 2)
    assert heard("working again") == 2


def test_the_daemon_tells_of_a_missing_repo_and_broken_settings_and_reports(foundry, github, ci_repo, clock, heard):
    foundry.env |= {"POLL_SECONDS": "0.2", "KNOWN_PROJECTS": "acme/shop,acme/gone", "MORNING_REPORT": "8:00"}
    daemon = foundry.start("daemon")
    try:
        until(lambda: "acme/gone" in daemon.printed(1))
        clock.advance(DAY)
        until(lambda: heard("from its work") and heard("morning report"))
        github.add_repo("acme/gone", {"README.md": "Back.\n"})
        clock.advance(HOUR)
        until(lambda: heard("This is over"))
        (settings := foundry.home / "config.local.env").write_text("MAX_RETRIES=many\n")
        until(lambda: heard("MAX_RETRIES is 'many'"))
        settings.unlink()
        until(lambda: heard("working again"))
    finally:
        psutil.Process(daemon.pid).terminate()
        assert "Traceback" not in daemon.wait().err
    assert heard("from its work") == heard("This is over") == heard("cannot work") == 1


def test_a_quiet_week_has_its_report_its_heartbeat_and_a_warning_of_expiry(foundry, github, ci_repo, clock, heard):
    expiry = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(clock.now() + 8 * DAY))
    serve = github.serve
    github.serve = lambda *request: serve(*request) | {"GitHub-Authentication-Token-Expiration": expiry}
    foundry.env |= {"MORNING_REPORT": "08:00", "HEARTBEAT_URL": f"{github.url}/ping/secret-key?a=1"}
    cron(foundry, clock, 1)
    assert not heard("")
    clock.advance(3 * DAY, asleep=True)
    cron(foundry, clock, 2, every=0)
    assert heard("All quiet") == heard("token expires on") == 1 and heard("") == 2
    assert sum(request.path == "/ping/secret-key" for request in github.requests) == 2
    assert "secret-key" not in foundry("config").out + foundry("events").out


def test_a_push_that_always_fails_ends_in_attention_with_its_cause(foundry, ci_repo, clock):
    (hook := ci_repo.path / "hooks/pre-receive").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho try >> tries; echo Internal Server Error; exit 1\n")
    hook.chmod(0o755)
    issue = ci_repo.open_issue("Add tax")
    cron(foundry, clock, 7, every=600)
    assert foundry.status().state == "attention" and "Internal Server Error" in foundry.status().reason
    assert (ci_repo.path / "tries").read_text().count("try") == 6 and len(foundry.notices()) == 1
    hook.unlink()
    foundry("nudge", "shop")
    assert issue.pulls


def test_a_status_comment_that_always_fails_backs_off_is_told_once_and_catches_up(foundry, github, ci_repo, clock):
    foundry("halt")
    issue = ci_repo.open_issue("Add tax")
    github.fail("POST .*/comments", 500)
    cron(foundry, clock, 6, every=600)
    writes = sum(request.writes for request in github.requests)
    cron(foundry, clock, 2)
    assert sum(request.writes for request in github.requests) == writes
    assert sum("cannot write the status comment" in notice for notice in foundry.notices()) == 1

    github.faults.clear()
    cron(foundry, clock, 1)
    assert len(issue.comments) == 1 and "No status comment is waiting" in foundry.notices()[-1]
