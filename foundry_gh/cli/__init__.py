"""The `foundry` command. Each command parses, makes one call into the engine, and prints."""

import sys
from collections.abc import Sequence

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import one_line, redact


def main(arguments: Sequence[str] | None = None) -> None:
    from foundry_gh.cli.app import app
    from foundry_gh.cli.common import deliver_news

    try:
        app(arguments, prog_name="foundry")
    except FoundryError as error:
        print(f"foundry: {redact(one_line(str(error), 2000))}", file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        deliver_news()
