import shutil
import subprocess
import sys

import pytest

from tests.workflows.ci_templates import FOLDER, expected, present


@pytest.fixture
def copied(tmp_path):
    """A repo into which the files were copied with the README's own commands."""
    commands = (FOLDER / "README.md").read_text().split("```sh\n")[1].split("```")[0]
    (tmp_path / "foundry").symlink_to(FOLDER.parent)
    repo = tmp_path / "shop"
    subprocess.run(["git", "init", "--quiet", repo], check=True)
    subprocess.run(["sh", "-ec", commands], cwd=repo, check=True)
    return repo


def test_the_committed_files_are_current():
    committed = {path: path.read_text(encoding="utf-8") for path in present()}
    assert committed == expected(), "Run `make ci-templates`."


def test_the_copied_scripts_load_without_foundry_or_any_library(copied):
    command = [sys.executable, "-E", "-S", "-c", "import foundry.post, foundry.prepare"]
    done = subprocess.run(command, cwd=copied / ".github", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_copied_workflows_pass_actionlint(copied):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed: run `make tools`")
    done = subprocess.run(["actionlint"], cwd=copied, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
