"""Asking, and saving the answers."""

import sys
from collections.abc import Mapping

import typer

from foundry_gh.cli.common import say
from foundry_gh.config import load_settings
from foundry_gh.config.edit import LocalFile
from foundry_gh.core.errors import FoundryError
from foundry_gh.engine.context import Engine


class Dialogue:
    def __init__(self, *, yes: bool) -> None:
        if not (yes or sys.stdin.isatty()):
            raise FoundryError("There is no terminal to ask in. Add --yes, with flags for the answers that you choose.")
        self.yes = yes
        self.reload()

    def reload(self) -> None:
        self.engine = Engine(load_settings())
        self.settings = self.engine.settings

    def agree(self, question: str, flag: bool | None, *, default: bool) -> bool:
        """Asks a yes-or-no question, unless its flag has answered it."""
        if flag is not None:
            return flag
        return default if self.yes else typer.confirm(question, default)

    def text(self, question: str, default: str = "") -> str:
        return default if self.yes else str(typer.prompt(question, default, show_default=bool(default))).strip()

    def secret(self, question: str) -> str:
        return str(typer.prompt(f"{question} (it is not shown)", hide_input=True)).strip()

    def save(self, values: Mapping[str, str]) -> None:
        LocalFile(self.settings).set(values)
        self.reload()
        for name, value in values.items():
            if name in self.settings.sources and self.settings.sources[name].text != value:
                say(f"{name} is saved, but this shell's own value comes first. Run: unset {name}")
