"""What the operator chose for this machine. `config.env` holds the defaults and explains each one."""

from collections.abc import Mapping
from datetime import time
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from foundry_gh.core.network import ANY_HOST

WORKERS_SETTING = "TEMPORAL_ADDRESS"
"""The setting that sends runs to workers."""


class ReviewMode(StrEnum):
    AUTO = "auto"
    CI = "ci"
    LOCAL = "local"


class AgentModel(Struct, frozen=True):
    """An agent and, unless its usual one will do, a model. Written `agent` or `agent:model`."""

    agent: str
    model: str = ""

    @classmethod
    def parse(cls, text: str) -> "AgentModel":
        agent, _, model = text.strip().partition(":")
        return cls(agent.lower(), model)

    def __str__(self) -> str:
        return f"{self.agent}:{self.model}" if self.model else self.agent


class Price(Struct, frozen=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None
    """For input that is read from the cache. Without it, that costs as much as any input."""


class AgentSettings(Struct, frozen=True):
    name: str
    command: tuple[str, ...]
    model: str = ""
    review_model: str = ""
    price: Price | None = None

    def model_for(self, *, reviews: bool) -> str:
        return (self.review_model if reviews else "") or self.model


class Source(Struct, frozen=True):
    """A value as it was given, and where: `default`, `environment`, or a file and a line."""

    text: str
    origin: str
    words: tuple[str, ...] | None = None
    """The items, if it was an array or several words."""


class Settings(Struct, frozen=True, kw_only=True):
    """Each field is the setting of the same name in upper case, but for the first five. Times are in seconds."""

    home: Path
    agents: Mapping[str, AgentSettings]
    mcp_servers: Mapping[str, tuple[str, ...]]
    environ: Mapping[str, str]
    """The process's environment over the values in `config.local.env`, which may hold agents' keys."""
    sources: Mapping[str, Source] = {}
    """Each setting, and each variable that `config.local.env` sets or refers to, by name."""

    known_projects: tuple[str, ...]
    default_model: AgentModel
    enabled_backends: tuple[str, ...]
    escalation_ladder: tuple[AgentModel, ...]
    judge: AgentModel
    max_retries: int
    max_review_fixes: int
    max_concurrent: int
    max_open_prs: int
    max_task_hours: float
    max_task_usd: float | None
    max_daily_usd: float | None
    agent_timeout: float
    stall_timeout: float
    retry_backoff: float
    review_mode: ReviewMode
    review_agents: Mapping[str, AgentModel]
    """By reviewer, the agent that the operator has given its role to."""
    review_timeout: float
    advisory_timeout: float
    ci_start_timeout: float
    ci_timeout: float
    auto_merge_low_risk: bool
    tests_first: bool
    sandbox: bool
    sandbox_read: tuple[Path, ...]
    network_allow: tuple[str, ...]
    service_ports: tuple[int, ...]
    agent_env: tuple[str, ...]
    max_run_memory_gb: float | None
    max_run_processes: int
    max_run_disk_gb: float
    min_free_gb: float
    keep_logs_days: float
    poll_seconds: float
    github_api_url: str
    github_app_id: str
    github_app_key_file: Path | None
    github_write_gap: float
    branch_prefix: str
    tg_bot_token: str
    openclaw_tg_bot_token: str
    tg_chat_id: int | None
    tg_allowed_users: tuple[int, ...]
    tg_auto_topics: bool
    tg_api_url: str
    openclaw_hook_url: str
    openclaw_hook_token: str
    notify_urls: tuple[str, ...]
    heartbeat_url: str
    morning_report: time | None
    temporal_address: str
    temporal_namespace: str
    temporal_api_key: str
    temporal_tls_ca: str
    temporal_tls_cert: str
    temporal_tls_key: str
    worker_timeout: float

    @property
    def github_app_key(self) -> Path:
        return self.github_app_key_file or self.home / "github-app.pem"

    @property
    def tg_token(self) -> str:
        return self.tg_bot_token or self.openclaw_tg_bot_token

    @property
    def tg_listens(self) -> bool:
        """A bot has one listener, so to poll with OpenClaw's token, under either name, would cut OpenClaw off."""
        return bool(self.tg_chat_id) and self.tg_bot_token not in ("", self.openclaw_tg_bot_token)

    @property
    def network_closed(self) -> bool:
        return self.sandbox and ANY_HOST not in self.network_allow

    @property
    def launcher(self) -> str:
        """The class that starts runs, as `module:name`."""
        if self.temporal_address:
            return "foundry_gh.remote.launcher:TemporalLauncher"
        return "foundry_gh.engine.launcher:LocalLauncher"

    @property
    def relay_lock(self) -> Path:
        return self.home / "relay.lock"

    @property
    def local_file(self) -> Path:
        return self.home / "config.local.env"

    def clone_dir(self, repo_key: str) -> Path:
        return self.home / "repos" / f"{repo_key}.git"

    def cache_dir(self, repo_key: str) -> Path:
        return self.home / "downloads" / repo_key

    def task_home(self, task_id: str) -> Path:
        return self.home / "homes" / task_id

    def worktree_dir(self, task_id: str) -> Path:
        return self.home / "worktrees" / task_id

    def agent_state_dir(self, task_id: str) -> Path:
        return self.home / "agent-state" / task_id

    def reviews_dir(self, task_id: str) -> Path:
        """Holds each reviewer's session, out of reach of the agent whose work it judges."""
        return self.home / "reviews" / task_id

    def run_dir(self, run_id: int) -> Path:
        return self.home / "runs" / str(run_id)
