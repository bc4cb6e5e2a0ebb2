"""GitHub's limits on writing, which each `Pace` here shares with the others as a process would."""

from types import SimpleNamespace

import pytest

from foundry_gh.core.errors import Unreachable
from foundry_gh.github.pace import Pace


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1e9, time=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr("foundry_gh.github.pace.time", clock)
    return clock


def write(folder, times, gap=1):
    for _ in range(times):
        with Pace(folder / "writes", gap).write():
            pass
    return Pace(folder / "writes", gap)


def test_status_stops_before_work_does_and_both_go_on_as_the_hour_frees_up(tmp_path, clock):
    assert write(tmp_path, 298).room_for_status() == 2
    assert write(tmp_path, 202).room_for_status() == 0
    with pytest.raises(Unreachable, match="500 writes an hour"):
        write(tmp_path, 1)
    clock.sleep(3600)
    assert write(tmp_path, 1).room_for_status() == 15


def test_a_short_gap_still_keeps_to_80_a_minute(tmp_path, clock):
    write(tmp_path, 81, gap=0.1)
    assert clock.now == pytest.approx(1e9 + 60, abs=0.01)


def test_a_backlog_waits_for_a_lull(tmp_path, clock):
    assert write(tmp_path, 3).room_for_status(backlog=True) == 2
    assert write(tmp_path, 3).room_for_status(backlog=True) == 0
    clock.sleep(300)
    assert write(tmp_path, 0).room_for_status(backlog=True) == 5


def test_neither_a_damaged_file_nor_a_clock_set_back_holds_up_a_write(tmp_path, clock):
    (tmp_path / "writes").write_text("[1,")
    write(tmp_path, 1)
    clock.now -= 3600
    write(tmp_path, 1)
    assert clock.now == 1e9 - 3599
