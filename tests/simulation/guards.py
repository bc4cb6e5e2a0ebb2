"""Shows that the simulation can fail: takes each guard out of a copy of the source, and sees it caught."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
# What the guard does, its file, its text, what takes its place, and the broken promise that must be reported.
GUARDS = [
    (
        "a verdict counts only for its own commit",
        "core/review/reviews.py",
        "review.commit in facts.reviewed_heads and ",
        "",
        "did not approve that commit",
    ),
    (
        "a run needs a free slot",
        "core/scheduling.py",
        "settings.max_concurrent",
        "99",
        "more agents than MAX_CONCURRENT",
    ),
    (
        "a comment is looked for before it is posted",
        "github/writes.py",
        'if ours := _own_with_marker(client, item, "comments", marker):',
        "if ours := []:",
        "two status comments",
    ),
    (
        "only maintainers' words count",
        "core/trust.py",
        "return actor.can_write and not actor.bot",
        "return not actor.bot",
        "a stranger's text is in a prompt",
    ),
    (
        "a run carries on from unpublished work",
        "engine/work.py",
        'carry=carry if carry and engine.clone_of(task).has(carry) else ""',
        'carry=""',
        "the agent's edits",
    ),
    (
        "an entry of a race carries on from its own work",
        "engine/work.py",
        "reversed(own_entry)",
        "reversed(case.history.entries)",
        "two entries",
    ),
]


def broken_promise(file, guard, replacement):
    with tempfile.TemporaryDirectory() as copy:
        for folder in ("foundry_gh", "tests/simulation"):
            shutil.copytree(ROOT / folder, Path(copy, folder))
        source = Path(copy, "foundry_gh", file)
        if source.read_text().count(guard) != 1:
            sys.exit(f"{file} no longer holds `{guard}` exactly once. Bring {__file__} up to date.")
        source.write_text(source.read_text().replace(guard, replacement))
        command = [sys.executable, "-m", "tests.simulation", "--histories", "2000", "--no-shrink"]
        played = subprocess.run(
            command, cwd=copy, env=os.environ | {"PYTHONPATH": copy}, capture_output=True, text=True
        )
    lines = played.stderr.splitlines()
    return next((line for line in lines if line.startswith("AssertionError")), played.stdout + played.stderr)


if __name__ == "__main__":
    for name, *change, expected in GUARDS:
        said = broken_promise(*change)
        if not said.startswith("AssertionError") or expected not in said:
            sys.exit(f'Without the guard that {name}, the simulation did not say "{expected}". It said:\n{said}')
        print(f"Caught without the guard that {name}: {said.partition(': ')[2]}", flush=True)
