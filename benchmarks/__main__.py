"""`make bench` runs every benchmark; `python -m benchmarks passes daemon` runs those named.

Each has a process of its own, so that one that crashes or hangs stops no other.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import MISSED

LIMIT = 19 * 60
LOOP_ALONE = 150
"""For so long only those that sleep or give way run beside `loop`. After that it waits only for the release."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    after: tuple[str, ...] = ()
    patience: float = 240
    on_spare_cpu: bool = False
    """It judges no time, so it can give way to all the others."""
    gives_way_to_loop: bool = False


# Those that mostly sleep overlap. From `upkeep` on, each has the CPU before any other.
BENCHMARKS = (
    Benchmark("memory", patience=LIMIT, on_spare_cpu=True),
    Benchmark("prompts", patience=LIMIT, on_spare_cpu=True),
    Benchmark("loop", patience=380),
    Benchmark("workers", patience=380),
    Benchmark("backlog", gives_way_to_loop=True),
    Benchmark("daemon", after=("backlog",)),
    Benchmark("passes", after=("backlog",)),
    Benchmark("dashboard", after=("daemon", "passes")),
    Benchmark("commands", after=("dashboard",), patience=360),
    Benchmark("upkeep", after=("commands", "loop", "workers")),
    Benchmark("network", after=("upkeep",)),
    Benchmark("agents", after=("network",)),
)
BY_NAME = {benchmark.name: benchmark for benchmark in BENCHMARKS}


class Running:
    def __init__(self, benchmark, folder):
        self.benchmark, self._began = benchmark, time.monotonic()
        self._output = Path(folder, f"{benchmark.name}.txt")
        nice = ["nice", "-n", "19"] if benchmark.on_spare_cpu else []
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                [*nice, sys.executable, "-m", "benchmarks.figures", benchmark.name],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"TMPDIR": folder},
                process_group=0,
            )

    @property
    def seconds(self):
        return time.monotonic() - self._began

    @property
    def over(self):
        return self._process.poll() is not None or self.seconds > self.benchmark.patience

    def end(self):
        """Stop all that it started, print what it printed, and return its faults."""
        code = self._process.poll()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        output = self._output.read_text(errors="replace")
        print(output, flush=True)
        faults = [line.strip() for line in output.splitlines() if line.startswith(f"  {MISSED}")]
        if code != 0:
            faults.append("STOPPED before its end" if code is None else f"CRASHED with exit code {code}")
        return faults


def _waits_for(benchmark):
    return {*benchmark.after}.union(*(_waits_for(BY_NAME[name]) for name in benchmark.after))


def _may_start(benchmark, unfinished, running):
    loop_is_timed = any(each.benchmark.name == "loop" and each.seconds < LOOP_ALONE for each in running)
    return not _waits_for(benchmark) & unfinished and not (benchmark.gives_way_to_loop and loop_is_timed)


def run(names):
    """Return the seconds and the faults of each benchmark that was started."""
    waiting, running, results, deadline = list(names), [], {}, time.monotonic() + LIMIT
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, suppress(KeyboardInterrupt):
        try:
            while (waiting or running) and time.monotonic() < deadline:
                unfinished = set(names) - set(results)
                for name in list(waiting):
                    if _may_start(BY_NAME[name], unfinished, running):
                        waiting.remove(name)
                        running.append(Running(BY_NAME[name], folder))
                time.sleep(0.25)
                for each in [each for each in running if each.over]:
                    running.remove(each)
                    results[each.benchmark.name] = each.seconds, each.end()
        finally:
            results |= {each.benchmark.name: (each.seconds, each.end()) for each in running}
    return results


def main():
    names, began = list(dict.fromkeys(sys.argv[1:] or BY_NAME)), time.monotonic()
    if unknown := [name for name in names if name not in BY_NAME]:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose from {', '.join(BY_NAME)}.")
    results = {name: (0, ["NOT RUN"]) for name in names} | run(names)
    print(f"Summary, after {time.monotonic() - began:.0f} s")
    for name, (seconds, faults) in results.items():
        print(f"  {name:<10}{seconds:>4.0f} s  " + f"\n{'':20}".join(faults or ["met"]))
    sys.exit(any(faults for _, faults in results.values()))


if __name__ == "__main__":
    main()
