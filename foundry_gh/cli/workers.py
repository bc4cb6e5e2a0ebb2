"""The commands for running agents on several machines."""

import re
import signal
import socket
from typing import Annotated

import typer

from foundry_gh.cli.common import AsJson, open_engine, say, say_json


def worker(
    slots: Annotated[int, typer.Option(min=1, help="How many agents may run here at once.")] = 4,
    name: Annotated[str, typer.Option(help="What `status` calls this machine. Its host name if left out.")] = "",
) -> None:
    """Offer this machine's agents to the controller, through Temporal. Example: foundry worker --slots 2"""
    from foundry_gh.remote.connection import connect

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    name = re.sub(r"\W", "-", name or socket.gethostname().partition(".")[0]).strip("-")[:63] or "worker"
    engine = open_engine()
    client = connect(engine.settings)
    from foundry_gh.remote.worker import Worker  # It needs the optional SDK, which `connect` has now found.

    Worker(engine, client, name, slots, say).serve()


def workers(as_json: AsJson = False) -> None:
    """List the workers that Temporal has heard from in the last minute, and their agents. Example: foundry workers"""
    from msgspec.structs import asdict

    from foundry_gh.cli.tables import print_table
    from foundry_gh.remote.connection import connect

    engine = open_engine()
    offers, live = connect(engine.settings).workers(), engine.registry.live_runs()
    tasks = {offer.name: [run.task for run in live if run.host == offer.name] for offer in offers}
    if as_json:
        say_json([asdict(offer) | {"tasks": tasks[offer.name]} for offer in offers])
    elif offers:
        rows = []
        for offer in offers:
            agents = [f"{agent} (unavailable for now)" if agent in offer.resting else agent for agent in offer.agents]
            rows.append((offer.name, offer.slots, ", ".join(agents), ", ".join(tasks[offer.name])))
        print_table(("WORKER", "SLOTS", "AGENTS", "TASKS"), rows)
    else:
        say("No workers. Start one on any machine with `foundry worker`.")
