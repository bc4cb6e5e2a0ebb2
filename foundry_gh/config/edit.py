"""Changing `config.local.env` while keeping all else that its owner wrote."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from foundry_gh.atomic import replacing
from foundry_gh.config.envfile import EnvFile
from foundry_gh.core.settings import Settings, Source

_HEADER = "# Your settings. `foundry config` lists them all, and `foundry setup` keeps what you write here.\n"
_PLAIN_VALUE = r"""(?:'[^'\n]*'|"[^"\\\n]*"|[^\s'"\\;()]*)"""


def write_whole(path: Path, text: str, mode: int = 0o600) -> None:
    """Write a private file atomically. A link, as to a dotfiles repo, stays a link."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.chmod(mode)


class LocalFile:
    def __init__(self, settings: Settings) -> None:
        self._path = settings.local_file
        parsed = EnvFile(self._path, {**settings.environ, "FOUNDRY_HOME": str(settings.home)})
        self._spellings = {name.upper(): name for name in parsed.values}
        self.values: dict[str, Source] = {name.upper(): source for name, source in parsed.values.items()}
        self.needs = parsed.used - parsed.helpers
        """The variables that it takes from the environment."""
        self._text = self._path.read_bytes().decode() if self._path.exists() else _HEADER

    def set(self, values: Mapping[str, str]) -> None:
        before = self._text
        for name, value in values.items():
            if name in self.values and self.values[name].text == value:
                continue
            lines = self._text.split("\n")
            index = self._line_index(name)
            plain = rf"(\W*(?:export +)?{name} *=){_PLAIN_VALUE}(\s*|\s+#.*)"
            if index is not None and (found := re.fullmatch(plain, lines[index], re.IGNORECASE)):
                lines[index] = found[1] + shlex.quote(value) + found[2]
                self._text = "\n".join(lines)
            else:  # The last assignment counts.
                self._append(name, f"={shlex.quote(value)}")
        if self._text != before:
            write_whole(self._path, self._text)

    def extend(self, name: str, items: Sequence[str]) -> None:
        """Add items to a list with `+=`, since writing it out again would lose its comments and variables."""
        old = self.values.get(name, Source("", ""))
        if old.text and old.text != ",".join(old.words or ()):
            self._append(name, "+=" + shlex.quote(",".join(["", *items])))
        else:
            self._append(name, f"{'+' if old.text else ''}=({shlex.join(items)})")
        write_whole(self._path, self._text)

    def _line_index(self, name: str) -> int | None:
        if name not in self.values:
            return None
        line_number = self.values[name].origin.rpartition(" ")[2]
        return int(line_number) - 1

    def _append(self, name: str, assignment: str) -> None:
        newline = "\r\n" if "\r\n" in self._text else "\n"
        gap = newline if self._text and not self._text.endswith("\n") else ""
        self._text += gap + self._spellings.get(name, name) + assignment + newline
