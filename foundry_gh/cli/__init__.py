"""The `foundry` command. Each command parses, calls one operation, and prints."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from foundry_gh.core.errors import FoundryError, disk_errors
from foundry_gh.core.text import one_line, redact


def main(arguments: Sequence[str] | None = None) -> None:
    from foundry_gh.cli.app import app
    from foundry_gh.cli.common import deliver_news

    try:
        with disk_errors():
            app(arguments, prog_name="foundry")
    except FoundryError as error:
        print(f"foundry: {redact(one_line(str(error), 2000))}", file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        # The news stays in the registry for the next delivery, and the command has had its one line.
        with suppress(FoundryError), disk_errors():
            deliver_news()
