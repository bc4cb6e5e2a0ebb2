"""What Foundry says to agents. Each prompt opens with a fixed line of Foundry's own, never with other people's text.

What never changes comes first, for the vendors' caches. A template marks with `once`, `listing` and `unheard` what a
session need not be told again.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from foundry_gh.core.digest import digest
from foundry_gh.core.text import clip, fenced, one_line

if TYPE_CHECKING:
    from jinja2 import Environment

_Item = TypeVar("_Item")


class Prompt(Struct, frozen=True):
    whole: str
    news: str
    """What to say instead if the earlier session is loaded. Empty if that session must be told everything."""
    parts: tuple[str, ...]
    """A digest of each part that the session knows once it has heard either."""


class _Parts:
    def __init__(self, told: Collection[str]) -> None:
        self._told = told
        self.seen: list[str] = []
        self.marks = {"once": self.once, "listing": self.listing, "unheard": self.unheard}

    def once(self, caller: Callable[[], str]) -> str:
        text = caller()
        return text if self._is_new(text) else ""

    def listing(self, heading: str, items: Sequence[str], caller: Callable[[], str]) -> str:
        """A section that is told once, and taken back when its list has become empty."""
        if not items:
            return f"\n## {heading}\n\nAll that stood here is withdrawn.\n" if digest(heading) in self._told else ""
        self.seen.append(digest(heading))
        return self.once(lambda: f"\n## {heading}\n\n{caller()}")

    def unheard(self, name: str, items: Sequence[_Item]) -> list[_Item]:
        """An item counts as heard only with all that are before it, since their order has a meaning."""
        return [item for count, item in enumerate(items, 1) if self._is_new([name, items[:count]])]

    def _is_new(self, part: object) -> bool:
        self.seen.append(digest(part))
        return self.seen[-1] not in self._told


def render(name: str, /, **values: object) -> str:
    """Fill in `<name>.md.j2`. A value that the template uses and is not given is an error."""
    return _environment().get_template(f"{name}.md.j2").render(values).strip() + "\n"


def compose(name: str, /, told: Collection[str] = (), **values: object) -> Prompt:
    """Write a prompt for a new session, and for one that was `told` some of its parts."""
    fresh, resumed = _Parts(()), _Parts(told)
    whole = render(name, **values, resumed=False, **fresh.marks)
    news = render(name, **values, resumed=True, **resumed.marks) if told else ""
    return Prompt(whole, news, tuple(fresh.seen))


def _titled(spec: str, title: str) -> str:
    """Put the title before a spec, unless the spec opens with it."""
    opening = one_line(spec.lstrip("# \n").partition("\n")[0], 1000)
    said = opening == title or (title.endswith("…") and opening.startswith(title[:-1]))
    return spec if said else f"{title}\n\n{spec}"


def _sentences(text: str, most: int) -> str:
    """Keep as many whole sentences or paragraphs as fit, and at least one."""
    ends = [found.end() for found in re.finditer(r"[.!?](?=\s+[^\sa-z])|\S(?=\n\n|\n[-*] |\Z)", text.rstrip())]
    end = max((end for end in ends if end <= most), default=min(ends, default=0))
    return clip(text[:end].strip(), 2000)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"fenced": fenced, "titled": _titled, "sentences": _sentences}
    return environment
