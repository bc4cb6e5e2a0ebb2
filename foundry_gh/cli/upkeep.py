"""The commands `demo`, `daemon`, `cleanup` and `ci install`."""

from typing import Annotated

import typer

from foundry_gh.cli.common import (
    AnyTask,
    AsJson,
    DryRun,
    RepoRef,
    fail_on,
    make_room,
    open_any_task,
    open_engine,
    say,
    say_json,
)

Web = Annotated[bool, typer.Option("--web", help="Serve the dashboard too.")]

ci = typer.Typer(no_args_is_help=True, help="Run the reviews in GitHub Actions. Example: foundry ci install acme/shop")


def demo(
    agent: Annotated[str | None, typer.Option(help="Use this real agent of yours instead of the scripted one.")] = None,
    web: Web = False,
) -> None:
    """Watch three issues become merged PRs, with no account and no network. Example: foundry demo"""
    from foundry_gh.demo.story import play

    play(agent, web=web)


def daemon(web: Web = False) -> None:
    """Keep running: start labelled issues, move tasks on, answer in Telegram and clean up each night.

    Example: foundry daemon --web
    """
    from foundry_gh.daemon.process import Daemon
    from foundry_gh.notify import alarm

    with alarm.on_failure():
        Daemon().run(web=web)


def cleanup(task: AnyTask = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Archive merged and closed tasks, and remove their worktrees, merged branches and old logs.

    Example: foundry cleanup --dry-run
    """
    from foundry_gh.operations.cleanup import Cleanup

    make_room()
    engine, found = open_any_task(task)
    done = Cleanup(engine, dry_run=dry_run).run(found)
    if as_json:
        say_json(done.steps)
    elif done.steps or not done.problems:
        say("\n".join(done.steps) or "Nothing to clean up.")
    fail_on(done.problems)


@ci.command()
def install(
    repo: RepoRef,
    gate: Annotated[
        bool | None, typer.Option(help="Wake Foundry from a self-hosted runner. Private repos only.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another workflow of the same file name, such as Anthropic's.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Open a PR that adds or updates the review workflows. Example: foundry ci install acme/shop"""
    from foundry_gh.install.propose import install_ci

    installed = install_ci(open_engine(), repo, gate, overwrite=overwrite)
    if as_json:
        say_json(installed)
        return
    say(f"Review and merge {installed.pr_url}" if installed.pr_url else "The workflows are up to date.")
    if installed.missing_secrets is None:
        say("The token may not list secrets, so check by hand that each workflow's secret is set.")
    for secret in installed.missing_secrets or ():
        say(f"Missing secret: {secret}")
    if installed.remark:
        say(installed.remark)
