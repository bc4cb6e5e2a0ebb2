"""Commands that take a person to a task: its worktree, or its PR."""

import os
import signal
import subprocess

from foundry_gh.cli.common import TaskRef, open_task, say, show_in_browser, who
from foundry_gh.core.errors import FoundryError, Refused


def attach(task: TaskRef) -> None:
    """Halt a task and open a shell in its worktree. Example: foundry attach shop-issue-42"""
    from foundry_gh.operations import attach as operations
    from foundry_gh.operations import control
    from foundry_gh.workspace.handover import git_variables

    engine, found = open_task(task)
    if found.read_only:
        raise Refused(f"{found.id} only reads, so it has no worktree.")
    control.halt(engine, found, "working on it by hand", who())
    with operations.attached(engine, found) as folder:
        say(f"{found.id} is halted. The files that you leave in {folder} are kept, committed or not.")
        say("This shell is outside the sandbox, so read what the agent wrote before you run it. Leave with `exit`.")
        env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        shell = os.environ.get("SHELL") or "/bin/sh"
        # Ctrl-C is for the shell. Unlike SIG_IGN, a handler is not passed on to it.
        signal.signal(signal.SIGINT, lambda *_: None)
        try:
            subprocess.run([shell], cwd=folder, env=env | git_variables() | {"PWD": str(folder)})
        except OSError as error:
            raise FoundryError(f"Cannot start {shell}: {error.strerror}. Correct SHELL, and attach again.") from None
    say(f"To have the agent go on from there: foundry resume {found.id}")


def open(task: TaskRef) -> None:
    """Show a task's PR in the browser, or its issue until it has one. Example: foundry open shop-issue-42"""
    engine, found = open_task(task)
    issue = engine.snapshot(found.id).issue
    if not (url := found.pr_url or (issue.url if issue else "")):
        raise Refused(f"{found.id} has no PR yet. {found.reason}")
    say(url)
    show_in_browser(url)
