"""Carries out a run, if it is given one's id and the descriptor of its lock, and then makes a pass."""

import os
import sys

from foundry_gh.core.errors import FoundryError, disk_errors
from foundry_gh.engine.context import Engine
from foundry_gh.registry import reserve


def run(run_id: int, alive: int) -> bool:
    """Carries out a run, and returns whether a pass is due afterwards."""
    from foundry_gh.engine.work import work

    os.set_inheritable(alive, False)
    try:
        engine = Engine()
        reserve.hold(engine.settings.home)
        work(engine, run_id)
    finally:
        os.close(alive)
    # The last reviewer of a round makes the pass for all, unless some task may have been waiting for this slot.
    ended, live = engine.registry.run(run_id), engine.registry.live_runs()
    round_goes_on = any(other.task == ended.task and other.request.reviewer for other in live)
    return not (ended.verdict and round_goes_on and len(live) + 1 < engine.settings.max_concurrent)


def make_a_pass() -> None:
    """Makes a pass with fresh settings, so that the next step follows at once and not at some timer's next tick."""
    from foundry_gh.engine.loop import check
    from foundry_gh.notify.channels import deliver
    from foundry_gh.operations.comments import obey

    engine = Engine()
    for problem in check(engine, obey=obey).problems:
        print(engine.redact(str(problem)), file=sys.stderr)
    deliver(engine)


def main() -> None:
    due = True
    try:
        if sys.argv[1:]:
            due = run(run_id=int(sys.argv[1]), alive=int(sys.argv[2]))
    finally:
        if due:
            make_a_pass()


if __name__ == "__main__":
    try:
        with disk_errors():
            main()
    except FoundryError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
