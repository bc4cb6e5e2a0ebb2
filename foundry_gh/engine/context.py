"""What every operation works with. The costly parts are made when first asked for."""

import os
import stat
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from msgspec import Struct

from foundry_gh.config import github_token, load_settings, secret_values
from foundry_gh.core.facts import Cooldown
from foundry_gh.core.plan import PinnedPlan
from foundry_gh.core.run import Message, MessageKind
from foundry_gh.core.settings import Settings
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.core.task import Event, Task
from foundry_gh.core.text import printable, redact
from foundry_gh.engine.clock import Clock
from foundry_gh.engine.launcher import Launcher, load_launcher
from foundry_gh.registry.locks import lock
from foundry_gh.registry.store import Registry

if TYPE_CHECKING:
    from foundry_gh.github.client import Client, Quota
    from foundry_gh.workspace.clone import Clone

HALT = "halt"


class KnownRepo(Struct, frozen=True):
    repo: Repo
    fingerprint: str = ""


class Engine:
    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        # Cron's PATH is bare, so the settings may give one. Git and the sandbox must be found on it too.
        os.environ["PATH"] = self.settings.environ.get("PATH", os.defpath)
        home = self.settings.home
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            home.chmod(0o700)
        self.registry = Registry(home / "registry.db")
        self.clock = Clock(self.registry)
        self.may_have_news = False
        """It has logged an event or made a pass, so the channels are due a delivery."""

    @cached_property
    def token(self) -> str:
        return github_token(self.settings)

    @cached_property
    def github(self) -> "Client":
        from foundry_gh.github.client import Client

        settings = self.settings
        pace_file = settings.home / "github-pace"
        return Client(settings.github_api_url, self.token, write_gap=settings.github_write_gap, pace_file=pace_file)

    def quota(self) -> "Quota | None":
        """As of the last request. With none made there is no client, and perhaps no token to make one with."""
        return self.github.quota if "github" in vars(self) else None

    @cached_property
    def usable(self) -> tuple[str, ...]:
        return self.launcher.usable_agents()

    @property
    def launcher(self) -> Launcher:
        return load_launcher(self.settings, self.registry)

    def clone(self, repo: Repo, checkout: str) -> "Clone":
        from foundry_gh.workspace.clone import Clone

        folder = Path(checkout) if checkout and Path(checkout).is_dir() else None
        return Clone(self.settings.clone_dir(repo.key), repo.clone_url, self.token, folder)

    def clone_of(self, task: Task) -> "Clone":
        return self.clone(self.known_repo(task.repo_id).repo, task.checkout)

    def offline_clone(self, repo: Repo) -> "Clone":
        """For reading what is already here, which needs no token."""
        from foundry_gh.workspace.clone import Clone

        return Clone(self.settings.clone_dir(repo.key), repo.clone_url, token="")

    def lock(self, task_id: str) -> IO[bytes]:
        return lock(self.settings.home / "locks" / task_id)

    def known_repo(self, repo_id: str) -> KnownRepo:
        known = self.registry.recall(f"repo:{repo_id}", KnownRepo)
        assert known, "a repo is remembered before its first task is added"
        return known

    def remember_repo(self, repo: Repo, fingerprint: str = "") -> None:
        self.registry.remember(f"repo:{repo.id}", KnownRepo(repo, fingerprint))
        self.registry.remember(f"repo named:{repo.name.lower()}", repo.id)

    def repo_named(self, name: str) -> Repo | None:
        repo_id = self.registry.recall(f"repo named:{name.lower()}", str)
        return self.known_repo(repo_id).repo if repo_id else None

    def plan(self, name: str) -> PinnedPlan | None:
        return self.registry.recall(f"plan:{name}", PinnedPlan)

    def remember_plan(self, name: str, plan: PinnedPlan) -> None:
        self.registry.remember(f"plan:{name}", plan)

    def snapshot(self, task_id: str) -> Snapshot:
        return self.registry.recall(f"snapshot:{task_id}", Snapshot) or Snapshot(stale=True)

    def save_snapshot(self, task_id: str, snapshot: Snapshot) -> None:
        """The new version tells whoever began to look earlier that their answer may be older than this."""
        with self.registry.transaction():
            self.registry.remember(f"snapshot:{task_id}", snapshot)
            self.registry.update_task(task_id)

    def cooldowns(self) -> dict[str, Cooldown]:
        """Return each agent's cooldown. There are none here when workers keep their own."""
        if not self.launcher.shares_cooldowns:
            return {}
        return self.registry.recall("rests", dict[str, Cooldown]) or {}

    def save_cooldowns(self, cooldowns: dict[str, Cooldown]) -> None:
        self.registry.remember("rests", cooldowns)

    def halted(self) -> str:
        return self.registry.recall(HALT, str) or ""

    def tell(self, task_id: str, kind: MessageKind, text: str) -> None:
        self.registry.put_message(Message(0, task_id, kind, text))

    def log(self, task_id: str, kind: str, text: str, **fields: Any) -> bool:
        self.may_have_news = True
        fields |= {
            "at": self.clock.now(),
            "awake": self.clock.awake(),
            "ref": task_id and self.registry.task(task_id).ref,
        }
        return self.registry.add_event(Event(task=task_id, kind=kind, text=self.redact(text), **fields))

    def redact(self, text: str) -> str:
        """Fit to store and to print: no token and no escape code."""
        return redact(printable(text), self._secrets)

    @cached_property
    def _secrets(self) -> tuple[str, ...]:
        return secret_values(self.settings)
