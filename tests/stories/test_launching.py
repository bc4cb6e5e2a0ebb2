"""A run whose process cannot be started."""

from unittest.mock import patch

from foundry_gh.engine import launcher
from tests.simulation import steps
from tests.simulation.history import History
from tests.simulation.wiring import wired


def test_a_launch_that_always_fails_is_told_and_backs_off():
    with wired() as wiring:
        h = History(wiring)
        steps.open_issue(h, 0)
        with patch.object(launcher, "detach", side_effect=OSError("Too many open files")):
            for _ in range(10):
                h.luck.tick(60)
                h.look()
        (task,) = h.registry.tasks()
        assert task.state == "attention" and "Too many open files" in task.reason
        assert h.registry.last_id("runs") == 2
        h.luck.tick(600)
        h.look()
        assert h.runners()
        h.settle()
