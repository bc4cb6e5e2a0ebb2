"""Planning how an agent is started for one run."""

from pathlib import Path

from foundry_gh.agents.catalog import find_program
from foundry_gh.agents.relay import Relay
from foundry_gh.agents.shims import past_shims
from foundry_gh.agents.state import StateFile
from foundry_gh.agents.vendors import Launch, claude, codex, gemini, pick
from foundry_gh.config.environment import user_home
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import Purpose
from foundry_gh.core.settings import AgentModel, Settings

__all__ = ["Launch", "plan_launch"]

_VENDORS = {"claude": claude.adapt, "codex": codex.adapt, "gemini": gemini.adapt}


def plan_launch(
    settings: Settings,
    agent_model: AgentModel,
    purpose: Purpose,
    cwd: Path,
    state_dir: Path,
    relay: Relay,
    *,
    guidance: Path | None = None,
    use_key: bool = False,
) -> Launch:
    """Plan the agent's command and environment, write its settings into `state_dir`, and point `relay` at its model."""
    prefix = agent_model.agent.upper()
    program = find_program(settings, agent_model.agent)
    if not program:
        raise FoundryError(f"The agent {agent_model.agent} is not installed. Put it on PATH, or set {prefix}_COMMAND.")
    agent = settings.agents[agent_model.agent]
    *interpreter, script = past_shims(settings, Path(program).absolute())
    argv = (script, *agent.command[1:])
    state_dir.mkdir(0o700, parents=True, exist_ok=True)
    # A task's agents share this folder, and an earlier release kept real tokens in these files.
    for name in ("codex/auth.json", "gemini/.gemini/oauth_creds.json"):
        StateFile(state_dir, name).remove()
    if not guidance:
        guidance = state_dir / "no-guidance"
        guidance.mkdir(exist_ok=True)
    launch = Launch(
        name=agent.name,
        argv=(*interpreter, *argv),
        env=pick(settings.environ, f"{prefix}_API_KEY", f"{prefix}_BASE_URL"),
        readable=(*_program_files(argv, user_home(settings.environ)), guidance),
        own_keys=agent.name not in _VENDORS,
        relay_url=relay.url,
        placeholder=relay.placeholder,
        guidance=guidance,
        use_key=use_key,
        unsupported=_socks_proxy(settings),
        model=agent_model.model or agent.model_for(reviews=purpose.reviews),
        read_only=not purpose.writes and not settings.sandbox,
        mcp_servers=settings.mcp_servers if purpose.writes else {},
        price=agent.price,
    )
    if adapt := _VENDORS.get(agent.name):
        launch = adapt(launch, settings, cwd, state_dir)
    relay.upstream = launch.upstream
    return launch


def _socks_proxy(settings: Settings) -> str:
    proxies = pick(settings.environ, "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
    name = next(iter(proxies), "")
    if not proxies.get(name, "").lower().startswith("socks"):
        return ""
    return f"{name} names a SOCKS proxy, which is not supported for agents. Set HTTPS_PROXY to an HTTP proxy."


def _program_files(argv: tuple[str, ...], home: Path) -> tuple[Path, ...]:
    """List the files that the command names, and the program's installation."""
    named = [path for path in map(Path, argv) if path.is_absolute() and path.is_file()]
    program = named[0].resolve()
    packages = [parent for parent in program.parents if parent.name == "node_modules"]
    if packages:
        installation = packages[-1]
    elif program.parent.name == "bin" and (program.parents[1] / "lib").is_dir():
        installation = program.parents[1]
    else:
        installation = program
    # These hold far more than programs.
    if (home.resolve() / ".local").is_relative_to(installation):
        installation = program
    return tuple(dict.fromkeys([*named, installation]))
