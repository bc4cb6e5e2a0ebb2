"""The commands that set up, check or serve, at 100 tasks beside the archive."""

import subprocess
import time

from benchmarks.world import typical, world
from tests.temporal.fleet import temporal


def _until_it_says(here, words, *arguments):
    """For a command that stays running, or whose exit code is its answer."""
    began = time.perf_counter()
    with here.start(*arguments, stdout=subprocess.PIPE, text=True) as process:
        assert any(words in line for line in process.stdout), arguments
        seconds = time.perf_counter() - began
        process.terminate()
    return seconds


def measure():
    with world() as here:
        here.add_waiting_prs(100)
        here.add_history()
        for repo in here.github.repos:
            repo.secrets = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]
        times = {
            "setup --yes": here.run("setup", "--yes", "--no-agents-md", "--no-save-env", "--run", "none").seconds,
            "diagnose": here.run("diagnose").seconds,
            "service status": typical(lambda: _until_it_says(here, "No service", "service", "status")),
            "web, to its link": typical(lambda: _until_it_says(here, "http://", "web", "--port", "0")),
            "demo": here.run("demo").seconds,
        }
        with temporal(here.folder) as address:
            here.env["TEMPORAL_ADDRESS"] = address
            times["workers"] = typical(lambda: here.run("workers").seconds)
            times["worker, to its offer"] = _until_it_says(here, "offers", "worker")
    return [(name, f"{seconds:.2f} s", None) for name, seconds in times.items()]
