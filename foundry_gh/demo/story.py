"""`foundry demo`: the real engine, git and ACP, with this file playing CI and the person who merges."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from typer import secho

from foundry_gh.agents.catalog import installed_agents
from foundry_gh.cli.tables import print_event, print_status
from foundry_gh.config import load_settings, runner_environment
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.routing import named_route
from foundry_gh.core.task import State
from foundry_gh.demo import shop
from foundry_gh.demo.standin.records import DemoRepo
from foundry_gh.demo.standin.server import DemoGitHub
from foundry_gh.engine import loop
from foundry_gh.engine.context import Engine
from foundry_gh.operations import control
from foundry_gh.reports import follow, views
from foundry_gh.sandbox.wrap import wrap

SHOWN = ("queued", "running", "pr opened", "run ended", "rerun", "ready", "attention", "merged", "agent resting")
_TERMINAL = ("PATH", "TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "TZ")
_NOT_FOR_THE_DEMO = ("GH_", "GITHUB_", "TG_", "OPENCLAW_", "NOTIFY_", "TEMPORAL_", "GIT_CONFIG")


def play(agent: str | None, *, web: bool) -> None:
    began = time.monotonic()
    with ExitStack() as stack:
        folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="foundry-demo-", ignore_cleanup_errors=True))
        )
        agents = _real_agent(agent) if agent else _scripted_agents(folder)
        github = stack.enter_context(DemoGitHub(folder / "github"))
        # The whole environment is replaced, so that none of the user's own settings or accounts can be reached.
        terminal = {name: os.environ[name] for name in _TERMINAL if name in os.environ}
        os.environ.clear()
        os.environ.update(terminal | agents | _settings(folder, github))
        repo = github.add_repo("acme/shop", shop.FILES)
        for title, body in shop.ISSUES.items():
            repo.open_issue(title, body)
        engine = stack.enter_context(_engine())

        who = f"your own {agent}, on your account" if agent else "a script, not a model"
        secho(
            f"Three labelled issues in a small real repo. GitHub is a local stand-in; the agent is {who}.\n",
            bold=True,
        )
        if web:
            from foundry_gh.web.server import serving

            secho(f"The dashboard: {stack.enter_context(serving(Engine, 0))}\n")
        loop.orchestrate(engine, None)
        for event in follow.events(engine, None, lambda: _play_everyone_else(engine, repo, folder)):
            if event.kind in SHOWN:
                print_event(event)

        secho()
        print_status(tasks := views.status(engine), engine.clock.now())
        merged = sum(task.state is State.MERGED for task in tasks)
        secho(f"\n{merged} of {len(shop.ISSUES)} merged in {time.monotonic() - began:.0f} s.", bold=True)
        if web:
            secho("The dashboard stays up until Ctrl-C.")
            while True:
                time.sleep(0.5)  # Ctrl-C may reach another thread, and is then seen only on waking.
        if merged < len(shop.ISSUES):
            raise FoundryError("The demo stopped short. The reasons above say why.")


def _scripted_agents(folder: Path) -> dict[str, str]:
    (script := folder / "script.json").write_text(json.dumps(shop.SCRIPT))
    command = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("agent.py")), str(script)])
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LC_", "LANG", "LD_"))}
    commands = {f"{name}_COMMAND": command for name in ("CLAUDE", "CODEX", "GEMINI")}
    return kept | commands | {"HOME": str(folder), "SANDBOX": "off"}


def _real_agent(text: str) -> dict[str, str]:
    """Return what this agent needs from the user's settings, which are only read."""
    user = load_settings()
    choice = named_route(text, user, installed_agents(user)).agent_model
    agent, prefix = user.agents[choice.agent], choice.agent.upper()
    passed_on = (
        "SANDBOX",
        "NETWORK_ALLOW",
        "SERVICE_PORTS",
        "AGENT_ENV",
        "_API_KEY",
        "_TOKEN",
        "_URL",
        *user.agent_env,
    )
    kept = {
        name: value
        for name, value in runner_environment(user).items()
        if not name.startswith(_NOT_FOR_THE_DEMO) and (name not in user.sources or name.endswith(passed_on))
    }
    return kept | {
        "PATH": user.environ["PATH"],
        "ENABLED_BACKENDS": choice.agent,
        "SANDBOX": "on" if user.sandbox else "off",
        "SANDBOX_READ": ",".join(map(str, user.sandbox_read)),
        "AGENT_ENV": ",".join(user.agent_env),
        f"{prefix}_COMMAND": shlex.join(agent.command),
        f"{prefix}_MODEL": choice.model or agent.model,
        f"{prefix}_REVIEW_MODEL": agent.review_model,
        "MAX_RETRIES": "2",
        "MAX_REVIEW_FIXES": "2",
    }


def _settings(folder: Path, github: DemoGitHub) -> dict[str, str]:
    return {
        "FOUNDRY_HOME": str(folder / "foundry"),
        "GITHUB_API_URL": github.url,
        "GH_TOKEN": github.token,
        "KNOWN_PROJECTS": "acme/shop",
        "GITHUB_WRITE_GAP": "0",
        "RETRY_BACKOFF": "1",
        "MIN_FREE_GB": "0",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "no_proxy": "127.0.0.1,localhost",
    }


@contextmanager
def _engine() -> Iterator[Engine]:
    """Open the engine, and halt its runs at the end: they are detached, and would outlive the demo's folder."""
    engine = Engine()
    try:
        yield engine
    finally:
        control.halt(engine, None, "The demo is over", "demo")
        # A run's process makes one more pass after the run has ended.
        home = str(engine.settings.home)
        psutil.wait_procs([each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == home], timeout=10)


def _play_everyone_else(engine: Engine, repo: DemoRepo, folder: Path) -> bool:
    """Play one round of CI and of merging. Return False once nothing more will happen."""
    for pr in repo.pulls:
        head = pr.head
        if pr.state == "OPEN" and all(check.result == "queued" for check in repo.newest_checks(head)):
            passed, log = _run_the_tests(engine, repo, head, folder)
            with repo.github.lock:
                repo.check(head, "tests", "success" if passed else "failure", log=log)
            verdict = "green" if passed else "red"
            secho(f"{time.strftime('%H:%M:%S')} CI ran the tests of PR #{pr.number}: {verdict}.", dim=True)
            loop.check(engine)
    for task in engine.registry.tasks():
        if task.state is State.READY:
            control.merge(engine, task, task.head, "demo")
    tasks = engine.registry.tasks()
    if not engine.registry.live_runs():
        loop.check(engine)
    return not engine.cooldowns() and any(task.state.open and task.state is not State.ATTENTION for task in tasks)


def _run_the_tests(engine: Engine, repo: DemoRepo, commit: str, folder: Path) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        repo.git.using(GIT_INDEX_FILE=f"{name}/.index", GIT_WORK_TREE=name)("read-tree", "--reset", "-u", commit)
        # A real agent wrote these tests, so they run where it did: in the sandbox.
        python = [os.path.realpath(sys.executable), "-m", "unittest"]
        command = wrap(engine.settings, python, writable=[Path(name)], readable=[Path(sys.base_prefix)])
        try:
            run = subprocess.run(
                command, cwd=name, env={}, capture_output=True, text=True, errors="replace", timeout=60
            )
        except subprocess.TimeoutExpired:
            return False, "The tests did not finish in a minute."
    return run.returncode == 0, run.stderr
