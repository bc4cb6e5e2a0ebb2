"""The daemon with 10 repos and 50 open PRs: how soon it acts, and what it spends."""

import os
import subprocess
import time
from contextlib import contextmanager
from unittest import mock

import graphql
import psutil

from benchmarks.world import world
from foundry_gh.daemon.poller import Poller
from foundry_gh.engine import clock
from tests.harness.agent import BUILD, FIX, until
from tests.harness.reviewers import all_report

HOUR = 3600
NO_DEADLINES = dict.fromkeys(("CI_TIMEOUT", "REVIEW_TIMEOUT", "ADVISORY_TIMEOUT"), "999999")


def points(request):
    """By GitHub's published formula: each connection counts once for each parent that it could have."""
    if "query" not in request.body:
        return 1
    operation, *fragments = graphql.parse(request.body["query"]).definitions
    named = {fragment.name.value: fragment for fragment in fragments}

    def fetches(node, parents):
        node = named[node.name.value] if isinstance(node, graphql.FragmentSpreadNode) else node
        arguments = getattr(node, "arguments", None) or ()
        given = {a.name.value: graphql.value_from_ast_untyped(a.value, request.body["variables"]) for a in arguments}
        size = given.get("first") or given.get("last")
        children = node.selection_set.selections if node.selection_set else ()
        many = len(given["ids"]) if "ids" in given else size or 1
        return (parents if size else 0) + sum(fetches(child, parents * many) for child in children)

    return max(round(fetches(operation, 1) / 100), 1)


def _idle_hour(here):
    """Two hours of real ticks, with the clock moved on between them. The second hour is counted."""
    skipped = [0]
    with (
        mock.patch.dict(os.environ, here.env | NO_DEADLINES),
        mock.patch.object(clock, "wall", lambda: time.time() + skipped[0]),
        mock.patch.object(clock, "uptime", lambda: time.monotonic() + skipped[0]),
    ):
        poller, began = Poller(), time.monotonic()
        poll = poller.engine.settings.poll_seconds
        for tick in range(int(2 * HOUR / poll)):
            if tick * poll == HOUR:
                here.github.requests.clear()
            skipped[0] = tick * poll - (time.monotonic() - began)
            poller.tick()
    return len(here.github.requests), sum(map(points, here.github.requests))


@contextmanager
def running_daemon(here):
    process = here.start("daemon", stderr=subprocess.DEVNULL)
    try:
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def _worst_reaction(here, change, acted):
    """Counted from the moment that a tick looked, as if the change had just missed it."""
    here.settle()
    time.sleep(1)
    seen = len(here.github.requests)
    until(lambda: len(here.github.requests) > seen)
    began = time.perf_counter()
    time.sleep(1)
    change()
    until(acted)
    return time.perf_counter() - began


def measure():
    with world() as here:
        here.add_waiting_prs(50)
        repos, agent = here.github.repos, here.agent
        with running_daemon(here):
            time.sleep(5)
            for what, change, acted in (
                ("a label, to the agent's prompt", lambda: repos[0].open_issue("Add tax"), lambda: agent.heard(BUILD)),
                (
                    "a red check, to its re-run",
                    lambda: repos[1].pulls[0].check("test", "failure"),
                    lambda: repos[1].reruns,
                ),
                (
                    "a review, to the fix's prompt",
                    lambda: all_report(repos[2].pulls[0], claude="No."),
                    lambda: agent.heard(FIX),
                ),
            ):
                seconds = _worst_reaction(here, change, acted)
                yield f"{what}, at worst (15 s)", f"{seconds:.1f} s", seconds <= 15
    with world() as here:
        here.add_waiting_prs(50)
        here.github.latency = 0
        requests, spent = _idle_hour(here)
    yield "requests in an idle hour (450)", requests, requests <= 450
    yield "rate-limit points in an idle hour (600)", spent, spent <= 600
