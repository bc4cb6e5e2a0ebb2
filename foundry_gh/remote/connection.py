"""Connecting to Temporal. Its SDK is an optional extra, so it is imported only once it has been found."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings

if TYPE_CHECKING:
    from foundry_gh.remote.temporal_client import TemporalClient


def connect(settings: Settings) -> "TemporalClient":
    if not settings.temporal_address:
        raise FoundryError(f"TEMPORAL_ADDRESS is not set. Put the server's host:port in {settings.local_file}.")
    if not find_spec("temporalio"):
        raise FoundryError("TEMPORAL_ADDRESS needs the `temporal` extra. Install foundry-gh[temporal].")
    from foundry_gh.remote.temporal_client import TemporalClient

    return TemporalClient(settings).connect()
