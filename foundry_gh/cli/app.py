"""The commands, in the groups and the order that `--help` shows."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from foundry_gh import __version__
from foundry_gh.cli import attach, control, install, notes, plans, reports, upkeep, web, work, workers

# A traceback with local variables in it would print the token.
app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)

GROUPS: dict[str, list[Callable[..., None]]] = {
    "Work": [work.scan, work.orchestrate, work.check, work.spawn, work.register, work.merge],
    "Plan": [plans.plan, plans.enqueue, plans.queue, plans.design],
    "Look": [
        reports.status,
        reports.diagnose,
        reports.logs,
        reports.peek,
        attach.open,
        reports.events,
        reports.stats,
        reports.recommend,
    ],
    "Talk to a task": [
        control.steer,
        control.ask,
        control.nudge,
        control.approve,
        control.respawn,
        control.pick,
        control.kill,
        control.close,
        control.halt,
        control.resume,
        attach.attach,
    ],
    "Several machines": [workers.worker, workers.workers],
    "Set up and maintain": [
        upkeep.demo,
        install.setup,
        install.rehearse,
        upkeep.daemon,
        web.web,
        install.config,
        upkeep.cleanup,
        install.update,
    ],
}


def _without_example(help_text: str | None) -> str:
    return (help_text or "").partition("Example:")[0].strip()


for group, commands in GROUPS.items():
    for command in commands:
        app.command(rich_help_panel=group, short_help=_without_example(command.__doc__))(command)
app.add_typer(notes.notes, name="notes", rich_help_panel="Plan", short_help=_without_example(notes.notes.info.help))
for name, subcommands in {"ci": upkeep.ci, "service": install.service, "runner": install.runner}.items():
    summary = _without_example(subcommands.info.help)
    app.add_typer(subcommands, name=name, rich_help_panel="Set up and maintain", short_help=summary)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"foundry {__version__}")
        raise typer.Exit


@app.callback()
def foundry(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Label a GitHub issue `foundry`, and get a reviewed, fixed pull request from a coding agent.

    Example: foundry demo
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A title may hold what the terminal's encoding lacks.
