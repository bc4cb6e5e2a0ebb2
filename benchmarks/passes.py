"""What `check` and `orchestrate` cost, in requests, time and memory."""

import time

import requests

from benchmarks.world import CI, REVIEWS_IN_CI, typical, world
from tests.harness.reviewers import all_report, says

BASELINE_REQUESTS_A_PR = 8
FINDINGS = ("The rate is wrong.", "It has no test.", "Refunds are forgotten.")


def _baseline(github):
    """Nothing but the bash implementation's number of requests, one after another, on one connection."""
    began = time.perf_counter()
    with requests.Session() as session:
        for repo in github.repos:
            for pr in repo.pulls * BASELINE_REQUESTS_A_PR:
                url = f"{github.url}/repos/{repo.name}/pulls/{pr.number}/reviews"
                session.get(url, headers={"Authorization": f"token {github.token}"}).raise_for_status()
    return time.perf_counter() - began


def _idle_check(here):
    cost = here.run("check", weigh=True)
    return cost, typical(lambda: here.run("check").seconds)


def one_issue(files, bystanders=0):
    with world() as here, here.unpaced():
        repo = here.add_repo(files)
        issue = repo.open_issue("Add tax")
        for n in range(bystanders):
            issue.comment("+1", by=f"bystander{n}")
        # The findings are on a line of the diff, so each gets a thread.
        here.agent.reviewer("claude", *FINDINGS, path=f"{repo.name.partition('/')[2]}-issue-1.py")
        here.run("orchestrate")
        for findings in ({"claude": says(*FINDINGS)}, {}):
            here.settle()
            all_report(repo.pulls[0], **findings) if files != CI else repo.pulls[0].check()
            here.run("check")
        here.run("merge", repo.pulls[0].url)
        assert [thread.resolved for thread in repo.pulls[0].threads] == [True] * len(FINDINGS)
        return len(here.github.requests)


def measure():
    with world() as here:
        here.add_waiting_prs(50)
        small, seconds = _idle_check(here)
        yield (
            "check, 50 waiting PRs (2 requests, no write)",
            f"{small.reads} read, {small.writes} written",
            small.reads <= 2 and not small.writes,
        )
        baseline = _baseline(here.github)
        yield (
            "  against the baseline (40 times)",
            f"{baseline / seconds:.0f} times: {seconds:.2f} s, {baseline:.1f} s",
            baseline >= 40 * seconds,
        )
        reads = here.run("orchestrate").reads
        yield "orchestrate, 10 repos, nothing new (2 requests)", reads, reads <= 2
        for repo in here.github.repos:
            repo.pulls[0].comment("Looks promising.", by="owner")
        reads = here.run("check").reads
        yield "check, 10 of the 50 changed (4 reads)", reads, reads <= 4
    with world() as here:
        here.add_waiting_prs(500)
        large, longer = _idle_check(here)
        yield "check, 500 waiting PRs (12 requests)", large.reads + large.writes, large.reads + large.writes <= 12
        yield "  time against 50 (10 times)", f"{longer / seconds:.1f} times: {longer:.2f} s", longer <= 10 * seconds
        figure = f"{large.megabytes / small.megabytes:.1f} times: {large.megabytes:.0f} MB"
        yield "  memory against 50 (10 times)", figure, large.megabytes <= 10 * small.megabytes
    for where, files in (("in CI", CI | REVIEWS_IN_CI), ("local", CI)):
        total = one_issue(files)
        yield f"label to merged, one fix cycle, reviews {where} (45 requests)", total, total <= 45
