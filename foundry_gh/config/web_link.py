"""The dashboard's link, which is kept in Foundry's home, where no agent can read it."""

import re
from contextlib import suppress
from pathlib import Path

from foundry_gh.core.settings import Settings

USUAL_PORT = 7430


def link_file(settings: Settings) -> Path:
    return settings.home / "web-link"


def last_link(settings: Settings) -> tuple[int, str] | None:
    """Return the port and the token that the dashboard was last served with."""
    with suppress(FileNotFoundError):
        if found := re.search(r":(\d+)/([\w-]+)/", link_file(settings).read_text()):
            return int(found[1]), found[2]
    return None


def dashboard_ports(settings: Settings) -> set[int]:
    last = last_link(settings)
    return {USUAL_PORT, last[0]} if last else {USUAL_PORT}
