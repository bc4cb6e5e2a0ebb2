"""Lays the environment over `config.local.env`, and that over the defaults."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from foundry_gh.config import values
from foundry_gh.config.envfile import EnvFile
from foundry_gh.config.environment import ENVIRONMENT, FOR_TOOLS, SECRET_NAME
from foundry_gh.config.spelling import nearest
from foundry_gh.core import limits
from foundry_gh.core.branches import as_prefix
from foundry_gh.core.errors import Broken, FoundryError
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.settings import AgentModel, AgentSettings, Settings, Source
from foundry_gh.core.text import one_line, redact

T = TypeVar("T")

DEFAULT = "default"
_UNSET = Source("", DEFAULT)
_AGENT_SUFFIXES = ("COMMAND", "MODEL", "REVIEW_MODEL", "PRICE")
# Any other setting that has a default keeps it when it is left empty.
_MAY_BE_EMPTY = re.compile(
    r"KNOWN_PROJECTS|ESCALATION_LADDER|SANDBOX_READ|AGENT_ENV|MAX_\w+_USD|\w+_REVIEW_MODEL|TG_ALLOWED_USERS"
    r"|NETWORK_ALLOW|SERVICE_PORTS|REVIEW_AGENTS"
)


def load_settings(environ: Mapping[str, str] = os.environ, *, lenient: bool = False) -> Settings:
    """Read the settings. A lenient reading passes over each mistake, and is only for telling a person of one."""
    try:
        return _settings(_Layers(environ, lenient), environ)
    except FoundryError as error:
        raise Broken(str(error)) from None


def _settings(layers: "_Layers", environ: Mapping[str, str]) -> Settings:
    read = layers.read
    agents = layers.agents

    def agent_model(text: str) -> AgentModel:
        if (chosen := AgentModel.parse(text)).agent not in agents:
            raise ValueError(f"chosen from {', '.join(agents)}, or from agents added with <NAME>_COMMAND")
        return chosen

    def agent_models(source: Source) -> tuple[AgentModel, ...]:
        return tuple(map(agent_model, values.names(source)))

    def backends(source: Source) -> tuple[str, ...]:
        chosen = agent_models(source)
        if not chosen or any(each.model for each in chosen):
            raise ValueError("one or more agents' names, with their models in <NAME>_MODEL")
        return tuple(dict.fromkeys([*(each.agent for each in chosen), *(agents if source.origin == DEFAULT else ())]))

    def command(source: Source) -> tuple[str, ...]:
        return values.command(source, environ)

    def concurrent(source: Source) -> int:
        on_workers = source.origin == DEFAULT and read("TEMPORAL_ADDRESS", values.text)
        return limits.RUNS_ON_WORKERS if on_workers else values.count(source)

    def agent(name: str) -> AgentSettings:
        return AgentSettings(
            name=name,
            command=read(f"{name.upper()}_COMMAND", command),
            model=read(f"{name.upper()}_MODEL", values.text),
            review_model=read(f"{name.upper()}_REVIEW_MODEL", values.text),
            price=read(f"{name.upper()}_PRICE", values.price),
        )

    return Settings(
        home=layers.home,
        agents={name: agent(name) for name in agents},
        mcp_servers={key.removeprefix("MCP_").lower(): read(key, command) for key in layers.servers},
        environ=layers.variables(),
        sources=layers.sources(),
        known_projects=read("KNOWN_PROJECTS", lambda source: values.places(source, environ)),
        default_model=read("DEFAULT_MODEL", lambda source: agent_model(source.text)),
        enabled_backends=read("ENABLED_BACKENDS", backends),
        escalation_ladder=read("ESCALATION_LADDER", agent_models),
        judge=read("JUDGE", lambda source: agent_model(source.text)),
        max_retries=read("MAX_RETRIES", values.count_from_one),
        max_review_fixes=read("MAX_REVIEW_FIXES", values.count),
        max_concurrent=read("MAX_CONCURRENT", concurrent),
        max_open_prs=read("MAX_OPEN_PRS", values.count_from_one),
        max_task_hours=read("MAX_TASK_HOURS", values.duration),
        max_task_usd=read("MAX_TASK_USD", values.limit),
        max_daily_usd=read("MAX_DAILY_USD", values.limit),
        agent_timeout=read("AGENT_TIMEOUT", values.duration),
        stall_timeout=read("STALL_TIMEOUT", values.duration),
        retry_backoff=read("RETRY_BACKOFF", values.amount),
        review_mode=read("REVIEW_MODE", values.review_mode),
        review_agents=read("REVIEW_AGENTS", lambda source: _roles(source, read("ENABLED_BACKENDS", backends))),
        review_timeout=read("REVIEW_TIMEOUT", values.amount),
        advisory_timeout=read("ADVISORY_TIMEOUT", values.amount),
        ci_start_timeout=read("CI_START_TIMEOUT", values.amount),
        ci_timeout=read("CI_TIMEOUT", values.amount),
        auto_merge_low_risk=read("AUTO_MERGE_LOW_RISK", values.switch),
        tests_first=read("TESTS_FIRST", values.switch),
        sandbox=read("SANDBOX", values.switch),
        sandbox_read=read("SANDBOX_READ", lambda source: values.folders(source, environ)),
        network_allow=read("NETWORK_ALLOW", values.hosts),
        service_ports=read("SERVICE_PORTS", values.ports),
        agent_env=read("AGENT_ENV", values.names),
        max_run_memory_gb=read("MAX_RUN_MEMORY_GB", lambda source: values.duration(source) if source.text else None),
        max_run_processes=read("MAX_RUN_PROCESSES", values.count_from_one),
        max_run_disk_gb=read("MAX_RUN_DISK_GB", values.duration),
        min_free_gb=read("MIN_FREE_GB", values.amount),
        keep_logs_days=read("KEEP_LOGS_DAYS", values.amount),
        poll_seconds=read("POLL_SECONDS", values.duration),
        github_api_url=read("GITHUB_API_URL", values.url),
        github_app_id=read("GITHUB_APP_ID", values.app_id),
        github_app_key_file=read("GITHUB_APP_KEY_FILE", lambda source: values.key_file(source, environ)),
        github_write_gap=read("GITHUB_WRITE_GAP", values.amount),
        branch_prefix=read("BRANCH_PREFIX", lambda source: as_prefix(values.text(source))),
        tg_bot_token=read("TG_BOT_TOKEN", values.token),
        openclaw_tg_bot_token=read("OPENCLAW_TG_BOT_TOKEN", values.token),
        tg_chat_id=read("TG_CHAT_ID", values.chat_id),
        tg_allowed_users=read("TG_ALLOWED_USERS", values.user_ids),
        tg_auto_topics=read("TG_AUTO_TOPICS", values.switch),
        tg_api_url=read("TG_API_URL", values.url),
        openclaw_hook_url=read("OPENCLAW_HOOK_URL", values.url),
        openclaw_hook_token=read("OPENCLAW_HOOK_TOKEN", values.token),
        notify_urls=read("NOTIFY_URLS", values.service_urls),
        heartbeat_url=read("HEARTBEAT_URL", values.secret_url),
        morning_report=read("MORNING_REPORT", values.time_of_day),
        temporal_address=read("TEMPORAL_ADDRESS", values.host_and_port),
        temporal_namespace=read("TEMPORAL_NAMESPACE", values.text),
        temporal_api_key=read("TEMPORAL_API_KEY", values.token),
        temporal_tls_ca=read("TEMPORAL_TLS_CA", values.text),
        temporal_tls_cert=read("TEMPORAL_TLS_CERT", values.text),
        temporal_tls_key=read("TEMPORAL_TLS_KEY", values.text),
        worker_timeout=read("WORKER_TIMEOUT", values.duration),
    )


def _roles(source: Source, enabled: Collection[str]) -> dict[str, AgentModel]:
    roles: dict[str, AgentModel] = {}
    for pair in values.names(replace(source, text=re.sub(r"\s*=\s*", "=", source.text))):
        role, _, agent = pair.partition("=")
        role, chosen = role.lower(), AgentModel.parse(agent)
        if role not in REVIEWERS or role in roles or chosen.agent not in enabled:
            raise ValueError(
                f"ROLE=AGENT pairs, one for any of the roles {', '.join(REVIEWERS)}, "
                f"each with an enabled agent ({', '.join(enabled)})"
            )
        roles[role] = chosen
    return roles


class _Layers:
    def __init__(self, environ: Mapping[str, str], lenient: bool) -> None:
        self._environ = environ
        self._lenient = lenient
        shipped = EnvFile(Path(__file__).with_name("config.env"), environ).values
        self._defaults = {key: replace(source, origin=DEFAULT) for key, source in shipped.items()}
        self.home = self._folder(environ.get("FOUNDRY_HOME") or self._defaults["FOUNDRY_HOME"].text)
        self._file = EnvFile(
            self.home / "config.local.env", {**environ, "FOUNDRY_HOME": str(self.home)}, lenient=lenient
        )
        self._local = {key.upper(): source for key, source in self._file.values.items()}
        self._not_settings = {name.upper() for name in (*self._file.helpers, *self.read("AGENT_ENV", values.names))}

        own = [key for key in self._local if key not in self._not_settings and self.find(key).text]
        self.servers = [key for key in own if key.startswith("MCP_") and not FOR_TOOLS.fullmatch(key)]
        self.agents = self._agents([key for key in own if not key.startswith(("MCP_", "GIT_"))])
        per_agent = [f"{name.upper()}_{suffix}" for name in self.agents for suffix in _AGENT_SUFFIXES]
        self._keys = dict.fromkeys([*self._defaults, *per_agent, *self.servers])
        if not lenient:
            self._check_file()

    def find(self, key: str) -> Source:
        outer = Source(self._environ[key], ENVIRONMENT) if key in self._environ else None
        for source in (outer, self._local.get(key)):
            if source and (source.text.strip() or _MAY_BE_EMPTY.fullmatch(key)):
                return source
        return self._defaults.get(key, _UNSET)

    def read(self, key: str, convert: Callable[[Source], T]) -> T:
        source = self.find(key)
        try:
            return convert(source)
        except ValueError as wanted:
            if self._lenient:
                # An agent or a server that the user added has no default, but any word will do for its command.
                return convert(self._defaults.get(key) or Source("" if key.endswith("_PRICE") else key, DEFAULT))
            where = "In the environment" if source.origin == ENVIRONMENT else source.origin
            is_secret = SECRET_NAME.search(key) or "PRIVATE KEY" in source.text
            shown = "***" if is_secret else one_line(redact(source.text), 60)
            raise FoundryError(f"{where}: {key} is {shown!r}, but must be {wanted}.") from None

    def variables(self) -> dict[str, str]:
        saved = {key: source.text for key, source in (self._file.values | self._local).items()}
        outer = {key: value for key, value in self._environ.items() if value or key not in saved}
        # The environment always has a PATH, so the file's could otherwise never count. Under cron it must.
        # Each run's process reads the file again, and `PATH=$PATH:...` must not grow as it does.
        path = ":".join(dict.fromkeys(saved.get("PATH", "").split(":")))
        return saved | outer | ({"PATH": path} if path else {})

    def sources(self) -> dict[str, Source]:
        referred_to = sorted(self._file.used & self._environ.keys())
        return {key: self.find(key) for key in (*self._keys, *self._local, *referred_to)}

    def _folder(self, text: str) -> Path:
        return Path(values.expand_home(text, self._environ)).resolve()

    def _agents(self, keys: Collection[str]) -> tuple[str, ...]:
        """Name all agents. One from the environment must also be enabled, since shells set PROMPT_COMMAND and such."""
        built_in = _named_by_command(self._defaults)
        listed = [name.lower() for name in self.read("ENABLED_BACKENDS", values.names)]
        added = [
            name
            for name in _named_by_command(keys)
            if name.startswith(built_in) or not nearest(name, built_in, likeness=0.8)
        ]
        added += [name for name in listed if self.find(f"{name.upper()}_COMMAND").text]
        return tuple(dict.fromkeys([*built_in, *added]))

    def _check_file(self) -> None:
        for key, source in self._local.items():
            if key == "FOUNDRY_HOME" and source.text and self._folder(source.text) != self.home:
                raise FoundryError(f"{source.origin}: FOUNDRY_HOME cannot move from here. Set it in the environment.")
            if key in self._keys or key in self._not_settings or (key.startswith("MCP_") and not source.text):
                continue
            family = (known for known in self._keys if known.split("_")[0] == key.split("_")[0])
            if not FOR_TOOLS.fullmatch(key) or nearest(key, family, likeness=0.85):
                raise FoundryError(
                    f"{source.origin}: {one_line(key, 60)} is not a setting. Did you mean {nearest(key, self._keys)}? "
                    "If it is for the agents, list it in AGENT_ENV."
                )


def _named_by_command(keys: Collection[str]) -> tuple[str, ...]:
    return tuple(key.removesuffix("_COMMAND").lower() for key in keys if key.endswith("_COMMAND"))
