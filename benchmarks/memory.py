"""The daemon's memory over 10,000 passes, with 10 repos and 50 open PRs."""

import json
import time

from benchmarks.daemon import NO_DEADLINES, running_daemon
from benchmarks.world import world

PASSES = 10_000
PATIENCE = 780


def _repeat_answers(github):
    """Nothing changes on GitHub, so the stand-in need not spend the CPU to work each answer out again."""
    answers, serve = {}, github.serve_graphql

    def repeat(request):
        if (question := json.dumps(request.body)) not in answers:
            answers[question] = serve(request), request.answer
        headers, request.answer = answers[question]
        return headers

    github.serve_graphql = repeat


def measure():
    sizes, passes, deadline = [], 0, time.monotonic() + PATIENCE
    with world() as here:
        here.add_waiting_prs(50)
        here.github.latency = 0
        here.env |= NO_DEADLINES | {"POLL_SECONDS": "0.04"}
        _repeat_answers(here.github)
        with running_daemon(here) as daemon:
            while passes < PASSES and time.monotonic() < deadline:
                time.sleep(1)
                with here.github.lock:
                    passes += sum(request.name == "query Fingerprints" for request in here.github.requests)
                    here.github.requests.clear()
                sizes.append((passes, daemon.memory_info().rss / 1e6))
    early = next(size for made, size in sizes if made >= passes // 5)
    last, peak = sizes[-1][1], max(size for _, size in sizes)
    yield f"passes made ({PASSES:,})", f"{passes:,}", passes >= PASSES
    figure = f"{early:.0f} MB after a fifth of them, {last:.0f} MB at the end, {peak:.0f} MB at most"
    yield "memory (150 MB, and within 10% of flat)", figure, peak < 150 and last <= 1.1 * early
