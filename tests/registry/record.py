"""Records a registry of the present format, and what the commands show of it: `pytest tests/registry/record.py`.

Do so when a new format is released. A recording is never changed.
"""

import json
import sqlite3
from contextlib import closing

from foundry_gh.registry.file import FORMAT
from tests.harness.agent import BUILD, report, write
from tests.harness.reviewers import all_report
from tests.registry.test_formats import RECORDINGS, shown

PLAN = "goal: Sell gift cards.\ntasks:\n  - id: table\n    instructions: Store the cards.\n"


def test_record(foundry, ci_repo, agent, tmp_path):
    agent.on([BUILD, "Add tax"], write("tax.py"), {"tokens": [900, 80]}, {"usd": 0.25}, {"crash": 1}, times=1)
    agent.on([BUILD, "Store the cards."], write(".foundry.yml", "base: trunk\n"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax", "Prices in € too."))
    all_report(pr, ci="failure", claude="The rate is wrong.")
    foundry("steer", pr.url, "Round half up.")
    all_report(pr, claude="The rate is still wrong.")
    foundry("check")
    foundry("ask", pr.url, "Why?")
    all_report(pr)
    foundry("merge", pr.url)
    foundry("cleanup")
    (foundry.user_home / "cards.yml").write_text(PLAN)
    foundry("enqueue", "acme/shop", "cards.yml")
    foundry.env["REVIEW_MODE"] = "local"
    agent.on([BUILD, "Add tips"], {"error": 429}, times=1)
    foundry("spawn", "acme/shop", "Add tips")
    foundry("halt", "--reason", "A holiday.")

    with closing(sqlite3.connect(foundry.home / "registry.db")) as db:
        dump = "\n".join([*db.iterdump(), f"PRAGMA user_version = {FORMAT};"])
        tasks = [task for (task,) in db.execute("SELECT id FROM tasks")]
    RECORDINGS.mkdir(exist_ok=True)
    for ending, text in (("sql", dump), ("json", json.dumps(shown(foundry, tasks)))):
        with (RECORDINGS / f"{FORMAT}.{ending}").open("x") as file:
            print(text.replace(str(tmp_path), "/example"), file=file)
