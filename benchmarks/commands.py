"""Every command as a whole process, and the bot, beside 10,000 archived tasks and a million events."""

import math
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.world import typical, world
from foundry_gh.engine.cases import load_case
from tests.harness.agent import FIX, until, write
from tests.harness.reviewers import all_report
from tests.telegram.standin import Telegram

SIZES = (10, 100, 1000)
JUDGED = 100
PLAN = 500
TASK, OTHER = "shop0-issue-1", "shop1-issue-1"
INSTANT = {"status": ["status"], "peek": ["peek", TASK], "steer": ["steer", TASK, "Go on."], "--help": ["--help"]}
LOCAL = [
    *(["status", "--json"], ["logs", TASK], ["events", TASK], ["diagnose", TASK], ["open", TASK], ["notes"]),
    *(["queue"], ["stats"], ["config"], ["recommend", "Add an API"], ["cleanup", "--dry-run"]),
]
PASSES = [["scan"], ["check", TASK], ["check"], ["orchestrate"]]


def _floor():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import typer, rich, sqlite_utils"], check=True)
    return time.perf_counter() - began


def _against_the_floor(here, arguments):
    """In turns, so that other work on the machine slows both alike."""
    floor, seconds = map(median, zip(*((_floor(), here.run(*arguments).seconds) for _ in range(5)), strict=True))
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
    here.agent.on("You are judging", {"say": '{"reason": "It is the first.", "winner": "A"}'})
    here.env["SHELL"] = "true"
    commands = {
        "notes add": [repo.name, "bug: Totals overflow."],
        "notes issue": [1],
        "rehearse": [repo.name],
        "nudge": [OTHER],
        "ask": [OTHER, "Why?"],
        "halt": [OTHER],
        "attach": [OTHER],
        "resume": [OTHER],
        "kill": [OTHER],
        "respawn": [OTHER],
        "close": [OTHER],
        "merge": [repo.pulls[0].url],
        "cleanup": [],
        "register": [repo.name, theirs.number],
        "spawn": [repo.name, "Change the workflow"],
        "approve": ["shop2-change"],
        "spawn --race": ["codex,claude", repo.name, "Race to it"],
        "pick": ["shop2-race"],
        "design": [repo.name, "Add a page"],
        "plan": [repo.name, "Sell more"],
        "enqueue": [repo.name, _plan(here, "small", 4)],
        "ci install": [repo.name],
    }
    for name, arguments in commands.items():
        if name == "pick":
            arguments.append(_loser(here))
        yield name, _seconds(here, *name.split(), *arguments)
        here.settle()


def _loser(here):
    engine = here.engine()
    winner = load_case(engine, "shop2-race-to-it").history.winner
    return "codex" if winner and winner.agent == "claude" else "claude"


def _seconds(here, *arguments):
    """Time a command. One that fails has no time, and leaves the others theirs."""
    try:
        return here.run(*arguments).seconds
    except AssertionError as error:
        print(error, flush=True)
        return math.nan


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
        seconds = here.run("enqueue", "acme/shop0", _plan(here, "large", PLAN)).seconds
        here.settle()
        return seconds, typical(lambda: here.run("status").seconds)


def _fill(here, size):
    here.add_waiting_prs(size)
    here.add_history()


def _one_by_one(here, size, table):
    with here.agent.pausing(FIX) as arrived:
        here.run("steer", TASK, "Begin.")
        arrived()
        for name, words in INSTANT.items():
            if size == JUDGED:
                seconds, ratio = _against_the_floor(here, words)
                yield f"{name} at {size} tasks, against the bare imports (2 times)", f"{ratio:.2f} times", ratio <= 2
            else:
                seconds = typical(partial(_seconds, here, *words))
            table[name].append(seconds)
    here.settle()
    for words in LOCAL + PASSES:
        name = " ".join(word for word in words if word != "Add an API").replace(TASK, "TASK")
        table[name].append(typical(partial(_seconds, here, *words), 3 if words in LOCAL else 1))


def _side_by_side(here):
    """These mostly wait, for GitHub and between writes, so the sizes need not take turns."""
    return [*_once_each(here), ("the bot's /status", _bot(here))]


def measure():
    table = defaultdict(list)
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        worlds = [stack.enter_context(world()) for _ in SIZES]
        list(pool.map(_fill, worlds, SIZES))
        for here, size in zip(worlds, SIZES, strict=True):
            yield from _one_by_one(here, size, table)
        yield from _rows(table.items())
        columns = list(map(dict, pool.map(_side_by_side, worlds)))
        yield from _rows((name, [column[name] for column in columns]) for name in columns[0])

    seconds, status = map(median, zip(*(_large_plan() for _ in range(3)), strict=True))
    figure = f"{seconds / status:.2f} times: {seconds:.2f} s, {status:.2f} s"
    yield f"enqueue of {PLAN} tasks, against their status (1.5 times)", figure, seconds <= 1.5 * status


def _rows(table):
    for name, times in table:
        failed = any(map(math.isnan, times))
        yield f"{name}, seconds at {SIZES}", " ".join(f"{each:.2f}" for each in times), False if failed else None
