"""Real processes, failing requests and `kill -9`. Run it with `make soak-processes`; Linux only.

SOAK_ISSUES sets the size. SOAK_SEED fixes the dice, but not how the processes are scheduled.
"""

import os
import random
import re
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

import psutil

from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from tests.conftest import FILES
from tests.harness.agent import report
from tests.harness.reviewers import all_report
from tests.soak.havoc import Fleet, kill_one

ISSUES, SEED = int(os.environ.get("SOAK_ISSUES", 100)), int(os.environ.get("SOAK_SEED", 1))
KILLS_AN_ISSUE, SPARE_KILLS, ISSUES_AT_ONCE, STUCK_AFTER = 2, 12, 10, 180
VICTIMS = {"git": 8, "runner": 3, "command": 2, "daemon": 1}

# Each run looks for what earlier ones left in its worktree, adds a line, and leaves a server of its own behind.
WORK = """
task=$(basename "$PWD"); cd "{ledger}"; touch $task.pids
for pid in $(cat $task.pids); do [ /proc/$pid/cwd -ef "$OLDPWD" ] && echo $task $pid >> doubled; done
cd "$OLDPWD"; setsid sleep 3600 > /dev/null 2>&1 &
echo $PPID $$ $! >> "{ledger}/$task.pids"
line="# run $$ $(date +%N)"; echo "$line" >> $task.py && echo "$line" >> "{ledger}/$task.lines"
sleep 0.3
"""


class World:
    """People, CI, the reviewers' workflows, the gate and cron."""

    def __init__(self, github, fleet):
        workflows = {
            f".github/workflows/{file}": f"name: Foundry {name} review\non: [pull_request]\n"
            for name, file in REVIEW_WORKFLOWS.items()
        }
        self.github, self.fleet = github, fleet
        self.repos = [github.add_repo(f"acme/shop{n}", FILES | workflows) for n in range(max(2, ISSUES // 10))]
        self.issues, self.gate_calls, self.heads, self.approved = [], [], {}, set()
        self.kills, self.dice = Counter(), random.Random(SEED)
        self.next_kill = self.next_cron = 0

    @property
    def merged(self):
        return sum(pr.state == "MERGED" for repo in self.repos for pr in repo.pulls)

    def step(self):
        self.fleet.keep_up()
        with self.github.lock:
            self.label_an_issue()
            for pr in [pr for repo in self.repos for pr in repo.pulls if pr.state == "OPEN"]:
                self.attend_to(pr)
        if self.fleet.has_room() and time.monotonic() > self.next_cron:
            self.fleet.start(self.dice.choice(["orchestrate", "check", "cleanup"]))
            self.next_cron = time.monotonic() + 2
        if self.fleet.has_room() and self.gate_calls:
            self.fleet.start(*self.gate_calls.pop(0))
        if self.issues and self.kills_owed() and time.monotonic() > self.next_kill:
            (kind,) = self.dice.choices(list(VICTIMS), list(VICTIMS.values()))
            self.kills[kind] += kill_one(self.fleet, kind, self.dice)
            self.next_kill = time.monotonic() + self.dice.expovariate(4)

    def kills_owed(self):
        """They keep pace with the work, so that a quick machine sees as many as a slow one, and a slow one ends."""
        return max(0, KILLS_AN_ISSUE * len(self.issues) + SPARE_KILLS - self.kills.total())

    def label_an_issue(self):
        behind = len(self.issues) >= 5 and self.kills_owed() > SPARE_KILLS - KILLS_AN_ISSUE
        if len(self.issues) < min(ISSUES, self.merged + ISSUES_AT_ONCE) and not behind:
            repo = self.repos[len(self.issues) % len(self.repos)]
            self.issues.append(repo.open_issue(f"Change {len(self.issues)}"))
            self.gate_calls.append(["orchestrate", repo.name])

    def attend_to(self, pr):
        if self.heads.get(pr) != pr.head:
            if pr not in self.heads and len(self.heads) % 3 == 0:
                all_report(pr, claude="The rate is wrong.")
            else:
                all_report(pr)
                self.approved.add(pr.head)
            self.heads[pr] = pr.head
            self.gate_calls.append(["check", f"{pr.repo.name}#{pr.number}"])
        elif any("Foundry: ready" in c.body for issue in issues_of(pr) for c in issue.comments):
            assert pr.head in self.approved, f"{pr.url} was called ready with no approval of its head"
            pr.merge()


def issues_of(pr):
    return [issue for issue in pr.repo.issues if issue.number in pr.closes]


def task_of(issue):
    return f"{issue.repo.name.partition('/')[2]}-issue-{issue.number}"


def fail_a_tenth(github):
    dice = random.Random(SEED)

    def before(request):
        if dice.random() < 0.1:
            lost_reply = request.writes and dice.random() < 0.5
            github.fail(f"^{re.escape(request.name)}$", dice.choice([500, 502, 503]), 1, carried_out=lost_reply)

    github.before = before


def lines_in_clones(home):
    """All that any ref of Foundry's holds."""
    log = ["log", "--all", "--patch", "--format="]
    return "".join(subprocess.check_output(["git", "-C", clone, *log], text=True) for clone in home.glob("repos/*.git"))


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(f"{folder}/"):
                found.append(process)
    return found


def test_every_issue_becomes_one_pr_whatever_is_killed(foundry, github, agent, tmp_path):
    (ledger := tmp_path / "ledger").mkdir()
    agent.on("You are ", {"run": WORK.format(ledger=ledger)}, report())
    world = World(github, fleet := Fleet(foundry))
    # A killed runner spends an attempt, and here a task may be that unlucky five times.
    foundry.env |= {"KNOWN_PROJECTS": ",".join(r.name for r in world.repos), "POLL_SECONDS": "2", "MAX_RETRIES": "20"}
    fail_a_tenth(github)

    began = moved = time.monotonic()
    while (merged := world.merged) < ISSUES:
        world.step()
        time.sleep(0.05)
        moved = time.monotonic() if world.merged > merged else moved
        assert time.monotonic() - moved < STUCK_AFTER, [(t["id"], t["reason"]) for t in foundry.json("status")]
    fleet.stop()
    github.before, faults, github.faults = lambda request: None, github.faults, []
    foundry.settle()
    foundry("check")
    foundry("cleanup")

    with closing(sqlite3.connect(foundry.home / "registry.db")) as registry:
        soundness = registry.execute("PRAGMA integrity_check").fetchall()
        tasks = registry.execute("SELECT state, archived, count(*) FROM tasks GROUP BY 1, 2").fetchall()
        outcomes = Counter(
            outcome for (outcome,) in registry.execute("SELECT json_extract(body, '$.result.outcome') FROM runs")
        )
        bugs = registry.execute("SELECT body FROM runs WHERE body LIKE '%Foundry itself failed%'").fetchall()
    written = {issue: (ledger / f"{task_of(issue)}.lines").read_text().splitlines() for issue in world.issues}
    shown = {issue: issue.pulls[0].file(f"{task_of(issue)}.py").splitlines() for issue in world.issues}
    set_aside = [line for issue in world.issues for line in written[issue] if line not in shown[issue]]
    print(
        f"\nSeed {SEED}: {ISSUES} issues in {len(world.repos)} repos, {time.monotonic() - began:.0f} s."
        f"\n{world.kills.total()} kills: {dict(world.kills)}. Commands: {dict(fleet.started)}."
        f"\n{len(github.requests)} requests: {len(faults)} failed, "
        f"{sum(fault.carried_out for fault in faults)} of them writes that were carried out."
        f"\nRuns: {dict(outcomes)}. Edits: {sum(map(len, written.values()))}, {len(set_aside)} only in a kept ref."
    )

    assert world.kills.total() >= KILLS_AN_ISSUE * ISSUES
    assert not fleet.bugs and not bugs
    assert sum(len(repo.pulls) for repo in world.repos) == ISSUES
    assert all(len(issue.pulls) == len(issue.comments) == 1 for issue in world.issues)
    assert all(issue.pulls[0].changed_files == [f"{task_of(issue)}.py"] for issue in world.issues)
    assert all(written[issue][-1] in shown[issue] for issue in world.issues)
    kept = lines_in_clones(foundry.home)
    assert not [line for line in set_aside if line not in kept]
    assert not (ledger / "doubled").exists(), (ledger / "doubled").read_text()
    assert not processes_in(tmp_path)
    assert not [*foundry.home.glob("worktrees/*"), *foundry.home.glob("repos/*/trees/*")]
    assert (soundness, tasks, outcomes[None]) == ([("ok",)], [("merged", 1, ISSUES)], 0)
