"""`make bench` runs every benchmark; `python -m benchmarks passes daemon` runs those named."""

import importlib
import sys

NAMES = (
    "loop",
    "prompts",
    "passes",
    "backlog",
    "commands",
    "upkeep",
    "agents",
    "network",
    "daemon",
    "dashboard",
    "workers",
)

missed = 0
for name in sys.argv[1:] or NAMES:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
    for what, figure, met in module.measure():
        missed += met is False
        print(f"  {({True: 'met', False: 'MISSED', None: ''})[met]:<7}{what}: {figure}", flush=True)
sys.exit(f"\n{missed} missed." if missed else 0)
