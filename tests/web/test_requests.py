import re
import sys
from urllib.parse import urlsplit

import pytest
import requests

from foundry_gh.core.errors import FoundryError
from foundry_gh.engine import transcript
from foundry_gh.web.server import serving
from tests.harness.reviewers import all_report
from tests.web.invented import add_task, open_engine


def origin(link):
    return f"http://{urlsplit(link).netloc}"


def words(response):
    return " ".join(re.sub(r"<[^>]*>", " ", response.text).split())


def test_a_request_without_the_token_or_from_elsewhere_gets_nothing(engine, link):
    task, own = add_task(engine, 1, "A private title"), origin(link)
    paths = ("/", "/changes", "/static/style.css", "/wrong/", "/é/", f"{urlsplit(link).path[:-2]}/")
    kill = {"url": f"{link}tasks/{task.id}/do", "json": {"action": "kill"}}
    refused = [
        *(requests.get(own + path) for path in paths),
        requests.get(link, headers={"Host": "localhost.example"}),
        requests.get(link, headers={"Origin": "http://127.0.0.1:1"}),
        requests.post(**kill),
        requests.post(**kill, headers={"Origin": "null"}),
        requests.post(f"{own}/tasks/{task.id}/do", json=kill["json"], headers={"Origin": own}),
    ]
    assert {(response.status_code, response.text) for response in refused} == {(403, "")}
    assert not engine.registry.task(task.id).killed

    admitted = requests.get(link)
    assert "A private title" in admitted.text and not admitted.cookies
    assert (engine.settings.home / "web-link").stat().st_mode & 0o777 == 0o600


def test_a_merge_is_refused_unless_it_names_the_commit_that_is_there_now(foundry, ci_repo, web):
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    shown = pr.head
    foundry("steer", "shop-issue-1", "Add more")
    all_report(pr)
    foundry("check")
    link = web.start("--port", 0)

    def post(**body):
        return requests.post(f"{link}tasks/shop-issue-1/do", json=body, headers={"Origin": origin(link)})

    assert f"is now at {pr.head[:7]}, not {shown[:7]}" in post(action="merge", sha=shown).text
    assert [post(action=name).status_code for name in ("merge", "steer", "dance")] == [409, 409, 400]
    assert pr.state == "OPEN"


def test_a_long_board_is_paged_and_a_long_transcript_shows_its_end(engine, link):
    with engine.registry.transaction():
        for number in range(1, 61):
            add_task(engine, number, f"Job {number}.", "ready", costs=[0.25])
    pages = [requests.get(link + query).text for query in ("", "?state=ready", "?state=ready&page=2", "?page=x")]
    assert [len(re.findall(r"Job \d+\.", page)) for page in pages] == [5, 50, 10, 5]
    assert "Show all 60" in pages[0] and "$15.00" in pages[0]

    path = transcript.path_of(engine.settings, 1)
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"09:30:00 agent   Step {n}.\n" for n in range(5000)))
    page = requests.get(f"{link}tasks/shop-issue-1").text
    assert "Step 4999." in page and "Step 0." not in page and "runs/1.txt" in page
    assert requests.get(f"{link}runs/1.txt").text == path.read_text()
    assert {requests.get(link + path).status_code for path in ("runs/2.txt", "tasks/none", "plans/none")} == {404}


def test_stats_are_charted_over_time_and_by_agent(engine, link):
    assert "Nothing to count yet" in requests.get(f"{link}stats").text
    add_task(engine, 1, "One", "merged", hours=72, costs=[1, 2, None])
    add_task(engine, 2, "Two", "closed", hours=24 * 30, agent="claude", costs=[4])
    by_day, by_week = (requests.get(f"{link}stats?by={period}") for period in ("day", "week"))
    for figures in (
        "50% all time",
        "60 min all time",
        "$7.00 + ? all time",
        "claude $4.00 codex $3.00",
        "1 run of unknown",
    ):
        assert figures in words(by_day)
    spent = [re.findall(r"<title>\w+ \d+: (\$[\d.]+)", page.text) for page in (by_day, by_week)]
    assert spent == [["$3.00"], ["$4.00", "$3.00"]]


def test_a_taken_port_and_a_missing_extra_each_name_the_fix(engine, link, monkeypatch):
    with pytest.raises(FoundryError, match="foundry web --port"), serving(lambda: open_engine(engine.settings.home)):
        pass
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(FoundryError, match=re.escape("pip install 'foundry-gh[web]'")), serving(lambda: engine):
        pass
