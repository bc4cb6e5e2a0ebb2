"""Commands that set a machine up."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from foundry_gh.cli.common import (
    AnyRepo,
    AsJson,
    health_remarks,
    on_ctrl_c,
    open_engine,
    say,
    say_doctor_results,
    say_json,
    say_progress,
)
from foundry_gh.cli.setup.run_mode import RunMode
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import listed, redact

service = typer.Typer(
    no_args_is_help=True,
    help="Keep `foundry daemon` running, with systemd or launchd. Example: foundry service install",
)
runner = typer.Typer(
    no_args_is_help=True,
    help="Let GitHub Actions wake Foundry on this machine. Example: foundry runner install acme/shop",
)

_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s]+(?=@)")


def setup(
    repo: Annotated[list[str] | None, typer.Option(help="A checkout's path or owner/repo to add. Repeatable.")] = None,
    app: Annotated[bool, typer.Option("--app", help="Create a GitHub App for Foundry to act as.")] = False,
    app_org: Annotated[str | None, typer.Option(help="Create the App, owned by this organisation.")] = None,
    agents_md: Annotated[bool | None, typer.Option(help="Offer AGENTS.md and .foundry.yml as a PR.")] = None,
    install_agents: Annotated[bool | None, typer.Option(help="Install missing agents with npm.")] = None,
    telegram: Annotated[bool | None, typer.Option(help="Connect a bot. A script sets TG_BOT_TOKEN.")] = None,
    telegram_chat: Annotated[int | None, typer.Option(help="The chat's id, if you know it.")] = None,
    telegram_user: Annotated[int | None, typer.Option(help="The id of a user whom the bot obeys.")] = None,
    ci: Annotated[bool | None, typer.Option(help="Offer the review workflows as a PR.")] = None,
    openclaw: Annotated[bool | None, typer.Option(help="Install the OpenClaw skill.")] = None,
    save_env: Annotated[bool | None, typer.Option(help="Save the settings that only this shell has.")] = None,
    run: Annotated[RunMode | None, typer.Option(help="How to keep Foundry running.")] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Take the default answer wherever no flag gives one.")
    ] = False,
) -> None:
    """Set up the token, repos, agents, Telegram and the service. Safe to run again. Example: foundry setup"""
    from foundry_gh.cli.setup.dialogue import Dialogue
    from foundry_gh.cli.setup.wizard import Answers, Wizard

    answers = Answers(
        repo or (),
        agents_md,
        install_agents,
        telegram,
        telegram_chat,
        telegram_user,
        ci,
        openclaw,
        save_env,
        run,
        app or app_org is not None,
        app_org,
    )
    with on_ctrl_c("Stopped. Finished steps are saved, and `foundry setup` goes on from them."):
        Wizard(Dialogue(yes=yes), answers).run()


def rehearse(
    repo: AnyRepo = None,
    policy: Annotated[
        Path | None, typer.Option(help="Try this file in place of the repo's .foundry.yml.", show_default=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a repo's setup, verify and hooks, and start each agent, at no cost. Example: foundry rehearse acme/shop"""
    from foundry_gh.install.rehearse import rehearse as run

    with on_ctrl_c("Stopped."):
        coming = run(open_engine(), repo, policy, say_progress)
        results = list(coming) if as_json else say_doctor_results(coming)
    if as_json:
        say_json(results)
    if failed := [result.subject for result in results if result.result == "failed"]:
        raise FoundryError(f"The rehearsal failed: {listed(failed)}.")


def config(as_json: AsJson = False) -> None:
    """Show each setting's value and where it came from, with secrets masked. Example: foundry config"""
    from foundry_gh.cli.tables import print_table
    from foundry_gh.config import load_settings, secret_values
    from foundry_gh.config.environment import SECRET_NAME

    settings = load_settings()
    secrets = secret_values(settings)

    def masked(name: str, text: str) -> str:
        # What the agents are given by name may be anything, such as a database's address.
        if text and (SECRET_NAME.search(name) or name.endswith("_HEADERS") or name in settings.agent_env):
            return "***"
        return _PASSWORD_IN_URL.sub("***", redact(text, secrets))

    rows = [(name, masked(name, source.text), source.origin) for name, source in settings.sources.items()]
    if as_json:
        say_json({name: {"value": value, "from": origin} for name, value, origin in rows})
        return
    folder = f"{settings.home}/"
    print_table(("SETTING", "VALUE", "FROM"), [(*row[:2], row[2].removeprefix(folder)) for row in rows])
    say(f"\nChange them in {settings.local_file}. A running daemon takes them up by itself.")


def update() -> None:
    """Upgrade Foundry from where it was installed. Running agents are not disturbed. Example: foundry update"""
    from foundry_gh.install import installation

    installation.update()


def _save_this_shells_settings() -> None:
    from foundry_gh.config.edit import LocalFile
    from foundry_gh.install.installation import only_in_this_shell

    settings = open_engine().settings
    if values := only_in_this_shell(settings):
        LocalFile(settings).set(values)
        say(f"Saved {listed(values, 20)} in {settings.local_file}, since only this shell had them.")


@service.command("install")
def install_service() -> None:
    """Start the daemon now and from now on. Run it again after your PATH changes. Example: foundry service install"""
    from foundry_gh.install import service as services

    services.require_a_manager()
    _save_this_shells_settings()
    say(services.install(open_engine().settings))


@service.command()
def uninstall() -> None:
    """Stop the daemon and remove the service. Running agents finish their work. Example: foundry service uninstall"""
    from foundry_gh.install import service as services

    say(services.uninstall())


@service.command()
def restart() -> None:
    """Restart the daemon with the installed version. Running agents are not disturbed.

    Example: foundry service restart
    """
    from foundry_gh.engine.health import restart_daemon

    say("The daemon is starting again." if restart_daemon(open_engine()) else "No daemon is running.")


@service.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the service is running. Exits with 1 if it is not. Example: foundry service status"""
    from foundry_gh.install import service as services

    manager = services.manager()
    installed = manager.file.exists()
    running = installed and manager.is_running()
    if as_json:
        say_json({"installed": installed, "running": running})
    elif not installed:
        say("No service is installed. Run `foundry service install`.")
    else:
        say(f"The service is {'running' if running else 'installed, but not running'}. For its log: {manager.log}")
        say("\n".join(health_remarks(open_engine())))
    raise typer.Exit(not running)


@runner.command("install")
def install_runner(
    owner: Annotated[str, typer.Argument(help="An organisation, or a private owner/repo.", show_default=False)],
) -> None:
    """Register a self-hosted Actions runner with the label `foundry`. Example: foundry runner install acme/shop"""
    from foundry_gh.install import actions_runner

    folder = actions_runner.install_runner(open_engine(), owner)
    _save_this_shells_settings()
    sudo = "" if sys.platform == "darwin" else "sudo "
    say("The runner is registered. To keep it running:")
    say(f"  cd {shlex.quote(str(folder))} && {sudo}./svc.sh install && {sudo}./svc.sh start")
    say("Then `foundry ci install REPO --gate` adds the workflow that uses it.")
