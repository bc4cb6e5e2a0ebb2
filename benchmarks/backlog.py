"""What 500 labelled issues and a crowd's comments cost, with writes paced as they are by default."""

import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.passes import one_issue
from benchmarks.world import CI, REVIEWS_IN_CI, world
from tests.harness.reviewers import all_report

ISSUES, BYSTANDERS = 500, 300


def _cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _orchestrate(here):
    """Return the seconds to the first re-run and to the end, and the command's CPU seconds."""
    began, cpu, rerun = time.perf_counter(), _cpu_seconds(), float("inf")
    seen = len(here.github.requests)
    process = here.start("orchestrate", stdout=subprocess.DEVNULL)
    while process.poll() is None:
        if any("rerun" in request.path for request in here.github.requests[seen:]):
            rerun = min(rerun, time.perf_counter() - began)
        time.sleep(0.05)
    assert process.returncode == 0
    return rerun, time.perf_counter() - began, _cpu_seconds() - cpu


def measure():
    with world() as here:
        here.add_waiting_prs(2, repos=1)
        repo = here.github.repos[0]
        red, green = repo.pulls
        green.push({"other.py": "OTHER = 1\n"})
        all_report(green)
        with here.unpaced():
            here.run("check")
        all_report(red)
        red.check(result="failure")
        # The queue is full, so that the merge lets exactly one task start.
        here.env["MAX_OPEN_PRS"] = "2"
        for _ in range(ISSUES):
            repo.open_issue("Add a feature", "What to build, and how to tell that it works. " * 20)
        rerun, seconds, cpu = _orchestrate(here)
        yield f"{ISSUES} issues just labelled, to a red check's re-run (15 s)", f"{rerun:.1f} s", rerun <= 15
        yield "  to the end of orchestrate (30 s)", f"{seconds:.1f} s, {cpu:.1f} s of CPU", seconds <= 30
        cpu, idle = _cpu_seconds(), here.run("check")
        figure = f"{idle.seconds:.1f} s, {_cpu_seconds() - cpu:.1f} s of CPU, {idle.reads} read, {idle.writes} written"
        yield "  the next check", figure, None
        before = len(here.github.requests)
        here.run("merge", green.url)
        here.settle()
        here.run("check")
        writes = sum(request.writes for request in here.github.requests[before:])
        yield "  one merge, with the next task's PR (under 10 writes)", writes, writes < 10
    with ThreadPoolExecutor() as pool:
        alone, crowded = pool.map(partial(one_issue, CI | REVIEWS_IN_CI), (0, BYSTANDERS))
    yield f"{BYSTANDERS} bystanders, label to merged (10 more requests)", crowded - alone, crowded - alone <= 10
