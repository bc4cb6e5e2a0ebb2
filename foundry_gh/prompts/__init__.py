"""What Foundry says to agents. Each prompt opens with a fixed line of Foundry's own, never with other people's text."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from foundry_gh.core.text import fenced

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **values: object) -> str:
    """Fill in `<name>.md.j2`. A value that the template uses and is not given is an error."""
    return _environment().get_template(f"{name}.md.j2").render(values).strip() + "\n"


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
    environment.filters["fenced"] = fenced
    return environment
