"""What the commands share. They import the engine when they run, so that `--help` stays quick."""

import getpass
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import counted, printable

if TYPE_CHECKING:
    from foundry_gh.core.task import Task
    from foundry_gh.engine.context import Engine
    from foundry_gh.install.doctor import DoctorResult

_TASK = "A task's id or its start, its branch, owner/repo#n, or the URL of its issue or PR."
_REPO = "A checkout's path, or owner/repo."


def _task_ids(incomplete: str) -> list[str]:
    try:
        return [task.id for task in open_engine().registry.tasks() if task.id.startswith(incomplete)]
    except FoundryError:  # An error would land in the middle of the line being typed.
        return []


def task_argument(if_left_out: str = "") -> Any:
    return typer.Argument(help=f"{_TASK} {if_left_out}".strip(), show_default=False, autocompletion=_task_ids)


TaskRef = Annotated[str, task_argument()]
AnyTask = Annotated[str | None, task_argument("All if left out.")]
RepoRef = Annotated[str, typer.Argument(help=_REPO, show_default=False)]
AnyRepo = Annotated[str | None, typer.Argument(help=f"{_REPO} All of KNOWN_PROJECTS if left out.", show_default=False)]
Spec = Annotated[str, typer.Argument(help="An issue's number or URL, a file, or a sentence.", show_default=False)]
Agent = Annotated[
    str | None, typer.Argument(help="agent or agent:model. The task then stays with it.", show_default=False)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and do none of it.")]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Go on printing as more arrives.")]


@cache
def open_engine() -> "Engine":
    from foundry_gh.engine.context import Engine

    return Engine()


def make_room() -> None:
    """Lets a command that ends work run on a full disk."""
    from foundry_gh.config import load_settings
    from foundry_gh.registry import reserve

    reserve.release_if_full(load_settings().home)


def deliver_news() -> None:
    """Sends pending notifications. This comes after the command's own work, which a slow channel must not hold up."""
    if open_engine.cache_info().currsize and open_engine().may_have_news:
        from foundry_gh.notify.channels import deliver

        deliver(open_engine())


def open_task(text: str) -> "tuple[Engine, Task]":
    from foundry_gh.engine.names import find_task

    engine = open_engine()
    return engine, find_task(engine, text)


def open_any_task(text: str | None) -> "tuple[Engine, Task | None]":
    return (open_engine(), None) if text is None else open_task(text)


def show_in_browser(url: str) -> None:
    """Open a page, if a person is at a desktop. Elsewhere a text browser would take over the terminal."""
    at_a_desktop = sys.platform == "darwin" or {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if at_a_desktop and sys.stdout.isatty():
        import webbrowser

        webbrowser.open(url)


def who() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user id that has no name.
        return f"user {os.getuid()}"


def say(text: str) -> None:
    print(printable(text), flush=True)


def say_progress(text: str) -> None:
    """Says what is under way, apart from the results, which a script may be reading."""
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def on_ctrl_c(remark: str) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, typer.Abort):
        print(f"\n{remark}", file=sys.stderr)
        raise typer.Exit(130) from None


def say_json(value: object, *, indent: int = 2) -> None:
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value), indent=indent or None), flush=True)


def say_task(engine: "Engine", task_id: str, as_json: bool, text: str = "") -> None:
    from foundry_gh.reports.views import view

    task = view(engine, task_id)
    if as_json:
        say_json(task)
    else:
        say(f"{task.id}: {text}" if text else f"{task.id} {task.shown_state.phrase}: {task.reason}")


def say_doctor_results(results: "Iterable[DoctorResult]") -> "list[DoctorResult]":
    """Prints each result as it comes, since an agent takes seconds to check, and returns them all."""
    printed = []
    for check in results:
        colour = {"ok": "green", "warning": "yellow", "failed": "red"}[check.result]
        label = typer.style(check.result.ljust(7), colour)
        typer.echo(label + printable(f"  {check.subject}: {check.detail}"))
        printed.append(check)
    return printed


def health_remarks(engine: "Engine") -> list[str]:
    from foundry_gh.engine.health import current_health
    from foundry_gh.reports.figures import span

    health = current_health(engine)
    remarks = []
    if health.last_pass:
        remarks.append(f"The last pass was {span(engine.clock.now() - health.last_pass)} ago.")
    if health.warning:
        remarks.append(health.warning)
    return remarks


def fail_on(problems: Sequence[FoundryError]) -> None:
    """After all that could be done has been, the first few problems are the command's one line."""
    if texts := list(dict.fromkeys(map(str, problems))):
        shown, others = texts[:3], texts[3:]
        if others:
            shown.append(f"And {counted(len(others), 'other')}.")
        error = FoundryError(" ".join(shown))
        error.exit_code = min(problem.exit_code for problem in problems)
        raise error
