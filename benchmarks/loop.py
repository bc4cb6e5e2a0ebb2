"""From label to ready with three rounds of findings, at a fifteenth of life, beside the released Foundry."""

import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.world import CI, REVIEWS_IN_CI, world
from foundry_gh.core.policy import REVIEWERS
from tests.harness.agent import REVIEW, report, verdict
from tests.harness.reviewers import says
from tests.registry.test_upgrade import RELEASE

FINDINGS = ("The rate is wrong.", "Nothing tests a refund.", "Totals overflow in yen.")
RUN, SETUP, LIMIT = 8, 5, 1.15
PATIENCE = 280


@dataclass(frozen=True)
class Profile:
    name: str
    ci: float = 40
    review: float = 6
    local: bool = False
    red_after: float = 0
    """If set, a second workflow fails this long after each push or re-run, until the agent has been shown why."""

    @property
    def critical_path(self):
        return SETUP + RUN + len(FINDINGS) * (self.review + RUN) + max(self.ci, self.review)


PROFILES = (
    Profile("typical"),
    Profile("quick CI", ci=4),
    Profile("slow reviews", review=20),
    Profile("red CI", red_after=10),
    Profile("local reviews", local=True),
)


class Workflows:
    """Plays CI and the reviewers' workflows on each head."""

    def __init__(self, profile):
        self._profile, self._pushed, self._reviewed, self._began = profile, {}, set(), {}

    def play(self, pr):
        profile, head, now = self._profile, pr.head, time.monotonic()
        if head not in self._pushed:
            self._pushed[head] = now
            pr.check("test", "in_progress")
            if profile.red_after:
                pr.check("lint", "in_progress", workflow="Lint")
        for job in pr.repo.newest_checks(head):
            seconds = profile.red_after if job.name == "lint" else profile.ci
            if job.result in ("queued", "in_progress") and now - self._began.setdefault(job, now) >= seconds:
                red = job.name == "lint" and pr.file("linted") is None
                pr.check(job.name, "failure" if red else "success", workflow=job.workflow, log="Unsorted imports.")
        if not profile.local and head not in self._reviewed and now - self._pushed[head] >= profile.review:
            findings = FINDINGS[len(self._reviewed) :][:1]
            self._reviewed.add(head)
            for name in REVIEWERS:
                pr.verdict(name, says(*findings) if name == "claude" else says())


def _script(agent, profile):
    work = [{"sleep": RUN}, {"run": 'echo "# run $$" >> tax.py'}, report()]
    agent.on("", *work)
    agent.on(("Unsorted imports.", "## Checks that failed"), {"write": "linted", "text": ""}, *work)
    agent.on(("Unsorted imports.", "A check has failed"), {"write": "linted", "text": ""})
    agent.on(REVIEW, {"sleep": profile.review}, verdict())
    for finding in reversed(FINDINGS):
        agent.on("You are the claude reviewer", {"sleep": profile.review}, verdict(finding), times=1)


def _one_task(profile, source):
    """Return the seconds from label to ready, or None if it never came, and how many runs wrote and reviewed."""
    with world() as here:
        files = {**CI, ".foundry.yml": f"setup: [sleep {SETUP}]\n", **({} if profile.local else REVIEWS_IN_CI)}
        if profile.red_after:
            files[".github/workflows/lint.yml"] = "name: Lint\non: [pull_request]\n"
        repo, workflows = here.add_repo(files), Workflows(profile)
        _script(here.agent, profile)
        # The wait between writes shrinks with all else.
        here.env |= {"POLL_SECONDS": "1", "GITHUB_WRITE_GAP": f"{1 / 15:.3f}", "PYTHONPATH": str(source)}
        command = [sys.executable, "-m", "foundry_gh", "daemon"]
        daemon = subprocess.Popen(command, env=here.env, cwd=here.folder, stderr=subprocess.DEVNULL)
        try:
            time.sleep(5)
            issue, began, seconds = repo.open_issue("Add tax"), time.monotonic(), None
            while seconds is None and time.monotonic() - began < PATIENCE:
                time.sleep(0.1)
                with here.github.lock:
                    if issue.pulls:
                        workflows.play(issue.pulls[0])
                        seconds = time.monotonic() - began if _is_ready(here) else None
        finally:
            daemon.terminate()
            daemon.wait()
        prompts = [entry["text"] for entry in here.agent.heard() if entry["kind"] == "prompt"]
        reviews = sum(REVIEW in text for text in prompts)
        return seconds, len(prompts) - reviews, reviews


def _is_ready(here):
    """Asked of SQLite itself, since opening the release's registry would upgrade it."""
    with closing(sqlite3.connect(here.home / "registry.db")) as database:
        return database.execute("SELECT body ->> 'state' FROM tasks").fetchone() == ("ready",)


def measure():
    root = Path(__file__).parents[1]
    with tempfile.TemporaryDirectory() as released, ThreadPoolExecutor(2 * len(PROFILES)) as pool:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=root, capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", released], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", f"{released}/foundry_gh"], check=True)
        pairs = []
        for profile in PROFILES:
            pairs.append([pool.submit(_one_task, profile, source) for source in (root, released)])
            time.sleep(3)  # So that they do not all want the CPU at the same moments.
        for profile, pair in zip(PROFILES, pairs, strict=True):
            (seconds, *runs), (before, *runs_before) = (each.result() for each in pair)
            path = profile.critical_path
            now, then = (f"{n:.0f} s, {n / path:.2f} times" if n else "never" for n in (seconds, before))
            what = f"{profile.name}: label to ready ({LIMIT} times the critical path of {path:.0f} s)"
            yield what, f"{now}; released {then}", bool(seconds and seconds <= LIMIT * path)
            figure = "{} and {}; released {} and {}".format(*runs, *runs_before)
            yield f"{profile.name}: writing runs and reviews (no more)", figure, sum(runs) <= sum(runs_before)
