import re

from playwright.sync_api import expect

from foundry_gh.core.digest import digest
from foundry_gh.core.task import State
from tests.harness.agent import ASK, BUILD, FIX, ends_with, report, until, write
from tests.harness.reviewers import all_report
from tests.web.invented import add_task

MARKUP = '<img src=x onerror="alert(1)"> & </title><b>tax</b>'


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_a_task_is_watched_from_queued_to_merged_and_steered_with_no_reload(foundry, ci_repo, agent, web, page):
    link, questions = web.start("--port", 0), []
    page.goto(link)
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    page.evaluate("window.sameLoad = true")

    foundry.run("halt")
    issue = ci_repo.open_issue(MARKUP)
    foundry.run("spawn", "acme/shop", issue.number)
    expect(page.locator("#queued a")).to_have_count(1)

    task = page.context.new_page()
    task.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    task.goto(f"{link}tasks/shop-issue-1")
    task.evaluate("window.sameLoad = true")
    state, message = task.locator(".verdict .badge"), task.get_by_label("Message")
    expect(state).to_have_text("Queued")
    message.fill("Round half up")

    with agent.pausing(BUILD, {"say": f"Reading {MARKUP}\n"}, write("tax.py")) as arrived:
        foundry.run("resume")
        arrived()
        expect(state).to_have_text("Running")
        expect(page.locator("#running a")).to_have_count(1)
        expect(task.get_by_role("log")).to_contain_text(f"Reading {MARKUP}")
        expect(message).to_be_focused()
        task.keyboard.press("Tab")
        task.keyboard.press("Enter")
        expect(task.locator("#reply")).to_contain_text("Sent to")
        expect(message).to_be_empty()
        until(lambda: agent.heard("Round half up"))
    expect(state).to_have_text("Reviewing")
    expect(task.locator(".timeline")).to_contain_text("steer by web")

    pr = until(lambda: issue.pulls)[0]
    all_report(pr)
    foundry.run("check")
    press(task, f"Merge {pr.head[:7]}")
    expect(state).to_have_text("Merged")
    expect(page.locator("#merged li")).to_contain_text("acme/shop#1")
    assert (pr.state, questions) == ("MERGED", [f"Merge {pr.head[:7]} into trunk?"])
    assert page.evaluate("window.sameLoad") and task.evaluate("window.sameLoad")
    task.get_by_role("link", name="Diff").click()
    expect(task.locator(".file summary")).to_contain_text(["tax.py"])


def test_findings_and_the_diff_stay_text_and_each_button_does_its_job(foundry, github, ci_repo, agent, web, page):
    agent.on(BUILD, write("tax.html", f"{MARKUP}\n"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue(MARKUP, "Show `<script>alert(1)</script>` as it is."))
    finding = digest("claude", "app.py", f"Escape {MARKUP}")[:6]
    agent.on(FIX, write("tax.py"), report(answers=[{"id": finding, "reply": "It is <i>escaped</i> now."}]))
    all_report(pr, claude=f"Escape {MARKUP}")
    foundry("check")
    agent.on(FIX, write(".github/workflows/ci.yml", "name: CI\non: [push]\n"), report())
    foundry("steer", "shop-issue-1", "Run CI on each push")

    token, requests = foundry.env.pop("GH_TOKEN"), len(github.requests)
    page.goto(web.start("--port", 0))
    page.locator("#attention").get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    for tab, texts in {
        "Findings": ["Round 1", f"Escape {MARKUP}", "Answered: It is <i>escaped</i> now."],
        "Diff": [f"+{MARKUP}", "+on: [push]", "not yet on the PR"],
        "Spec": ["<script>alert(1)</script>"],
        "Activity": ["Run CI on each push"],
    }.items():
        page.get_by_role("link", name=tab).click()
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("main img, main script")).to_have_count(0)
    assert len(github.requests) == requests

    web.stop()
    foundry.env["GH_TOKEN"] = token
    web.start()
    page.on("dialog", lambda dialog: dialog.accept())
    reply, state = page.locator("#reply"), page.locator(".verdict .badge")
    press(page, "Approve")
    expect(state).to_have_text("Reviewing")
    assert "on: [push]" in pr.file(".github/workflows/ci.yml")
    agent.on(ASK, {"say": "Because it is simpler."})
    page.get_by_label("Message").fill("Why this way?")
    press(page, "Ask")
    expect(page.locator(".questions details")).to_have_text(re.compile(r"Why this way\?\s+Because it is simpler."))
    press(page, "Nudge")
    expect(reply).to_contain_text("Renewed the deadlines")
    press(page, "Kill")
    expect(page.locator(".verdict")).to_contain_text("Killed by web")
    press(page, "Respawn")
    expect(page.locator(".verdict")).not_to_contain_text("Killed by web")


def test_a_task_is_started_answered_and_resumed_from_the_page(foundry, ci_repo, agent, web, page):
    foundry.env["KNOWN_PROJECTS"] = "acme/shop"
    agent.on(BUILD, ends_with("question", "Round `tax` up?"), times=1)
    foundry.run("halt")
    page.goto(web.start("--port", 0))
    page.get_by_role("link", name="New task").click()
    page.get_by_label("What to do").fill("Add tax")
    press(page, "Start the task")
    press(page, "Resume everything")
    page.locator("#attention").get_by_role("link", name="Add tax").click()
    expect(page.locator("#message code")).to_have_text("tax")
    page.get_by_label("Message", exact=True).fill("Round down.")
    press(page, "Reply")
    assert until(lambda: agent.heard("Round down."))


def test_an_open_page_catches_up_after_the_server_restarts(foundry, ci_repo, web, page):
    link = web.start("--port", 0)
    page.goto(link)
    expect(page.locator("#connection")).to_have_text("Live")
    web.stop()
    expect(page.locator("#connection")).to_have_text("Reconnecting")

    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    assert web.start() == link
    expect(page.locator("#reviewing")).to_contain_text("Add tax")
    expect(page.locator("#connection")).to_have_text("Live")


def test_the_board_is_searched_by_keyboard_and_every_page_fits_a_phone(engine, link, page):
    add_task(engine, 1, "Add a dark theme", "ready", plan="looks", costs=[1.5])
    add_task(engine, 2, "Écrire " + "long" * 40, "attention", repo="acme/site", agent="claude", plan="looks")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(link)
    titles = page.locator(".rows a")
    expect(titles).to_have_text([re.compile("Écrire"), "Add a dark theme"])
    expect(page.locator("#connection")).to_have_text("Live")
    page.keyboard.type("/DARK")
    expect(titles).to_have_text(["Add a dark theme"])
    page.get_by_label("Agent").select_option("claude")
    expect(page.get_by_text("No task matches")).to_be_visible()
    page.get_by_label("Search tasks").fill("écrire")
    expect(titles).to_have_text([re.compile("Écrire")])
    titles.focus()
    add_task(engine, 3, "Écrire more", "attention", agent="claude")
    expect(titles).to_have_count(2)
    expect(titles.last).to_be_focused()

    for path in ("", "tasks/site-issue-2", "plans", "plans/looks", "stats"):
        page.goto(link + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_a_plan_of_500_tasks_is_drawn_in_order_and_changes_colour_live(engine, link, page):
    with engine.registry.transaction():
        for n in range(1, 501):
            needs = tuple(f"shop-issue-{other}" for other in {n // 2, n // 7} if other)
            add_task(engine, n, f"{n} {MARKUP}", plan="big/one", depends_on=needs)
    page.goto(f"{link}plans")
    page.get_by_role("link", name="big/one").click()
    expect(page.locator(".graph a")).to_have_count(500)
    boxes = page.locator(".graph a").evaluate_all(
        "links => links.map(a => [parseInt(a.querySelector('text').textContent), a.querySelector('rect').getBBox()])"
        ".map(([n, box]) => [n, [box.x, box.y]])"
    )
    at = {n: tuple(place) for n, place in boxes}
    assert len(set(at.values())) == 500
    assert all(at[n][0] > at[n // 2][0] for n in range(2, 501))

    first = page.locator(".graph a[href$='-issue-1'] rect")
    grey = first.evaluate("rect => getComputedStyle(rect).stroke")
    engine.registry.update_task("shop-issue-1", state=State.MERGED)
    expect(first).not_to_have_css("stroke", grey)
    expect(page.locator(".legend")).to_contain_text("Merged 1")
