"""Commands that only report."""

from typing import Annotated

import typer

from foundry_gh.cli.common import (
    AnyTask,
    AsJson,
    Follow,
    Spec,
    TaskRef,
    health_remarks,
    open_any_task,
    open_engine,
    open_task,
    say,
    say_doctor_results,
    say_json,
    task_argument,
)
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import listed


def status(as_json: AsJson = False) -> None:
    """Show every task, what it has passed and what it waits for. Uses no network. Example: foundry status"""
    from foundry_gh.reports import views

    engine = open_engine()
    tasks = views.status(engine)
    if as_json:
        say_json(tasks)
        return
    from foundry_gh.cli.tables import print_status

    if tasks:
        print_status(tasks, engine.clock.now())
    else:
        how = "Label an issue `foundry` and run `foundry orchestrate`"
        say(f"No tasks. {how if engine.settings.known_projects else 'Run `foundry setup`'}, or use `foundry spawn`.")
    cooldowns = (cooldown.text for cooldown in engine.cooldowns().values())
    for remark in filter(None, [engine.halted(), *cooldowns, " ".join(health_remarks(engine))]):
        say(f"\n{remark}")


def _run_doctor(as_json: bool) -> None:
    from foundry_gh.config import load_settings
    from foundry_gh.install import doctor

    checks = doctor.run_checks(load_settings())
    if as_json:
        results = list(checks)
        say_json(results)
    else:
        results = say_doctor_results(checks)
    if failed := doctor.failed(results):
        raise FoundryError(f"The check-up failed for {listed(failed)}. Each failure is shown with its fix.")


def diagnose(
    task: Annotated[str | None, task_argument("The whole installation if left out.")] = None, as_json: AsJson = False
) -> None:
    """Check the installation, or say why a task is where it is. Example: foundry diagnose shop-issue-42"""
    if task is None:
        _run_doctor(as_json)
        return
    from foundry_gh.cli.tables import print_table
    from foundry_gh.core.posts.scoreboard import HEADINGS
    from foundry_gh.reports.diagnose import diagnose as diagnose_task

    found = diagnose_task(*open_task(task))
    if as_json:
        say_json(found)
        return
    say(f"{found.task.id} {found.task.shown_state.phrase}: {found.task.reason}\n")
    if found.message:
        say(f"{found.message}\n")
    if race := found.race:
        print_table([heading.upper() for heading in HEADINGS], (score.cells for score in race.entries))
        say(f"\n{race.reason}\n" if race.reason else "")
    gates = [
        (f"{letter} {gate.name}", "-" if gate.skipped else "yes" if gate.passed else "no", gate.detail)
        for letter, gate in found.gates.items()
    ]
    print_table(("GATE", "PASSED", "DETAIL"), gates)
    say("")
    print_table(("BUDGET", "USED"), found.budgets.items())
    if found.last_error:
        say(f"\nLast error: {found.last_error}")
    if found.held_diff:
        say(f"\n{found.held_diff}")
    say(f"\nNext: {found.next_command}")


def logs(task: TaskRef, follow: Follow = False) -> None:
    """Print what a task's agents were told, said and did. Example: foundry logs -f shop-issue-42"""
    from foundry_gh.reports import follow as following

    engine, found = open_task(task)
    text = ""
    for text in following.logs(engine, found.id, follow=follow):
        say(text.removesuffix("\n"))
    if not text:
        say(f"{found.id} has no transcript. {found.reason}")


def peek(task: TaskRef, as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True) -> None:
    """Print a task, its runs and their live activity as JSON. Example: foundry peek shop-issue-42"""
    from foundry_gh.reports import views

    say_json(views.peek(*open_task(task)))


def events(task: AnyTask = None, follow: Follow = False, as_json: AsJson = False) -> None:
    """Print the audit log; with --json, as JSON lines. Example: foundry events -f"""
    from foundry_gh.cli.tables import print_event
    from foundry_gh.reports import follow as following

    engine, found = open_any_task(task)
    for event in following.events(engine, found.id if found else None, lambda: follow):
        if as_json:
            say_json(event, indent=0)
        else:
            print_event(event, with_date=True)


def stats(as_json: AsJson = False) -> None:
    """Show merge rate, time to merge, fix cycles, tokens and cost, by agent and repo. Example: foundry stats"""
    from foundry_gh.cli.tables import print_records
    from foundry_gh.reports.stats import stats as compute_stats

    figures = compute_stats(open_engine())
    if as_json:
        say_json(figures)
        return
    print_records("AGENT", figures.by_agent)
    say("")
    print_records("REPO", figures.by_repo | {"all": figures.total})


def recommend(
    spec: Spec,
    repo: Annotated[str | None, typer.Option(help="A checkout's path, or owner/repo.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say which agent a spec would get, and why. Example: foundry recommend "Add a dark theme" """
    from foundry_gh.cli.tables import print_records
    from foundry_gh.operations import recommend as recommending

    advice = recommending.recommend(open_engine(), spec, repo)
    if as_json:
        say_json(advice)
        return
    say(f"{advice.agent}: {advice.why}.\n\nThe record in {advice.repo or 'all repos'}:")
    print_records("AGENT", advice.records)
