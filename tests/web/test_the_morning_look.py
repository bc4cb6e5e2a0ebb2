"""What a person sees and does in the morning. One browser, server and registry serve all of these."""

import re
import time
from functools import partial

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from foundry_gh.cli.tables import print_records, print_status
from foundry_gh.core.event_log import Event
from foundry_gh.core.events import AwaitsPerson
from foundry_gh.core.run import Answer, Outcome, Purpose, RunResult
from foundry_gh.core.snapshot import Snapshot
from foundry_gh.core.task import ReadOnlyTask, State
from foundry_gh.core.verdict import Point, Verdict
from foundry_gh.engine import transcript
from foundry_gh.notify.news import heading
from foundry_gh.reports import summary, views
from foundry_gh.reports.stats import stats
from foundry_gh.web.server import serving
from tests.rules import builder
from tests.web.conftest import checked_page
from tests.web.invented import add_run, add_task, open_engine

STEP = "Move the checkout service to the new billing API, which replaces the old one: step"


def seed(engine):
    for number in range(100, 116):
        add_task(
            engine, number, f"Stuck {number}", "attention", reason="Fix `tax.py`, or: foundry respawn shop-issue-100"
        )
    for number in range(10, 17):
        add_task(engine, number, f"Under review {number}", "reviewing")
    add_task(engine, 1, "Add tax", "reviewing", waits_for_person=True, reason="The PR is a draft.", costs=[None])
    add_task(engine, 2, "Merged last night", "merged", hours=9, costs=[1], archived=True)
    add_task(engine, 3, "Merged long ago", "merged", hours=24 * 90, costs=[1], archived=True)
    add_task(engine, 4, "Halted", "attention", halted="Halted by web.")
    add_task(engine, 5, "Killed", "attention", killed="Killed by web.")
    for n in range(1, 11):
        state = "merged" if n < 7 else "attention" if n == 7 else "queued"
        add_task(
            engine,
            n,
            f"{STEP} {n}",
            state,
            repo="acme/pay",
            plan="billing",
            depends_on=(f"pay-issue-{n - 1}",)[: n - 1],
        )


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    engine = open_engine(tmp_path_factory.mktemp("morning"))
    with engine.registry.transaction():
        seed(engine)
    return engine


@pytest.fixture(scope="module")
def link(engine):
    with serving(partial(open_engine, engine.settings.home), 0) as link:
        yield link


@pytest.fixture(scope="module")
def page(browser):
    with checked_page(browser) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        yield page


def cells(page, table, row):
    return page.get_by_label(table, exact=True).locator("tr", has_text=row).locator("td").all_inner_texts()


def test_a_pr_that_waits_for_a_person_needs_you_everywhere(engine, link, page, capsys):
    page.goto(link)
    expect(page.locator("#attention #task-shop-issue-1")).to_contain_text("The PR is a draft.")
    view = views.view(engine, "shop-issue-1")
    print_status([view], time.time())
    assert (view.state, view.needs_you) == ("reviewing", True) and "needs you" in capsys.readouterr().out
    assert "needs you" in summary.of_task(engine, view.id)
    notice = Event(at=0, awake=0, task=view.id, text="").about(AwaitsPerson("abc", "draft"))
    assert heading(notice) == "shop-issue-1: needs you"


def test_all_that_need_you_are_shown_and_the_rest_by_latest_change(engine, link, page):
    engine.log("shop-issue-10", "steer", "Round up.")
    page.goto(link)
    expect(page.locator("#attention li", has_text="Stuck")).to_have_count(16)
    expect(page.locator("#reviewing li a")).to_have_text([f"Under review {n}" for n in (10, 16, 15, 14, 13)])


def test_what_merged_last_night_outlasts_the_cleanup_and_the_archive_is_searched(link, page):
    page.goto(f"{link}?repo=acme/shop")
    expect(page.locator("#merged li a")).to_have_text(["Merged last night"])
    page.get_by_label("Search tasks").fill("LONG ago")
    expect(page.locator(".rows a")).to_have_text(["Merged long ago"])


def test_a_number_finds_its_task_and_the_command_in_a_reason_is_selected_by_a_click(link, page):
    page.goto(link)
    page.locator("#task-shop-issue-100 .command").click()
    assert page.evaluate("getSelection().toString()") == "foundry respawn shop-issue-100"
    expect(page.locator("#task-shop-issue-100 code").first).to_have_text("tax.py")
    page.get_by_text("What the letters mean").click()
    expect(page.get_by_text("Codex approved")).to_be_visible()
    page.get_by_label("Search tasks").fill("#1")
    expect(page.locator(".rows a")).to_have_text(["Add tax", f"{STEP} 1"])


def test_a_red_review_of_a_plan_needs_you_and_shows_its_findings(engine, link, page):
    fields = {"plan": "cards", "read_only": ReadOnlyTask.GOAL, "waits_for_person": True, "reason": "Red: no."}
    task = add_task(engine, 6, "Review all of cards", "closed", **fields)
    red = Verdict("changes", "Half.", (Point("No card expires.", True),))
    add_run(engine, task, Purpose.REVIEW, RunResult(Outcome.DONE, verdict=red), reviewer="claude")
    page.goto(link)
    expect(page.locator("#attention")).to_contain_text("Review all of cards")
    page.goto(f"{link}plans/cards")
    expect(page.locator(".graph a.attention")).to_contain_text("Needs you")
    page.locator(".holder a").click()
    expect(page.locator(".round")).to_contain_text("No card expires.")
    expect(page.locator(".buttons button")).to_have_text(["Respawn", "Close"])


def test_a_plan_opens_on_the_task_that_holds_the_rest_up(link, page):
    page.goto(f"{link}plans/billing")
    expect(page.locator(".holder")).to_have_text(re.compile(f"{STEP} 7 holds up 3 tasks"))
    expect(page.locator(".graph a[href$='-7']")).to_be_in_viewport(ratio=0.99)
    titles = page.locator(".graph a svg").all_text_contents()
    assert all(f"step {n}" in title for n, title in enumerate(titles, 1))


def test_the_page_and_the_terminal_print_the_same_time_to_merge_by_githubs_clock(engine, link, page, capsys):
    for repo, seconds in (("acme/quick", 19), ("acme/slow", 2.6 * 3600)):
        task = add_task(engine, 1, "Timed", "merged", repo=repo, hours=12, costs=[0.5] * 12)
        engine.registry.update_task(task.id, merged_at=task.created_at + seconds)
    page.goto(f"{link}stats")
    print_records("Repo", stats(engine).by_repo)
    printed = " ".join(capsys.readouterr().out.split())
    for repo, took in (("acme/quick", "19 s"), ("acme/slow", "3 h")):
        shown = cells(page, "By repo", repo)
        assert shown[3] == took and " ".join([repo, *shown]) in printed


def test_tasks_that_never_ran_change_no_figure(engine, link, page):
    add = partial(add_task, engine, repo="acme/calm")
    add(1, "One fix", "merged", costs=[1, 1]), add(2, "Two fixes", "merged", costs=[1, 1, 1], archived=True)
    for number in range(3, 13):
        add(number, "Never ran", "queued" if number % 2 else "closed")
    page.goto(f"{link}stats")
    assert cells(page, "By repo", "acme/calm") == ["2", "100%", "0", "50 min", "1.5", "unknown", "$5.00"]


def test_a_days_spend_is_read_without_a_mouse(engine, link, page):
    day = time.localtime(add_task(engine, 7, "Dear", "merged", hours=24 * 5, costs=[12.5]).created_at)
    page.goto(f"{link}stats")
    row = page.get_by_role("row", name=re.compile(f"^{time.strftime('%b', day)} {day.tm_mday} "))
    desktop = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    row.get_by_role("rowheader").scroll_into_view_if_needed()
    expect(row.get_by_text("$12.50")).to_be_in_viewport(ratio=0.9)
    page.set_viewport_size(desktop)


def test_a_spend_that_is_unknown_is_not_shown_as_nothing(tmp_path, page):
    add_task(open_engine(tmp_path), 1, "Unpriced", "merged", costs=[None])
    with serving(partial(open_engine, tmp_path), 0) as link:
        page.goto(link)
        expect(page.locator(".facts")).to_contain_text("Spend in 24 h unknown")
        page.goto(f"{link}stats")
        expect(page.locator("main")).not_to_contain_text("$")
        page.goto("about:blank")


def test_every_round_stays_after_an_escalation_and_a_push(engine, link, page):
    task = add_task(engine, 8, "Rounds", "reviewing")
    for reply in ("It is fine.", "Mended."):
        result = RunResult(Outcome.DONE, answers=(Answer("f1", reply),))
        add_run(engine, task, Purpose.FIX, result, key="same", head="a" * 40, findings=(builder.finding("Slow."),))
    review = builder.verdict_review("codex", "changes", builder.blocking("It leaks."), commit="b" * 40)
    pr = replace(builder.pr_case().pr, head="c" * 40, reviews=(review,))
    engine.save_snapshot(task.id, Snapshot(pr=pr))
    page.goto(f"{link}tasks/{task.id}/findings")
    expect(page.locator(".round")).to_have_count(3)
    for text in ("It is fine.", "Mended.", "It leaks."):
        expect(page.locator(".round", has_text=text)).to_have_count(1)


def test_each_answer_stands_beside_its_question_and_an_empty_one_is_called_that(engine, link, page):
    task = add_task(engine, 9, "Asked", "reviewing")
    runs = [add_run(engine, task, Purpose.ASK, None, question=text) for text in ("Why?", "Where?")]
    page.goto(f"{link}tasks/{task.id}")
    for run, answer in zip(runs, ("", "In `tax.py`."), strict=True):
        engine.registry.update_run(run.id, result=RunResult(Outcome.DONE, summary=answer), ended_at=time.time())
    expect(page.locator(".questions details")).to_have_text(
        [re.compile(r"Where\?\s+In tax.py."), re.compile(r"Why\?\s+codex gave an empty answer")]
    )


def test_a_draft_is_kept_a_paused_transcript_says_so_and_a_new_run_is_followed(engine, link, page):
    task = add_task(engine, 20, "Watched", "running", costs=[1])
    (run,) = engine.registry.runs(task.id)
    path = transcript.path_of(engine.settings, run.id)
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"09:30:00 agent   Step {n}.\n" for n in range(100)))
    page.goto(f"{link}tasks/{task.id}")
    page.get_by_label("Message").fill("Round half up")
    page.get_by_role("link", name="Diff").click()
    expect(page.get_by_label("Message")).to_have_value("Round half up")

    page.goto(f"{link}tasks/{task.id}?run={run.id}")
    page.get_by_role("log").evaluate("log => log.scrollBy(0, -300)")
    expect(page.locator("#connection")).to_have_text("Paused")
    page.get_by_role("button", name="Go to the end").click()
    expect(page.locator("#connection")).to_have_text("Live")

    # Respawning needs GitHub, so the press is answered here. test_in_a_browser.py has the real one.
    page.route("**/do", lambda route: route.fulfill(body="Starting again."), times=1)
    new = add_run(engine, task, Purpose.BUILD, None)
    page.get_by_role("button", name="Respawn").click()
    expect(page.locator(f"#run-{new.id}")).to_be_visible()


@pytest.mark.parametrize(("number", "buttons"), [(4, ["Resume", "Close"]), (5, ["Respawn", "Close"]), (2, [])])
def test_only_the_buttons_that_apply_are_shown(link, page, number, buttons):
    page.goto(f"{link}tasks/shop-issue-{number}")
    expect(page.locator(".buttons button")).to_have_text(buttons)


def test_an_archived_task_is_read_once_and_again_only_when_it_changes(engine, monkeypatch):
    task = add_task(engine, 1, "Old", "closed", repo="acme/old", costs=[1], archived=True)
    assert stats(engine, "acme/old").total.merge_rate == 0
    engine.registry.update_task(task.id, state=State.MERGED)
    add_run(engine, task, Purpose.ASK, RunResult(Outcome.DONE), usd=2)
    total = stats(engine, "acme/old").total
    assert (total.merge_rate, total.usd) == (1, 3)

    read, runs = [], engine.registry.runs
    monkeypatch.setattr(engine.registry, "runs", lambda task_id: read.append(task_id) or runs(task_id))
    assert stats(engine, "acme/old").total == total and task.id not in read
