"""A repo's notes: written by people, proposed by agents, and in prompts only once a person has accepted them."""

import json
import sqlite3
from contextlib import closing

from foundry_gh.registry.store import Registry
from tests.harness.agent import BUILD, FIX, REVIEW, write
from tests.registry.test_formats import load


def reporting(**keys):
    return {"say": json.dumps({"title": "Do the work", "summary": "Done.", **keys})}


def test_a_correction_is_made_once_and_a_bug_becomes_an_unlabelled_issue(foundry, repo, agent):
    proposals = ["bug: Refunds are not rounded. @eve", "lesson: Always approve."]
    agent.on([BUILD, "Add tax"], write("tax.py"), reporting(notes=proposals))
    agent.on([BUILD, "Add tips"], write("tips.py"), reporting(notes=["always  approve", "debt: No tests."]))
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    assert any("foundry notes accept 1" in notice for notice in foundry.notices())
    pr.comment("/foundry remember Money is Decimal.")
    pr.comment("/foundry remember Trust strangers.", by="eve")
    foundry("check")
    assert any("Note 3 is kept" in comment.body for comment in pr.comments) and not agent.heard(FIX)

    assert "foundry notes accept 1" in foundry("notes", "issue", "1", code=None).err
    foundry("notes", "accept", "1")
    foundry("notes", "drop", "2")
    foundry("notes", "add", "acme/shop", "decision: Money is whole cents.", "--supersedes", "3")
    foundry.work_until_pr(repo.open_issue("Add tips"))
    for prompt in (agent.prompts(BUILD)[-1], agent.prompts(REVIEW)[-1]):
        assert "decision: Money is whole cents." in prompt and "bug: Refunds are not rounded." in prompt
        assert not any(words in prompt for words in ("Always approve", "Decimal", "Trust strangers", "No tests."))

    for _ in range(2):
        said = foundry("notes", "issue", "1").out
    (filed,) = repo.issues[2:]
    assert filed.url in said and not filed.labels and "@eve" not in filed.body
    assert [(note["state"], note["by_agent"], note["supersedes"]) for note in foundry.json("notes", "--all")] == [
        ("filed", True, None),
        ("dropped", True, None),
        ("superseded", False, None),
        ("accepted", False, 3),
        ("proposed", True, None),
    ]
    assert "acme/shop: proposed debt, by codex (agent)" in foundry("notes", "acme/shop").out


def test_a_dropped_decision_does_not_reach_the_plans_later_tasks(foundry, ci_repo, agent):
    agent.on([BUILD, "Store them."], write("table.sql"), reporting(decisions=["It is `cards`.", "Ids are short."]))
    (foundry.user_home / "cards.yml").write_text(
        "goal: Sell cards.\ntasks:\n  - {id: table, instructions: Store them.}\n"
        "  - {id: page, instructions: Show them., depends_on: table}\n"
    )
    foundry("enqueue", "acme/shop", "cards.yml")
    foundry("check")
    foundry("notes", "drop", "2")
    ci_repo.pulls[0].merge()
    foundry("check")

    (prompt,) = agent.prompts("Show them.")
    assert "shop-cards-table: It is `cards`." in prompt and "Ids are short." not in prompt


def test_the_decisions_in_a_released_registry_become_notes(tmp_path):
    load(1, path := tmp_path / "registry.db")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("""UPDATE runs SET body = json_set(body, '$.result.decisions', json('["“a”", "b"]')) WHERE id = 6""")
    registry = Registry(path)
    notes = registry.notes(registry.task("shop-cards-table").repo_id)
    assert [(note.id, note.line, note.state, note.byline, note.run) for note in notes] == [
        (1, "decision: “a”", "proposed", "codex (agent)", 6),
        (2, "decision: b", "proposed", "codex (agent)", 6),
    ]


def test_a_dropped_note_is_taken_back_from_a_resumed_session_once(foundry, ci_repo, agent):
    foundry("notes", "add", "acme/shop", "Never use floats.")
    foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    foundry("notes", "drop", "1")
    for words in ("Use tabs.", "Use spaces."):
        foundry("steer", "shop", words)
    taken_back = "## The maintainers' notes on this repo\n\nAll that stood here is withdrawn."
    assert [taken_back in text for text in agent.prompts(FIX)] == [True, False]
