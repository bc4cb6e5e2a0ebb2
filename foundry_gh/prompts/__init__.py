"""What Foundry says to agents. Each prompt opens with a fixed line of Foundry's own, never with other people's text."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **values: object) -> str:
    """Fill in `<name>.md.j2`. A value that the template uses and is not given is an error."""
    return _environment().get_template(f"{name}.md.j2").render(values).strip() + "\n"


def _fenced(text: str) -> str:
    """Put text in a code fence that is longer than any run of backticks inside, so the text cannot close it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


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
    environment.filters["fenced"] = _fenced
    return environment
