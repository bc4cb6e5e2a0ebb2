"""Whether more workers finish a backlog sooner, with agents that only wait and a real Temporal server."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.harness import forks
from tests.harness.agent import BUILD, Agent, report, until, write
from tests.harness.foundry import Clock, Foundry
from tests.standin.server import FakeGitHub
from tests.temporal.fleet import Fleet, temporal

ISSUES = 8
AGENT_SECONDS = 25
LEAST = 3.5


def _seconds_with(workers: int, fork_server: str) -> float:
    """From the command that takes the issues in, until the last PR is open."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with FakeGitHub(folder / "github", Clock(folder).now) as github, temporal(folder) as address:
            repo = github.add_repo("acme/shop", {"README.md": "A shop.\n", ".foundry.yml": "reviewers: [codex]\n"})
            agent = Agent(folder / "agent")
            agent.on(BUILD, {"sleep": AGENT_SECONDS}, write("change.py"), report())
            foundry = Foundry(folder, fork_server, github, agent)
            foundry.env["REVIEW_MODE"] = "ci"
            with closing(Fleet(foundry, agent, address)) as fleet:
                fleet.add(*(f"worker-{number}" for number in range(workers)))
                issues = [repo.open_issue(f"Change number {number}") for number in range(ISSUES)]
                began = time.monotonic()
                foundry.run("orchestrate")
                until(lambda: all(issue.pulls for issue in issues), 3 * ISSUES * AGENT_SECONDS)
                return time.monotonic() - began


def measure() -> list[tuple[str, str, bool]]:
    with forks.server() as fork_server:
        one, four = _seconds_with(1, fork_server), _seconds_with(4, fork_server)
    what = f"Four workers against one, on {ISSUES} issues whose agents wait {AGENT_SECONDS} s (at least {LEAST} times)"
    return [(what, f"{one / four:.2f} times as fast: {four:.0f} s against {one:.0f} s", one / four >= LEAST)]
