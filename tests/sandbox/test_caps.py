"""Each hog here is small, and ends by itself if nothing stops it."""

import json
import os
import subprocess
import sys

import pytest

from foundry_gh.agents.stderr import StderrLog
from foundry_gh.core import limits
from foundry_gh.execute.disk import DiskMeter
from foundry_gh.sandbox.scope import scope_prefix
from tests.harness.agent import BUILD, report, write
from tests.sandbox.test_sandbox import needs_bwrap, put, settings_for
from tests.toolchains.conftest import agent, sandboxed  # noqa: F401

MEMORY = """python3 -c 'import time; held = b"x" * 80_000_000; time.sleep(20)'"""
PROCESSES = "for n in $(seq 30); do (env -i sleep 20 &); done; sleep 20"
DISK = "head -c 30000000 /dev/zero > huge.log"
HOOK = f"cd \"$(git rev-parse --git-dir)/hooks\" && echo '{PROCESSES}' > pre-commit && chmod +x pre-commit"
CAPS = {"MAX_RUN_MEMORY_GB": "0.06", "MAX_RUN_PROCESSES": "20", "MAX_RUN_DISK_GB": "0.02"}
RUNAWAYS = [
    ("MAX_RUN_MEMORY_GB", {"verify": [MEMORY]}),
    ("MAX_RUN_PROCESSES", {"setup": [HOOK]}),
    ("MAX_RUN_DISK_GB", {"setup": [DISK]}),
]
if sys.platform == "linux":
    RUNAWAYS.append(
        ("MAX_RUN_MEMORY_GB", {"setup": ["head -c 35000000 /dev/zero | tee /tmp/a > /dev/shm/a; sleep 20"]})
    )


@needs_bwrap
@pytest.mark.parametrize(("cap", "policy"), RUNAWAYS)
def test_the_repos_own_commands_are_capped(sandboxed, ci_repo, cap, policy):  # noqa: F811
    sandboxed.env[cap] = CAPS[cap]
    ci_repo.commit({".foundry.yml": json.dumps(policy)})
    ci_repo.open_issue("Add tax")

    sandboxed("orchestrate")

    reason = sandboxed.status().reason
    assert cap in reason, reason


def test_an_agent_that_runs_away_twice_waits_for_a_person_with_its_edits(foundry, ci_repo, agent):  # noqa: F811
    foundry.env |= {"MAX_RUN_DISK_GB": "0.02", "RETRY_BACKOFF": "0"}
    agent.on(BUILD, write("tax.py"), {"run": DISK}, {"sleep": 20}, report())
    issue = ci_repo.open_issue("Add tax")

    foundry("orchestrate")

    status = foundry.status()
    assert (status.state, status.attempts) == ("attention", 2)
    assert "MAX_RUN_DISK_GB" in status.reason and "Foundry deleted huge.log" in status.reason

    agent.on(BUILD, write("test_tax.py"), report())
    foundry("nudge", "shop-issue-1")
    assert issue.pulls[0].changed_files == ["tax.py", "test_tax.py"]


def test_what_an_earlier_run_left_is_neither_counted_nor_deleted(tmp_path):
    (tmp_path / ".foundry").mkdir()
    (tmp_path / "old").write_bytes(os.urandom(12_000_000))
    meter = DiskMeter(settings_for(tmp_path, MAX_RUN_DISK_GB="0.005"))
    meter.folders.add(tmp_path)
    assert meter.excess() == ""

    subprocess.run(f"sleep 0.05; {DISK}; echo edit > small", shell=True, cwd=tmp_path)

    assert "0.005 GB" in meter.excess()
    assert meter.delete_largest() == ["huge.log"]


def test_a_flood_on_stderr_leaves_a_small_log_that_has_its_end(tmp_path):
    log = StderrLog(tmp_path / "agent.log")
    with log.pipe() as stderr:
        subprocess.run("head -c 20000000 /dev/zero; echo last words", shell=True, stdout=stderr)

    assert log.tail(11) == "last words\n"
    assert (tmp_path / "agent.log").stat().st_size < 3 * limits.AGENT_LOG_BYTES


@pytest.mark.parametrize(
    ("behaviour", "used", "option"),
    [
        ("", True, True),
        ('case "$*" in *--expand-environment*) exit 1;; esac', True, False),
        ("echo Failed to connect to bus >&2; exit 1", False, False),
    ],
)
def test_a_systemd_scope_is_used_only_where_it_works(tmp_path, behaviour, used, option):
    put(tmp_path / "bin/systemd-run", f'#!/bin/sh\n{behaviour}\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"')

    prefix = scope_prefix(settings_for(tmp_path, PATH=str(tmp_path / "bin"), XDG_RUNTIME_DIR=str(tmp_path), **CAPS))

    assert ({"--property=MemoryHigh=75000000", "--property=TasksMax=320"} <= set(prefix)) == used
    assert ("--expand-environment=no" in prefix) == option
    assert b"XDG_RUNTIME_DIR" not in subprocess.check_output([*prefix, "/usr/bin/env"], env={})
