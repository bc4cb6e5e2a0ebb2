"""A Foundry to measure: the installed command, the GitHub stand-in at 100 ms a request, and the scripted agent."""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from statistics import median

import msgspec
import psutil
from msgspec.structs import replace

from foundry_gh.config import load_settings
from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from foundry_gh.core.events import HeadSeen, Published
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest, RunResult, Usage
from foundry_gh.core.task import State
from foundry_gh.engine.context import Engine
from foundry_gh.engine.intake import Intake
from tests.harness.agent import Agent, until
from tests.harness.foundry import Foundry
from tests.standin.server import FakeGitHub

LATENCY = 0.1
FOUNDRY = str(Path(sys.executable).with_name("foundry"))
CI = {"app.py": "TOTAL = 1\n", ".github/workflows/ci.yml": "name: CI\non: [pull_request]\n"}
REVIEWS_IN_CI = {
    f".github/workflows/{file}": f"name: Foundry {name} review\non: [pull_request]\n"
    for name, file in REVIEW_WORKFLOWS.items()
}


@dataclass
class Cost:
    seconds: float
    reads: int
    writes: int
    megabytes: float
    out: str


class World:
    def __init__(self, folder, github):
        self.folder, self.github, self.agent = folder, github, Agent(folder / "agent")
        self.env = Foundry(folder, None, github, self.agent).env | {"MAX_OPEN_PRS": "10000", "KNOWN_PROJECTS": ""}
        # What is measured waits between writes, as it does by default.
        del self.env["GITHUB_WRITE_GAP"]
        self.home = Path(self.env["FOUNDRY_HOME"])
        self._names = count()

    def engine(self):
        return Engine(load_settings(self.env))

    def add_repo(self, files=CI | REVIEWS_IN_CI):
        repo = self.github.add_repo(f"acme/shop{next(self._names)}", files)
        self.env["KNOWN_PROJECTS"] = ",".join(repo.name for repo in self.github.repos)
        return repo

    def start(self, *arguments, **options):
        return subprocess.Popen([FOUNDRY, *map(str, arguments)], env=self.env, cwd=self.folder, **options)

    def run(self, *arguments, weigh=False):
        before, peak = len(self.github.requests), 0
        with tempfile.TemporaryFile("w+") as out:
            began = time.perf_counter()
            process = self.start(*arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.STDOUT)
            while weigh and process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, psutil.Process(process.pid).memory_info().rss)
                time.sleep(0.01)
            code, seconds = process.wait(), time.perf_counter() - began
            out.seek(0)
            assert code == 0, (arguments, out.read())
            writes = sum(request.writes for request in self.github.requests[before:])
            return Cost(seconds, len(self.github.requests) - before - writes, writes, peak / 1e6, out.read())

    def settle(self):
        def detached():
            for process in psutil.process_iter(["cmdline", "cwd"]):
                if "foundry_gh.runner" in (process.info["cmdline"] or ()) and process.info["cwd"] == str(self.home):
                    yield process

        until(lambda: not psutil.wait_procs(list(detached()), 1)[1] and not list(detached()), 600)

    def add_waiting_prs(self, tasks, repos=10):
        """Taken by the real intake, then given a finished build and an open PR whose CI is still running."""
        self.github.latency = 0
        for _, repo in zip(range(tasks), cycle([self.add_repo() for _ in range(repos)])):
            repo.open_issue("Add a feature", "What to build, and how to tell that it works. " * 20)
        engine = self.engine()
        Intake(engine, None, take=True).run()
        heads = {repo: repo.commit({"feature.py": "NEW = 1\n"}, branch="foundry/work") for repo in self.github.repos}
        for repo, head in heads.items():
            repo.check(head, "test", "in_progress")
        with engine.registry.transaction():
            for task in engine.registry.tasks():
                repo = self.github.find_repo(task.repo)
                (repo.path / "refs/heads" / task.branch).write_text(f"{heads[repo]}\n")
                pr = repo.open_pull(task.branch, task.title, f"Fixes #{task.issue}", by="owner")
                engine.registry.update_task(task.id, pr=pr.number, pr_id=f"node:{pr.id}", pr_url=pr.url)
                run = _finished_build(engine.registry.last_id("runs") + 1, task, heads[repo])
                engine.registry.add_run(run)
                engine.log(task.id, Published(run.id), "Pushed.")
                risk = {"risk": "medium", "why": "it changes code", "interface": False}
                engine.log(task.id, HeadSeen(heads[repo], **risk), "Seen.")
        with self.unpaced():
            for _ in range(2):
                self.run("check")
        self.github.latency = LATENCY

    @contextmanager
    def unpaced(self):
        self.env["GITHUB_WRITE_GAP"] = "0"
        yield
        del self.env["GITHUB_WRITE_GAP"]

    def add_history(self, tasks=10_000, events=1_000_000):
        """Archived tasks, each with a run, and their events."""
        registry = self.engine().registry
        model, first_run, first_event = (
            registry.tasks()[0],
            registry.last_id("runs") + 1,
            registry.last_id("events") + 1,
        )
        old = {"state": State.MERGED, "archived": True, "reported": True, "issue_id": "", "pr": None, "ended_at": 1e9}
        with registry.transaction():
            for n in range(tasks):
                registry.add_task(task := replace(model, id=f"old-{n}", created_at=1e9 - 3600, **old))
                registry.add_run(_finished_build(first_run + n, task, "0" * 40))
        event = msgspec.to_builtins(registry.events(None, after=0, most=1)[0])
        insert = """WITH RECURSIVE numbers (n) AS (VALUES (:first) UNION ALL SELECT n + 1 FROM numbers LIMIT :events)
            INSERT INTO events (id, body)
            SELECT n, json_set(:event, '$.id', n, '$.task', 'old-' || ((n - :first) * :tasks / :events)) FROM numbers"""
        with closing(sqlite3.connect(registry.path)) as database, database:
            database.execute(
                insert, {"first": first_event, "events": events, "tasks": tasks, "event": json.dumps(event)}
            )
        # Archiving a task leaves a summary of it, which the first `stats` makes for those that lack one.
        self.run("stats")


def _finished_build(run_id, task, commit):
    result = RunResult(Outcome.DONE, commit=commit, title=task.title, summary="What changed, and why. " * 30)
    times = {"started_at": 1e9, "started_awake": 0, "ended_at": 1e9 + 600, "ended_awake": 600}
    request = RunRequest(Purpose.BUILD, task.agent_model, attempt=1)
    return Run(id=run_id, task=task.id, request=request, result=result, usage=Usage(90_000, 4000, 0.4), **times)


@contextmanager
def world():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench"))).resolve()
        made = World(folder, stack.enter_context(FakeGitHub(folder / "github")))
        made.github.latency = LATENCY
        yield made
        made.settle()


def typical(measure, rounds=3):
    return median(measure() for _ in range(rounds))
