"""Commands that set a machine up."""

from collections.abc import Callable

import typer

COMMANDS: list[Callable[..., None]] = []
GROUPS: dict[str, typer.Typer] = {}
