"""Reads the assignments in a file written for bash, and runs nothing."""

import re
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Source

_SPACE = r"[^\S\n]"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_DECLARE = rf"(?i:export|readonly|declare|typeset)(?:{_SPACE}+-\w+)*{_SPACE}+"
_BLANK = r"(?:\s+|\\\n|#.*)*"
_GAP = rf"(?:{_SPACE}|\\\n)*"
_NO_EFFECT = rf"(?:set(?: [-+]\w+| allexport| pipefail)+|{_DECLARE}{_NAME}(?: {_NAME})*)(?={_SPACE}*(?:[\n;#]|\Z))|;"


class EnvFile:
    def __init__(self, path: Path, environ: Mapping[str, str], *, lenient: bool = False) -> None:
        self.values: dict[str, Source] = {}
        self.used: set[str] = set()
        """The variables that the file refers to."""
        self.helpers: set[str] = set()
        """The variables that it refers to and had set itself, which leaves out the X of `X=${X:-y}`."""
        self._path = path
        self._environ = environ
        self._text = ""
        with suppress(FoundryError) if lenient else nullcontext():
            self._text = _read(path)
        self._position = 0
        self._line = 1
        while self._consume(_BLANK) and self._position < len(self._text):
            start = self._position
            try:
                self._statement()
            except FoundryError:
                if not lenient:
                    raise
                self._position = start
                self._consume(r".*")
            except RecursionError:
                raise self._error("${...} is nested too deeply. Write the value out.") from None

    def _statement(self) -> None:
        origin = self._where()
        if self._consume(_NO_EFFECT):
            return
        if found := self._consume(rf': +("?)(?=\$\{{({_NAME}):?=)'):
            self.values[found[2]] = Source(self._quoted() if found[1] else self._word(), origin)
            return
        if not (found := self._consume(rf"(?:{_DECLARE})?({_NAME}){_SPACE}*(\+?)=(?:{_SPACE}+#.*)?{_GAP}")):
            raise self._error("this is not NAME=value. The file is never executed, so it can hold nothing else.")
        before = self.values.get(found[1], Source("", "")) if found[2] else Source("", "")
        if self._consume(r"\("):
            words = (*(before.words or filter(None, [before.text])), *self._array(origin))
            self.values[found[1]] = Source(",".join(words), origin, words)
        else:
            words = self._rest_of_line()
            self.values[found[1]] = Source(before.text + " ".join(words), origin, words if words[1:] else None)

    def _array(self, origin: str) -> list[str]:
        words: list[str] = []
        while self._consume(_BLANK) and not self._consume(r"\)"):
            if self._position == len(self._text) or self._consume(rf"{_NAME}=\("):
                raise FoundryError(f"{origin}: this list is never closed. Add the missing ).")
            if found := self._consume(rf'"?\$\{{({_NAME})\[@\]\}}"?'):
                self.helpers.add(found[1])
                words += self.values.get(found[1], Source("", "")).words or ()
                self._check_size(sum(map(len, words)) + len(words))
            else:
                words.append(self._word())
        return words

    def _rest_of_line(self) -> tuple[str, ...]:
        """Read a value's words.

        Bash would run the second as a command, but its writer meant it as part of the value.
        """
        words = []
        while not self._consume(r"(?=[\n;]|\Z)"):
            words.append(self._word())
            if self._consume(_GAP) and self._consume(rf"#.*|(?={_NAME}=)"):
                break
        return tuple(words)

    def _word(self, ends: str = r"\s;)") -> str:
        start = self._position
        word = (self._variable("HOME") or "~") if self._consume(r"~(?=[/\s,)}]|\Z)") else ""
        while True:
            if found := self._consume(rf"([^{ends}'\"\\$`(|&<>]+)|'([^']*)'|\\\n|\\(.)"):
                word += found[found.lastindex] if found.lastindex else ""
            elif self._consume('"'):
                word += self._quoted()
            elif (value := self._expansion()) is not None:
                word += value
                self._check_size(len(word))
            elif self._position > start or "}" in ends:
                return word
            else:
                raise self._error(f"{self._text[self._position]} is out of place. Close the quote, or quote the value.")

    def _quoted(self) -> str:
        origin = self._where()
        text = ""
        while not self._consume('"'):
            # Without the look-ahead, a forgotten quote would swallow the settings up to the next one.
            if found := self._consume(rf'([^"\\$`\n]+|\n(?!(?:export )?{_NAME}=))|\\\n|\\([$`"\\])|(\\)'):
                text += found[found.lastindex] if found.lastindex else ""
            elif (value := self._expansion()) is not None:
                text += value
                self._check_size(len(text))
            else:
                raise FoundryError(f'{origin}: this quote is never closed. Add the missing ".')
        return text

    def _expansion(self) -> str | None:
        if self._consume(r"\$\(|`"):
            raise self._error("$(...) and `...` would run a command, and this file is never executed. Write the value.")
        if found := self._consume(rf"\$(?:({_NAME})|\{{({_NAME})\}})"):
            value = self._variable(found[1] or found[2])
            if not value and self._consume('"?/'):
                raise self._error(f"{found[0]} is not set, so this path would start at /. Set it on an earlier line.")
            return value or ""
        if found := self._consume(rf"\$\{{({_NAME})(:?)[-=]"):
            value = self._variable(found[1])
            fallback = self._word(ends=r"}\n")
            if self._consume(r"\}"):
                return fallback if value is None or (found[2] and not value) else value
        if found or self._consume(r"\$[{']"):
            raise self._error("only $NAME, ${NAME} and ${NAME:-default} are understood. Write the value out.")
        return "$" if self._consume(r"\$") else None

    def _variable(self, name: str) -> str | None:
        self.used.add(name)
        if name not in self.values:
            return self._environ.get(name)
        self.helpers.add(name)
        return self.values[name].text

    def _check_size(self, size: int) -> None:
        if size > limits.SETTINGS_BYTES:
            raise self._error(f"this value grows past {limits.SETTINGS_BYTES // 1024} KB. Shorten it.")

    def _consume(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern).match(self._text, self._position):
            self._position = found.end()
            self._line += found[0].count("\n")
        return found

    def _where(self) -> str:
        return f"{self._path}, line {self._line}"

    def _error(self, problem: str) -> FoundryError:
        return FoundryError(f"{self._where()}: {problem}")


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limits.SETTINGS_BYTES + 1)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise FoundryError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    except UnicodeDecodeError:
        raise FoundryError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limits.SETTINGS_BYTES:
        raise FoundryError(f"{path} is larger than {limits.SETTINGS_BYTES // 1024} KB. Keep only settings in it.")
    return text.replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a web page.
