"""The daemon's nightly cleanup."""

import logging

from foundry_gh.core.scheduling import DAY
from foundry_gh.engine.context import Engine
from foundry_gh.operations.cleanup import Cleanup

CLEANUP_HOUR = 3
LAST_CLEANUP = "last cleanup"

log = logging.getLogger(__name__)


def missed_a_cleanup(engine: Engine) -> bool:
    """Whether the last cleanup was over a day ago, as on a machine that is switched off every night."""
    registry, now = engine.registry, engine.clock.now()
    if (last := registry.recall(LAST_CLEANUP, float)) is None:
        registry.remember(LAST_CLEANUP, now)
        return False
    return now - last > DAY


def clean_up(engine: Engine) -> None:
    done = Cleanup(engine, dry_run=False).run(None)
    engine.registry.remember(LAST_CLEANUP, engine.clock.now())
    for line in (*done.steps, *done.problems):
        log.info("%s", engine.redact(str(line)))
