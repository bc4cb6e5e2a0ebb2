"""Foundry's own GitHub Actions workflow, and the scripts that it runs."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKFLOW = ".github/workflows/sandbox.yml"
LINTERS = [
    ["actionlint", WORKFLOW],
    ["zizmor", "--offline", WORKFLOW],
    ["shellcheck", ".ci/offline", ".ci/unprivileged"],
]


@pytest.mark.parametrize("linter", LINTERS, ids=lambda command: command[0])
def test_they_pass_the_linters(linter):
    if not shutil.which(linter[0]):
        pytest.skip(f"{linter[0]} is not installed: run `make tools`")
    done = subprocess.run(linter, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
