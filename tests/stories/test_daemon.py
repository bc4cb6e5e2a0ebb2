"""The daemon: what it does unasked, and what it lives through."""

import time
from datetime import UTC, datetime, timedelta
from queue import Empty
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.request import urlopen

import psutil
import pytest
from apscheduler.schedulers.background import BackgroundScheduler

from foundry_gh.daemon import process
from foundry_gh.registry.locks import is_locked
from tests.harness.agent import BUILD, FIX, until, write
from tests.harness.app import become_the_app
from tests.harness.reviewers import all_report
from tests.telegram.standin import Telegram


@pytest.fixture
def start_daemon(foundry):
    foundry.env["POLL_SECONDS"] = "0.1"
    started = []

    def start(*options):
        started.append(daemon := foundry.start("daemon", *options))
        until(lambda: "Looking at GitHub" in daemon.printed(1))
        return daemon

    yield start
    for daemon in started:
        if psutil.pid_exists(daemon.pid):
            psutil.Process(daemon.pid).terminate()
            assert "Traceback" not in daemon.wait().err


def ticks(github, count):
    """The names of the next requests."""
    begin = len(github.requests)
    until(lambda: len(github.requests) >= begin + count)
    return [request.name for request in github.requests[begin : begin + count]]


def test_it_takes_a_label_to_ready_and_idles_on_one_request_a_tick(foundry, github, ci_repo, agent, start_daemon):
    assert "Nothing is watching" in foundry("status").out
    start_daemon()
    assert "already running" in foundry.run("daemon", code=4).err

    issue = ci_repo.open_issue("Add tax")
    pr = until(lambda: issue.pulls)[0]
    first = pr.head
    all_report(pr, claude="Wrong.")
    foundry.run("orchestrate")
    until(lambda: pr.head != first)
    all_report(pr)
    until(lambda: foundry.status().state == "ready")

    assert len(agent.heard(FIX)) == 1 and "Nothing is watching" not in foundry.run("status").out
    until(lambda: set(ticks(github, 5)) == {"query Fingerprints"})

    pr.comment("/foundry merge")
    until(lambda: pr.state == "MERGED")


def test_as_an_app_it_watches_each_installation_with_one_request_a_tick(foundry, github, ci_repo, start_daemon):
    site = github.add_repo("maria/site", {"README.md": "A site."})
    ci_repo.private = site.private = True
    become_the_app(foundry, ci_repo)
    github.app.install(site)
    foundry.env |= {"KNOWN_PROJECTS": "acme/shop,maria/site", "MAX_CONCURRENT": "0"}
    start_daemon()
    until(lambda: set(ticks(github, 4)) == {"query Fingerprints"})
    issues = [repo.open_issue("Add tax") for repo in (ci_repo, site)]
    until(lambda: all(issue.comments for issue in issues))
    assert len(github.app.tokens) == 2


def test_stopping_it_leaves_agents_running(foundry, ci_repo, agent, start_daemon):
    daemon = start_daemon()
    with agent.pausing(BUILD, write("tax.py")) as arrived:
        ci_repo.open_issue("Add tax")
        arrived()
        psutil.Process(daemon.pid).terminate()
        assert "Agents go on" in daemon.wait().err
    foundry.settle()
    assert ci_repo.pulls[0].changed_files == ["tax.py"] and len(agent.heard()) == 1


def test_it_lives_through_an_outage_a_night_asleep_and_changed_settings(foundry, github, ci_repo, clock, start_daemon):
    del foundry.env["KNOWN_PROJECTS"]
    daemon, settings = start_daemon(), foundry.home / "config.local.env"
    issue = ci_repo.open_issue("Add tax")
    settings.write_text("KNOWN_PROJECT=acme/shop\n")
    until(lambda: "Did you mean KNOWN_PROJECTS" in daemon.printed(1))

    github.fail(status=503)
    settings.write_text("KNOWN_PROJECTS=acme/shop\n")
    until(lambda: "HTTP 503" in foundry.run("status").out)
    ticks(github, 5)
    assert daemon.printed(1).count("HTTP 503") == 1
    github.faults.clear()
    pr = until(lambda: issue.pulls)[0]

    until(lambda: "to review" in foundry.status().reason)
    clock.advance(8 * 3600, asleep=True)
    ticks(github, 8)
    assert foundry.status().state == "reviewing" and not pr.reviews, "no deadline ran out in its sleep"


def test_it_slows_down_before_the_rate_limit_is_used_up(foundry, github, ci_repo, clock, start_daemon):
    def quiet():
        before = len(github.requests)
        time.sleep(1)
        return len(github.requests) == before

    daemon = start_daemon()
    ticks(github, 3)
    github.points_left = 100
    until(lambda: "looks less often" in daemon.printed(1))
    until(quiet)
    issue = ci_repo.open_issue("Add tax")
    assert quiet() and "looks less often" in foundry.run("status").out

    github.points_left = 5000
    clock.advance(3600)
    until(lambda: issue.pulls)


def test_it_serves_the_phone_and_the_dashboard_and_makes_up_a_missed_cleanup(foundry, ci_repo, clock, start_daemon):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    with Telegram(clock.now) as telegram:
        foundry.env |= telegram.settings
        daemon = start_daemon("--web")
        with urlopen((foundry.home / "web-link").read_text().strip()) as page:
            assert b"Add tax" in page.read()
        all_report(pr)
        ready = until(lambda: telegram.sent(": ready"))[0]
        until(lambda: not is_locked(foundry.home / "delivery.lock"))

        (settings := foundry.home / "config.local.env").write_text("MAX_RETRY=3\n")
        until(lambda: "No agent starts" in daemon.printed(1))
        later = ci_repo.open_issue("Add tips")
        telegram.press(ready, "Merge")
        until(lambda: telegram.sent("was merged") and later.comments)
        assert pr.state == "MERGED" and len(list(foundry.home.glob("runs/*"))) == 1
        psutil.Process(daemon.pid).terminate()
        assert telegram.token not in daemon.wait().err

        settings.unlink()
        clock.advance(2 * 86400, asleep=True)
        daemon = start_daemon()
        until(lambda: "Archived shop-issue-1" in daemon.printed(1) and later.pulls)
        until(lambda: "started the build." in daemon.printed(1))


def test_repos_that_cannot_be_read_and_a_late_label_event_stop_no_intake(foundry, github, ci_repo, start_daemon):
    github.add_repo("globex/bank", {"README.md": "A bank."}).needs_saml = True
    github.add_repo("globex/mine", {"README.md": "A mine."})
    github.before = lambda request: "mine" in str(request.body.get("variables")) and github.fail(times=1)
    foundry.env |= {"KNOWN_PROJECTS": "globex/bank,globex/mine,acme/shop", "MAX_CONCURRENT": "0"}
    issue = ci_repo.open_issue("Add tax", labelled_by="")
    issue.label_with_late_event()
    daemon = start_daemon()
    until(lambda: "SAML" in daemon.printed(1))

    issue.show_late_events()
    until(lambda: issue.comments)


@pytest.mark.parametrize(("jump", "moved"), [(-3600, -3600), (0, 0), (3600, 0)])
def test_its_timers_go_back_with_the_clock(monkeypatch, jump, moved):
    monkeypatch.setattr(process, "time", SimpleNamespace(time=Mock(side_effect=[0, jump]), monotonic=lambda: 0))
    scheduler, due = BackgroundScheduler(), datetime.now(UTC)
    scheduler.start(paused=True)
    scheduler.add_job(print, "interval", seconds=1, next_run_time=due)

    process.Daemon._wait_for(SimpleNamespace(_scheduler=scheduler), Mock(get=Mock(side_effect=[Empty, 15])))

    assert [job.next_run_time for job in scheduler.get_jobs()] == [due + timedelta(seconds=moved)]
    scheduler.shutdown()
