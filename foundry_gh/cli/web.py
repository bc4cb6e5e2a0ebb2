"""The dashboard's command."""

import signal
import threading
from contextlib import suppress
from typing import Annotated

import typer

from foundry_gh.cli.common import say


def web(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The last one used if left out; 0 takes any that is free.")
    ] = None,
) -> None:
    """Serve the live dashboard on this machine, and print its private link. Example: foundry web --port 7430"""
    from foundry_gh.engine.context import Engine
    from foundry_gh.web.server import serving

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # No browser is opened: the link would be on its command line, which agents can list.
    with suppress(KeyboardInterrupt), serving(Engine, port) as link:
        say(f"The dashboard is at {link}\nWhoever has the link can steer and merge. Ctrl-C stops it.")
        threading.Event().wait()
