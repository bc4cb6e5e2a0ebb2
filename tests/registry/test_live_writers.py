import sqlite3

import pytest

from foundry_gh.core.errors import FoundryError
from foundry_gh.registry.store import Registry
from tests.rules.builder import live_run


@pytest.mark.parametrize("entry", ["", "a"])
def test_a_worktree_has_one_live_writer(tmp_path, entry):
    registry = Registry(tmp_path / "registry.db")
    registry.add_run(live_run(1, entry=entry))
    registry.add_run(live_run(2, entry="b"))
    with pytest.raises((sqlite3.IntegrityError, FoundryError), match="one_live_writer"):
        registry.add_run(live_run(3, "fix", entry=entry))
