"""The commands that set up, check or serve, at 100 tasks beside the archive, and for 10 repos against one."""

import subprocess
import time

from benchmarks.world import typical, world
from tests.temporal.fleet import temporal

MOST = 1.5
SECRETS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]
SETUP = ("setup", "--yes", "--no-agents-md", "--no-save-env", "--run", "none")


def _until_it_says(here, words, *arguments):
    """For a command that stays running, or whose exit code is its answer."""
    began = time.perf_counter()
    with here.start(*arguments, stdout=subprocess.PIPE, text=True) as process:
        assert any(words in line for line in process.stdout), arguments
        seconds = time.perf_counter() - began
        process.terminate()
    return seconds


def _with_repos(count):
    """Seconds for the first `setup`, which clones each repo and creates its label, and then for `diagnose`."""
    with world() as here:
        for _ in range(count):
            here.add_repo().secrets = SECRETS
        return here.run(*SETUP).seconds, typical(lambda: here.run("diagnose").seconds)


def measure():
    for name, one, ten in zip(("setup", "diagnose"), _with_repos(1), _with_repos(10), strict=True):
        figure = f"{ten / one:.2f} times: {ten:.2f} s against {one:.2f} s"
        yield f"{name} for 10 repos, against one ({MOST} times)", figure, ten <= MOST * one
    with world() as here:
        here.add_waiting_prs(100)
        here.add_history()
        for repo in here.github.repos:
            repo.secrets = SECRETS
        times = {
            "diagnose": lambda: here.run("diagnose").seconds,
            "service status": lambda: _until_it_says(here, "No service", "service", "status"),
            "web, to its link": lambda: _until_it_says(here, "http://", "web", "--port", "0"),
            "demo": lambda: here.run("demo").seconds,
        }
        for name, seconds in times.items():
            yield name, f"{seconds():.2f} s", None
        with temporal(here.folder) as address:
            here.env["TEMPORAL_ADDRESS"] = address
            yield "workers", f"{typical(lambda: here.run('workers').seconds):.2f} s", None
            yield "worker, to its offer", f"{_until_it_says(here, 'offers', 'worker'):.2f} s", None
