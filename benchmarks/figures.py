"""Prints one benchmark's figures as they come. Its `measure` gives each with whether it met its target, or None."""

import importlib
import sys

MISSED = "MISSED"
VERDICTS = {True: "met", False: MISSED, None: ""}

if __name__ == "__main__":
    module = importlib.import_module(f"benchmarks.{sys.argv[1]}")
    print(f"{sys.argv[1]}: {module.__doc__.splitlines()[0]}", flush=True)
    for what, figure, met in module.measure():
        print(f"  {VERDICTS[met]:<7}{what}: {figure}", flush=True)
