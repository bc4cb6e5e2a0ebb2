"""Plays many histories: python -m tests.simulation --histories 10000 --seed 1"""

import argparse
import time

from tests.simulation.machine import simulate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--histories", type=int, default=10_000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--no-shrink", action="store_true", help="report the first failing history as it is")
given = parser.parse_args()

counts = simulate(given.histories, given.seed, shrink=not given.no_shrink)
played, seconds = counts.pop("histories"), time.process_time()
print(f"Seed {given.seed}: {played:,} histories kept every promise, in {seconds:.0f} CPU-seconds.")
for what, count in sorted(counts.items()):
    print(f"{count:8,} reached {what}")
