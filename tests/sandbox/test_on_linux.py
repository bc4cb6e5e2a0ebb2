import shutil
import subprocess
import sys

import pytest

from foundry_gh.core.errors import FoundryError
from foundry_gh.sandbox.wrap import check_sandbox
from tests.harness.agent import BUILD, write
from tests.sandbox.test_sandbox import needs_bwrap, put, settings_for

WITH_AN_AGENT_AT_WORK = """
foundry() { "$PYTHON" -m foundry_gh "$@"; }
fill() { ! cat /dev/zero >> "$FOUNDRY_HOME/filler"; }
foundry orchestrate
until [ -e "$HOME/started" ]; do sleep 0.1; done
"""


@needs_bwrap
def test_the_self_test_catches_a_sandbox_that_is_missing_or_has_stopped_holding(tmp_path):
    home = tmp_path
    (home / "bin").mkdir()
    settings = settings_for(home, PATH=str(home / "bin"))
    with pytest.raises(FoundryError, match=r"apt install bubblewrap.*SANDBOX=off"):
        check_sandbox(settings)

    put(home / "bin/bwrap", f'#!/bin/sh\nexec {shutil.which("bwrap")} "$@"')
    check_sandbox(settings)

    put(home / "bin/bwrap", '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"')
    with pytest.raises(FoundryError, match="a hidden file could be read"):
        check_sandbox(settings)

    put(home / "bin/bwrap", '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1')
    with pytest.raises(FoundryError, match=r"Permission denied\. .*namespace.*SANDBOX=off"):
        check_sandbox(settings)


@needs_bwrap
@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("fill; foundry kill shop", "its edits are kept"),
        ("foundry close shop; fill; foundry cleanup", "Unpushed work is kept"),
    ],
)
def test_what_ends_work_runs_on_a_full_disk(foundry, ci_repo, agent, script, said):
    agent.on(BUILD, write("tax.py"), write(str(foundry.user_home / "started")), {"sleep": 600})
    ci_repo.open_issue("Add tax")
    foundry.home.mkdir()
    small_home = ["--dev-bind", "/", "/", "--size", str(24 << 20), "--tmpfs", foundry.home]
    own_processes = ["--unshare-pid", "--proc", "/proc", "--die-with-parent"]
    argv = ["bwrap", *small_home, *own_processes, "sh", "-ec", WITH_AN_AGENT_AT_WORK + script]

    ended = subprocess.run(
        argv, env=foundry.env | {"PYTHON": sys.executable}, capture_output=True, text=True, timeout=120
    )

    assert ended.returncode == 0 and said in ended.stdout, ended
    assert "No space left" in ended.stderr
