"""The daemon's nightly cleanup."""

import logging

from foundry_gh.core.scheduling import DAY
from foundry_gh.engine.context import Engine
from foundry_gh.operations.cleanup import Cleanup
from foundry_gh.registry import reserve
from foundry_gh.registry.kv import Key

CLEANUP_HOUR = 3
LAST_CLEANUP = Key("last cleanup", float)

log = logging.getLogger(__name__)


def missed_a_cleanup(engine: Engine) -> bool:
    """Whether the last cleanup was over a day ago, as on a machine that is switched off every night."""
    registry, now = engine.registry, engine.clock.now()
    if (last := registry.kv.get(LAST_CLEANUP)) is None:
        registry.kv.set(LAST_CLEANUP, now)
        return False
    return abs(now - last) > DAY


def clean_up(engine: Engine) -> None:
    reserve.release_if_full(engine.settings.home)
    done = Cleanup(engine, dry_run=False).run(None)
    engine.registry.kv.set(LAST_CLEANUP, engine.clock.now())
    for line in (*done.steps, *done.problems):
        log.info("%s", engine.redact(str(line)))
