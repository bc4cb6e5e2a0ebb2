"""A registry that a released Foundry wrote opens whole in every later one."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Migrations

from foundry_gh.core.errors import FoundryError
from foundry_gh.registry import file, migrations
from foundry_gh.registry.store import Registry

RECORDINGS = Path(__file__).parent / "formats"


def shown(foundry, tasks):
    peeks = {task: foundry.json("peek", task) for task in tasks}
    text = json.dumps({"status": foundry.json("status"), "peek": peeks, "events": list(map(vars, foundry.events()))})
    return json.loads(comparable(text).replace(str(foundry.folder), "/example"))


def comparable(text):
    """A migration may hash these keys afresh, and format 1 showed tokens that no run had reported as 0."""
    text = re.sub(r'"told:\w+"', '"told"', text)
    return re.sub(r'"(\w*tokens)": 0\b', r'"\1": null', text)


def as_far_as(now, then):
    """A later release may show more."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_far_as(now.get(key), then[key]) for key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def load(number, path):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript((RECORDINGS / f"{number}.sql").read_text())


@pytest.mark.parametrize("number", sorted(int(path.stem) for path in RECORDINGS.glob("*.sql")))
def test_a_registry_of_each_format_shows_the_same_tasks_runs_and_events(foundry, number):
    load(number, foundry.home / "registry.db")
    then = json.loads(comparable((RECORDINGS / f"{number}.json").read_text()))
    assert as_far_as(shown(foundry, then["peek"]), then) == then
    assert number <= file.FORMAT == len(migrations.migrations._migrations)
    for task in then["peek"]:
        assert task in foundry("diagnose", task).out


def test_it_is_backed_up_before_a_migration_and_one_that_fails_changes_nothing(tmp_path, monkeypatch):
    now, path = file.FORMAT, tmp_path / "registry.db"
    load(1, path)
    tasks, later, faults = Registry(path).tasks(), Migrations("foundry"), [FoundryError("Cut short.")]

    @later()
    def forget_the_tasks(db):
        db.execute("DELETE FROM tasks")
        if faults:
            raise faults.pop()

    with monkeypatch.context() as next_release:
        next_release.setattr(migrations, "migrations", later)
        next_release.setattr(file, "FORMAT", now + 1)
        with pytest.raises(FoundryError, match="Cut short"):
            Registry(path)
        assert not Registry(path).tasks()
    assert tasks and Registry(tmp_path / f"registry.format-{now}.db").tasks() == tasks
