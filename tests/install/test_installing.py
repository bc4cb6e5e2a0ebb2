"""Real installs, each used outside the checkout. They download Foundry's libraries, so they take minutes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.harness.agent import BUILD, until, write

ROOT = Path(__file__).parents[2]


def run(*argv, code=0, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def commit(folder):
    run("git", "add", ".", cwd=folder)
    run(
        "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "-m.", cwd=folder
    )


@pytest.fixture
def origin(tmp_path):
    """A repo of the files as they are now, committed or not."""
    folder = tmp_path / "origin"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    run("git", "init", cwd=folder)
    commit(folder)
    return folder


@pytest.fixture
def user(foundry):
    """Runs a command in a clean home, with this machine's way of reaching a package index."""
    for_pip = {k: v for k, v in os.environ.items() if k.startswith(("PIP_", "SSL_")) or k.upper().endswith("_PROXY")}
    for_pip.setdefault("PIP_CACHE_DIR", str(Path.home() / ".cache/pip"))
    foundry.env["PATH"] = f"{foundry.user_home}/.local/bin:{foundry.env['PATH']}"
    env = foundry.env | for_pip | {"PYTHON": sys.executable}
    return lambda *argv, **options: run(*argv, env=env, cwd=foundry.user_home, **options)


def test_the_shell_scripts_pass_shellcheck():
    run("shellcheck", ROOT / "install.sh", ROOT / ".ci/run")


def test_an_update_from_a_checkout_leaves_a_running_agent_alone(foundry, origin, user, ci_repo, agent, tmp_path):
    checkout, link = tmp_path / "my checkout", foundry.user_home / ".local/bin/foundry"
    run("git", "clone", origin, checkout)
    assert "foundry setup" in user(checkout / "install.sh")
    first = link.resolve()
    assert "up to date" in user(link, "update")

    (origin / "foundry_gh/__init__.py").write_text('__version__ = "99.0"\n')
    commit(origin)
    issue = ci_repo.open_issue("Add tax")
    with agent.pausing(BUILD, write("tax.py")) as arrived:
        user(link, "orchestrate")
        arrived()
        daemon = psutil.Popen([link, "daemon"], env=foundry.env, cwd=foundry.user_home)
        try:
            until((foundry.home / "daemon.lock").exists)
            user(link, "update")
            until(lambda: str(link.resolve().parent) in " ".join(daemon.cmdline()))
        finally:
            daemon.terminate()
            daemon.wait()
        assert "99.0" in user(link, "--version") and first.exists()
        assert "Agents are at work" in user(checkout / "install.sh", "--uninstall", code=1)
    until(lambda: json.loads(user(link, "status", "--json"))[0]["state"] == "reviewing")
    assert issue.pulls[0].changed_files == ["tax.py"] and len(agent.prompts(BUILD)) == 1

    (origin / "pyproject.toml").write_text("broken")
    commit(origin)
    assert "Nothing was changed" in user(link, "update", code=1)
    assert "99.0" in user(link, "--version") and len(list(first.parents[2].iterdir())) == 2


def test_a_piped_install_is_removed_with_its_service_and_the_data_stays_unless_purged(foundry, origin, user):
    programs = foundry.user_home / ".local/bin"
    script, link = (origin / "install.sh").read_text(), programs / "foundry"
    assert "needs the git URL" in user("bash", input=script, code=1)
    user("bash", "-s", "--", origin.as_uri(), input=script)
    assert "up to date" in user(link, "update")

    (programs / "launchctl").write_text("#!/bin/sh\n")
    (programs / "launchctl").chmod(0o755)
    user(link, "service", "install")
    assert "/current/bin/foundry" in (foundry.home / "bin/foundry").read_text(), "the service must outlast an update"

    user("bash", "-s", "--", "--uninstall", input=script)
    assert not link.is_symlink() and not (foundry.user_home / ".local/share/foundry").exists()
    assert not list(foundry.user_home.rglob("*.plist")) and (foundry.home / "registry.db").exists()
    user("bash", "-s", "--", "--uninstall", "--purge", input=script)
    assert not foundry.home.exists()


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_what_pip_installs_has_all_that_the_commands_need(foundry, origin, user, repo, tmp_path, way):
    programs = tmp_path / "env/bin"
    user(sys.executable, "-m", "venv", programs.parent)
    package = f"git+{origin.as_uri()}"
    if way == "wheel":
        user(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, origin)
        (package,) = tmp_path.glob("*.whl")
    user(programs / "pip", "install", "--constraint", origin / "constraints.txt", package)
    shutil.rmtree(origin)

    assert "merged" in user(programs / "foundry", "demo")
    user(programs / "foundry", "ci", "install", "acme/shop")
    assert ".github/workflows/codex-review.yml" in repo.pulls[0].changed_files
    user(programs / "foundry", "setup", "--yes", "--openclaw", "--run", "none")
    assert "AGENTS.md" in repo.pulls[1].changed_files
    assert (foundry.user_home / ".openclaw/skills/foundry/SKILL.md").exists()
