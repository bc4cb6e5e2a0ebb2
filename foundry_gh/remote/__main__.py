"""The relay's process. Its argument is the descriptor of the relay's lock."""

import os
import sys

from foundry_gh.engine.context import Engine
from foundry_gh.remote.relay import WorkerRelay

if __name__ == "__main__":
    held = int(sys.argv[-1])
    engine = Engine()
    os.set_inheritable(held, False)
    if WorkerRelay(engine).serve():
        os.close(held)
        # Whoever claimed a run just now found the lock taken, and so started no relay.
        engine.launcher.keep_running()
