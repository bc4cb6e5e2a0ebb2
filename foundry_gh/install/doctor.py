"""Checking the whole installation, without spending anything or sending any message."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from foundry_gh.agents.catalog import find_program, sign_in_hint
from foundry_gh.agents.conversation import Turn
from foundry_gh.agents.hosts import own_hosts, telemetry_hosts
from foundry_gh.agents.launch import plan_launch
from foundry_gh.agents.probe import probe
from foundry_gh.agents.processes import TAG_VARIABLE
from foundry_gh.agents.relay import Relay
from foundry_gh.core.branches import prefix_of
from foundry_gh.core.ci.checks import review_workflow
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.network import explanation
from foundry_gh.core.routing import require_an_agent
from foundry_gh.core.run import Outcome, Purpose
from foundry_gh.core.settings import AgentModel, ReviewMode, Settings
from foundry_gh.core.snapshot import Repo
from foundry_gh.core.text import listed
from foundry_gh.engine import unpriced
from foundry_gh.engine.branches import require_creatable
from foundry_gh.engine.cases import policy_of
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import current_health
from foundry_gh.engine.intake import writable
from foundry_gh.engine.loop import MOST_REPOS_AT_ONCE
from foundry_gh.engine.names import Project, known_projects, new_task_id
from foundry_gh.github import account, reads
from foundry_gh.github.app import App, missing_permissions
from foundry_gh.install.propose import missing_secrets
from foundry_gh.operations.specs import resolve_repo
from foundry_gh.sandbox.environment import environment
from foundry_gh.sandbox.network import Network, with_proxy
from foundry_gh.sandbox.wrap import check_sandbox, wrap

NPM_PACKAGES = {
    "claude": "@agentclientprotocol/claude-agent-acp",
    "codex": "@agentclientprotocol/codex-acp",
    "gemini": "@google/gemini-cli",
}
CheckResult = Literal["ok", "warning", "failed"]
CheckLines = Iterator[tuple[CheckResult, str]]


class DoctorResult(Struct, frozen=True):
    subject: str
    result: CheckResult
    detail: str


def run_checks(settings: Settings) -> Iterator[DoctorResult]:
    """Run every check, but skip those that depend on one that failed, so that one cause is one failure."""
    try:
        engine = _open_registry(settings)
    except FoundryError as error:
        yield DoctorResult("registry", "failed", str(error))
        return
    yield DoctorResult("registry", "ok", f"{engine.registry.path} is sound.")
    yield from examine(engine, "disk", _disk)
    found = examine(engine, "token", token)
    yield from found
    if not failed(found):
        projects, problems = known_projects(engine)
        yield from (DoctorResult("repos", "failed", str(problem)) for problem in problems)
        if not settings.known_projects:
            yield DoctorResult(
                "repos", "warning", "KNOWN_PROJECTS is empty, so no repo is watched. Run `foundry setup`."
            )
        with ThreadPoolExecutor(MOST_REPOS_AT_ONCE) as pool:
            for results in pool.map(lambda project: examine(engine, project.name, partial(_repo, project)), projects):
                yield from results
    yield from check_agents(engine)
    yield from examine(engine, "telegram", _telegram)
    yield from examine(engine, "daemon", _daemon)


def check_agents(engine: Engine) -> Iterator[DoctorResult]:
    found = examine(engine, "sandbox", _sandbox)
    yield from found
    if not failed(found):
        for name in engine.settings.enabled_backends:
            yield from examine(engine, name, partial(try_agent, name))
    yield from examine(engine, "agents", _any_agent)
    yield from examine(engine, "budgets", _prices)


def _prices(engine: Engine) -> CheckLines:
    settings = engine.settings
    if settings.max_task_usd is None and settings.max_daily_usd is None:
        return
    for agent in (settings.agents[name] for name in engine.usable if name in settings.agents):
        for model in dict.fromkeys([agent.model, agent.model_for(reviews=True)]):
            if unpriced.lacks_a_price(settings, agent_model := AgentModel(agent.name, model)):
                yield "warning", unpriced.warning(settings, agent_model)


def examine(engine: Engine, subject: str, check: Callable[[Engine], CheckLines]) -> list[DoctorResult]:
    """Run one check. An error that it raises becomes a failed result."""
    found = []
    try:
        for result, detail in check(engine):
            found.append(DoctorResult(subject, result, engine.redact(detail)))
    except FoundryError as error:
        found.append(DoctorResult(subject, "failed", engine.redact(str(error))))
    return found


def failed(results: list[DoctorResult]) -> list[str]:
    """List the subjects whose check failed."""
    return [each.subject for each in results if each.result == "failed"]


def _open_registry(settings: Settings) -> Engine:
    try:
        engine = Engine(settings)
        engine.registry.verify()
    except OSError as error:
        raise FoundryError(
            f"Cannot use {settings.home}: {error.strerror}. Check FOUNDRY_HOME and who owns it."
        ) from None
    return engine


def _disk(engine: Engine) -> CheckLines:
    free = shutil.disk_usage(engine.settings.home).free / 1e9
    least = engine.settings.min_free_gb
    if free < least:
        raise FoundryError(
            f"{free:.1f} GB is free, under MIN_FREE_GB ({least:g}). Make room, or run `foundry cleanup`."
        )
    yield "ok", f"{free:.1f} GB is free."


def _app(app: App) -> CheckLines:
    installations = app.installations()
    if not installations:
        raise FoundryError(f"The App {app.slug} is installed nowhere. Install it: {app.install_url}")
    accounts = listed(each["account"].get("login") or each["account"]["slug"] for each in installations)
    yield "ok", f"Foundry is the App {app.slug}, which is installed on {accounts}."
    for each in installations:
        if missing := listed(missing_permissions(each), 10):
            yield "warning", f"It lacks {missing}. Add that in the App's settings, then accept it: {each['html_url']}"


def token(engine: Engine) -> CheckLines:
    if engine.app:
        yield from _app(engine.app)
        return
    viewer = account.viewer(engine.github)
    yield "ok", f"It belongs to {viewer.login}."
    add = "Add it to the token, or run `gh auth refresh --scopes {}`.".format
    if viewer.scopes is None:
        needs = "Contents, Issues, Pull requests and Actions (write), Commit statuses (read)"
        yield "warning", f"GitHub does not list a fine-grained token's rights. See that it has {needs}."
    elif not viewer.scopes & {"repo", "public_repo"}:
        raise FoundryError(f"It lacks the repo scope, so it cannot push. {add('repo')}")
    elif "workflow" not in viewer.scopes:
        yield "warning", f"It lacks the workflow scope, so it cannot push a change to a workflow. {add('workflow')}"


def _repo(project: Project, engine: Engine) -> CheckLines:
    repo = writable(resolve_repo(engine, project).repo)
    policy, policy_error = policy_of(engine, repo)
    if policy_error:
        yield "failed", policy_error
    base = policy.base or repo.default_branch
    clone = engine.clone(repo, project.checkout)
    if base not in clone.fetch(base):
        raise FoundryError(f"It has no branch {base}. Push one, or correct `base` in .foundry.yml.")
    rules = reads.branch_rules(engine.github, repo.name, base)
    demands = {
        **{f"the check {name}": True for name in rules.required_checks},
        "signed commits": rules.signed_commits,
        "an up-to-date branch": rules.up_to_date,
        "resolved threads": rules.resolve_threads,
    }
    required = listed(name for name, demanded in demands.items() if demanded)
    who = "The App" if engine.app else "You"
    yield "ok", f"{who} can push to it." + (f" {base} requires {required}." if required else "")
    if not set(repo.merge_methods) & set(rules.merge_methods):
        yield "failed", f"The rules of {base} allow none of the repo's merge methods. Allow one in its settings."
    if not account.has_label(engine.github, repo.name):
        yield "warning", "It has no `foundry` label. `foundry setup` creates it."
    yield from _reviewers(engine, repo, policy.reviewers)
    clone.check_signing(rules.signed_commits)
    require_creatable(
        engine, clone, repo.name, prefix_of(policy, engine.settings) + new_task_id(engine, repo, "issue-1")
    )


def _reviewers(engine: Engine, repo: Repo, reviewers: tuple[str, ...]) -> CheckLines:
    mode = engine.settings.review_mode
    reviewers = tuple(name for name in reviewers if name not in engine.settings.review_agents)
    in_ci = tuple(name for name in reviewers if review_workflow(repo, name) and mode is not ReviewMode.LOCAL)
    if mode is ReviewMode.CI and (absent := listed(name for name in reviewers if name not in in_ci)):
        yield "failed", f"REVIEW_MODE is ci, and it has no workflow for {absent}. Run `foundry ci install {repo.name}`."
    missing = missing_secrets(engine, repo.name, in_ci) if in_ci else []
    if missing is None:
        yield "warning", "The token may not list secrets. Check by hand that each review workflow's secret is set."
    for secret in missing or ():
        yield "failed", f"A reviewer lacks the secret {secret}. Add it at {repo.url}/settings/secrets/actions"


def _sandbox(engine: Engine) -> CheckLines:
    check_sandbox(engine.settings, again=True)
    if engine.settings.sandbox:
        yield "ok", "It passed its self-test."
    else:
        yield "warning", "SANDBOX is off, so agents can read and change all that you can. Set SANDBOX=on."


def _any_agent(engine: Engine) -> CheckLines:
    require_an_agent(engine.settings, engine.usable)
    yield from ()


def try_agent(name: str, engine: Engine, *, use_key: bool = False) -> CheckLines:
    settings = engine.settings
    if not find_program(settings, name):
        fix = f"Run `npm install -g {NPM_PACKAGES[name]}`" if name in NPM_PACKAGES else f"Check {name.upper()}_COMMAND"
        yield "warning", f"{settings.agents[name].command[0]} is not on PATH, so {name} gets no work. {fix}."
        return
    with tempfile.TemporaryDirectory(dir=settings.home, prefix="check-") as scratch:
        cwd, state, temp = folders = [Path(scratch, part) for part in ("work", "state", "tmp")]
        for folder in folders:
            folder.mkdir()
        relay = Relay(settings)
        network = Network(settings)
        with relay.serving(network.listening):
            launch = plan_launch(settings, AgentModel(name), Purpose.BUILD, cwd, state, relay, use_key=use_key)
            with network.exits(own_hosts(launch), telemetry_hosts(launch)) as exits:
                argv = wrap(settings, launch.argv, writable=folders, readable=launch.readable, exits=exits)
                env = {**environment(settings, temp=temp, home=temp, model_keys=launch.own_keys), **launch.env}
                env[TAG_VARIABLE] = Path(scratch).name
                # The agent holds only a placeholder, so it cannot tell that the sign-in has expired.
                sign_in = launch.upstream and launch.upstream.sign_in
                if sign_in and not sign_in.access_token(settings):
                    turn = Turn(Outcome.SIGNED_OUT)
                else:
                    turn = probe(launch, argv, with_proxy(env, exits), cwd, Path(scratch, "agent.log"))
    if launch.needs_spare_key(turn.outcome):
        yield from try_agent(name, engine, use_key=True)
        return
    if turn.outcome is Outcome.BLOCKED:
        raise FoundryError(turn.error)
    if turn.outcome is Outcome.SIGNED_OUT:
        raise FoundryError(f"It is not signed in. {sign_in_hint(name)}")
    if turn.outcome is not Outcome.DONE:
        check = f"Check {name.upper()}_COMMAND, or name files that it needs in SANDBOX_READ."
        raise FoundryError(f"{turn.error} {explanation(exits.blocked) or check}")
    if launch.unsupported:
        yield "warning", launch.unsupported
    elif use_key:
        yield "warning", "Its sign-in does not work, so its API key is billed."
    else:
        yield "ok", f"It starts{' in the sandbox' if settings.sandbox else ''} and asks for no sign-in."


def _telegram(engine: Engine) -> CheckLines:
    settings = engine.settings
    if not (bot := settings.tg_token):
        yield "ok", "It is off. `foundry setup --telegram` turns it on."
        return
    from foundry_gh.notify.telegram import setup as telegram_setup

    yield "ok", f"The bot is @{telegram_setup.bot_name(bot, settings.tg_api_url)}."
    if not settings.tg_chat_id:
        raise FoundryError("TG_CHAT_ID is not set, so nothing is sent. Run `foundry setup --telegram`.")
    problem = telegram_setup.topic_problem(bot, settings.tg_api_url, settings.tg_chat_id)
    if problem and settings.tg_auto_topics:
        yield "warning", problem
    if settings.tg_bot_token and not settings.tg_allowed_users:
        yield "warning", "TG_ALLOWED_USERS is empty, so the bot obeys nobody. Run `foundry setup --telegram`."


def _daemon(engine: Engine) -> CheckLines:
    health = current_health(engine)
    if health.warning:
        yield "warning", health.warning
    else:
        yield "ok", "It is running." if health.daemon else "It is not running, but a pass was made recently."
