"""Sending the event log's news to each channel."""

from foundry_gh.engine.context import Engine


def deliver(engine: Engine) -> None:
    """Never raises for anything that a channel does."""
