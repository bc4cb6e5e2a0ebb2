"""Keeping the archive's summaries whole."""

from foundry_gh.core.search import listing
from foundry_gh.core.tally import last_writer, tallies
from foundry_gh.engine.context import Engine
from foundry_gh.registry.archive import Archive

BATCH = 200
"""So many tasks are summarized in one transaction, during which the loop cannot write."""


def summarized_archive(engine: Engine) -> Archive:
    """Summarize the archived tasks that have no summary yet. After a cleanup there are none."""
    registry, archive = engine.registry, Archive(engine.registry)
    due = archive.unsummarized()
    for start in range(0, len(due), BATCH):
        with registry.transaction():
            for task in map(registry.task, due[start : start + BATCH]):
                if task.archived:
                    runs = registry.runs(task.id)
                    archive.add(listing(task, last_writer(task, runs)), tallies(task, runs))
    return archive
