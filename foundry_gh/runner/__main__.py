"""Started with a run's id and the descriptor of its lock, which shows the run alive while it is open."""

import os
import sys

from foundry_gh.engine.context import Engine
from foundry_gh.engine.work import work


def main(run_id: int, alive: int) -> None:
    engine = Engine()
    os.set_inheritable(alive, False)
    try:
        work(engine, run_id)
    finally:
        os.close(alive)
        from foundry_gh.engine.deliver import deliver
        from foundry_gh.engine.loop import check

        # The next step follows at once, not at the next tick of some timer. Settings may have changed meanwhile.
        engine = Engine()
        for problem in check(engine).problems:
            print(engine.safe(str(problem)), file=sys.stderr)
        deliver(engine)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
