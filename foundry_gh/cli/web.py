"""The dashboard's command."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
