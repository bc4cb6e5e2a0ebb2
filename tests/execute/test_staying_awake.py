import os

from wakepy.core import IdentifiedPlatformType

from tests.execute.test_execute import Shop, rule, say, write
from tests.harness.agent import until


def test_a_mac_is_held_awake_for_as_long_as_a_run_lasts(tmp_path, monkeypatch):
    """A worker's runs go through `execute` too."""
    awake, caffeinate = tmp_path / "awake", tmp_path / "caffeinate"
    caffeinate.write_text(f'#!/bin/sh\ntrap "rm \'{awake}\'" EXIT TERM\ntouch "{awake}"\n"$@"\n')
    caffeinate.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for module in ("mode", "method"):
        monkeypatch.setattr(f"wakepy.core.{module}.CURRENT_PLATFORM", IdentifiedPlatformType.MACOS)
    shop, seen = Shop(tmp_path), []
    shop.environ["SANDBOX"] = "off"

    shop.run(rule("building", write("cart.py"), say(title="Add")), emit=lambda _: seen.append(awake.exists()))

    assert seen[-1]
    until(lambda: not awake.exists())
