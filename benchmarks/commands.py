"""Every command as a whole process, and the bot, beside 10,000 archived tasks and a million events."""

import subprocess
import sys
import time
from statistics import median

from benchmarks.world import typical, world
from tests.harness.agent import FIX, until, write
from tests.harness.reviewers import all_report
from tests.telegram.standin import Telegram

SIZES = (10, 100, 1000)
TASK, OTHER = "shop0-issue-1", "shop1-issue-1"
INSTANT = {"status": ["status"], "peek": ["peek", TASK], "steer": ["steer", TASK, "Go on."], "--help": ["--help"]}
REPEATABLE = [
    *(["status", "--json"], ["logs", TASK], ["events", TASK], ["diagnose", TASK], ["queue"], ["stats"], ["config"]),
    *(["recommend", "Add an API"], ["scan"], ["check", TASK], ["check"], ["orchestrate"], ["cleanup", "--dry-run"]),
]


def _floor():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import typer, rich, sqlite_utils"], check=True)
    return time.perf_counter() - began


def _against_the_floor(here, arguments):
    """In turns, so that other work on the machine slows both alike."""
    floor, seconds = map(median, zip(*((_floor(), here.run(*arguments).seconds) for _ in range(9)), strict=True))
    return seconds, seconds / floor


def _plan(here, name, tasks):
    steps = "".join(
        f"  - id: step-{n}\n    instructions: Build part {n} of the shop.\n"
        f"    depends_on: [{f'step-{(n - 1) // 2}' if n else ''}]\n"
        for n in range(tasks)
    )
    (here.folder / f"{name}.yml").write_text(f"goal: Build the shop.\ntasks:\n{steps}")
    return here.folder / f"{name}.yml"


def _once_each(here):
    """Those that change something. What they start is waited for, and not counted."""
    repo = here.github.repos[2]
    repo.commit({"theirs.py": ""}, branch="theirs")
    theirs = repo.open_pull("theirs", "A person's PR")
    all_report(repo.pulls[0])
    here.agent.on(
        "You are drafting a plan", {"say": '{"goal": "Sell.", "tasks": [{"id": "a", "instructions": "Do."}]}'}
    )
    here.agent.on("Change the workflow", write(".github/workflows/extra.yml", "on: push\n"))
    for arguments in (
        *(["nudge", OTHER], ["ask", OTHER, "Why?"], ["halt", OTHER], ["resume", OTHER], ["kill", OTHER]),
        *(["respawn", OTHER], ["merge", repo.pulls[0].url], ["cleanup"], ["register", repo.name, theirs.number]),
        *(
            ["spawn", repo.name, "Change the workflow"],
            ["approve", "shop2-change"],
            ["design", repo.name, "Add a page"],
        ),
        *(
            ["plan", repo.name, "Sell more"],
            ["enqueue", repo.name, _plan(here, "small", 4)],
            ["ci", "install", repo.name],
        ),
    ):
        yield arguments[0], here.run(*arguments).seconds
        here.settle()


def _bot(here):
    with Telegram() as telegram:
        here.env |= telegram.settings | {"TG_AUTO_TOPICS": "false"}
        daemon = here.start("daemon", stderr=subprocess.DEVNULL)

        def answered():
            began, asked = time.perf_counter(), telegram.say("/status")["message"]["message_id"]
            until(lambda: any(message.reply_to == asked for message in telegram.messages))
            seconds = time.perf_counter() - began
            time.sleep(3)  # A group takes 20 messages a minute.
            return seconds

        try:
            return typical(answered)
        finally:
            daemon.terminate()
            daemon.wait()


def _large_plan():
    with world() as here:
        here.add_waiting_prs(1, repos=1)
        here.env["MAX_CONCURRENT"] = "0"
        seconds = here.run("enqueue", "acme/shop0", _plan(here, "large", 500)).seconds
        here.settle()
        return seconds, typical(lambda: here.run("status").seconds)


def measure():
    table = {}
    for size in SIZES:
        with world() as here:
            here.add_waiting_prs(size)
            with here.agent.pausing(FIX) as arrived:
                here.run("steer", TASK, "Begin.")
                arrived()
                fresh = {name: _against_the_floor(here, words)[1] for name, words in INSTANT.items() if size == 100}
                here.add_history()
                for name, words in INSTANT.items():
                    seconds, ratio = _against_the_floor(here, words)
                    table.setdefault(name, []).append(seconds)
                    if size == 100:
                        figure = f"{ratio:.2f} times, and {fresh[name]:.2f} with no history"
                        yield f"{name} at 100 tasks, against the bare imports (2 times)", figure, ratio <= 2
            here.settle()
            for words in REPEATABLE:
                name = " ".join(word for word in words if word != "Add an API").replace(TASK, "TASK")
                table.setdefault(name, []).append(typical(lambda words=words: here.run(*words).seconds, 3))
            for name, seconds in _once_each(here):
                table.setdefault(name, []).append(seconds)
            table.setdefault("the bot's /status", []).append(_bot(here))
    for name, times in table.items():
        yield f"{name}, seconds at {SIZES}", " ".join(f"{seconds:.2f}" for seconds in times), None

    seconds, status = map(median, zip(*(_large_plan() for _ in range(5)), strict=True))
    figure = f"{seconds / status:.1f} times: {seconds:.2f} s, {status:.2f} s"
    yield "enqueue of 500 tasks, against their status (about the same: 2 times)", figure, seconds <= 2 * status
