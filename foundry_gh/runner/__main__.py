"""Carries out a run, if it is given one's id and the descriptor of its lock, and then makes a pass."""

import os
import sys

from foundry_gh.engine.context import Engine


def run(run_id: int, alive: int) -> None:
    from foundry_gh.engine.work import work

    os.set_inheritable(alive, False)
    try:
        work(Engine(), run_id)
    finally:
        os.close(alive)


def make_a_pass() -> None:
    """The next step follows at once, not at the next tick of some timer. Settings may have changed meanwhile."""
    from foundry_gh.engine.deliver import deliver
    from foundry_gh.engine.loop import check

    engine = Engine()
    for problem in check(engine).problems:
        print(engine.safe(str(problem)), file=sys.stderr)
    deliver(engine)


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            run(*map(int, sys.argv[1:]))
    finally:
        make_a_pass()
