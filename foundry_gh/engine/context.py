"""What every operation works with. The costly parts are made when first asked for."""

import os
import stat
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.config import github_token, load_settings, secret_values
from foundry_gh.core.event_log import Event, Payload
from foundry_gh.core.facts import Cooldown
from foundry_gh.core.plan import PinnedPlan
from foundry_gh.core.run import Message, MessageKind
from foundry_gh.core.settings import Settings
from foundry_gh.core.snapshot import Repo, Snapshot
from foundry_gh.core.task import Task
from foundry_gh.core.text import printable, redact
from foundry_gh.engine.clock import Clock
from foundry_gh.engine.launcher import Launcher, load_launcher
from foundry_gh.github.pace import Pace
from foundry_gh.registry.kv import Key
from foundry_gh.registry.locks import lock
from foundry_gh.registry.store import Registry

if TYPE_CHECKING:
    from foundry_gh.github.app import App
    from foundry_gh.github.client import Client, Quota
    from foundry_gh.workspace.clone import Clone

HALT = Key("halt", str)
"""Why everything is halted, while it is."""
_COOLDOWNS = Key("rests", dict[str, Cooldown])


class KnownRepo(Struct, frozen=True):
    repo: Repo
    fingerprint: str = ""
    former_default: str = ""


def _repo_key(repo_id: str) -> Key[KnownRepo]:
    return Key(f"repo:{repo_id}", KnownRepo)


def _repo_id_key(name: str) -> Key[str]:
    return Key(f"repo named:{name.lower()}", str)


def _plan_key(plan_id: str) -> Key[PinnedPlan]:
    return Key(f"plan:{plan_id}", PinnedPlan)


def _snapshot_key(task_id: str) -> Key[Snapshot]:
    return Key(f"snapshot:{task_id}", Snapshot)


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
        """The engine has logged an event or made a pass, so the channels are due a delivery."""

    @cached_property
    def token(self) -> str:
        return github_token(self.settings)

    @cached_property
    def app(self) -> "App | None":
        """The GitHub App that Foundry acts as, if it is one. `token` is then not used."""
        settings = self.settings
        if not settings.github_app_id:
            return None
        from foundry_gh.github.app import App

        cache_file = settings.home / "github-app.json"
        return App(settings.github_api_url, settings.github_app_id, settings.github_app_key, cache_file)

    def credentials(self) -> tuple[str, ...]:
        """List all that no commit may hold."""
        return (*(self.app.tokens() if self.app else [self.token]), *secret_values(self.settings))

    @cached_property
    def github(self) -> "Client":
        from foundry_gh.github.client import Client

        if self.app:
            from foundry_gh.github.app_client import AppClient

            return AppClient(self.app, self._stored_nodes, self.pace)
        return Client(self.settings.github_api_url, self.token, self.pace)

    @property
    def pace(self) -> Pace:
        return Pace(self.settings.home / "github-writes.json", self.settings.github_write_gap)

    def _stored_nodes(self) -> Iterator[tuple[str, object]]:
        for known in self.registry.kv.starting_with(_repo_key("")):
            yield known.repo.name, {"id": known.repo.id}
        for task in self.registry.tasks(archived_too=True):
            yield task.repo, [{"id": node} for node in (task.issue_id, task.pr_id) if node]
            if task.state.open:
                snapshot = self.snapshot(task.id)
                yield task.repo, (snapshot.issue, snapshot.pr)
                yield from ((each.name.partition("#")[0], each) for each in snapshot.blockers if each.id)

    def quota(self) -> "Quota | None":
        """GitHub's rate limit at the last request. With none made there is no client, and perhaps no token."""
        return self.github.quota if "github" in vars(self) else None

    def token_expires(self) -> float | None:
        """When GitHub last said that the token expires. An App renews its own."""
        return self.github.token_expires if "github" in vars(self) and not self.app else None

    @cached_property
    def usable(self) -> tuple[str, ...]:
        return self.launcher.usable_agents()

    @property
    def launcher(self) -> Launcher:
        return load_launcher(self.settings, self.registry)

    def clone(self, repo: Repo, checkout: str) -> "Clone":
        from foundry_gh.workspace.clone import Clone

        folder = Path(checkout) if checkout and Path(checkout).is_dir() else None
        path = self.settings.clone_dir(repo.key)
        if not (app := self.app):
            return Clone(path, repo.clone_url, self.token, folder)
        return Clone(path, repo.clone_url, partial(app.token_for, repo.name), folder, app.identity(repo.name))

    def clone_of(self, task: Task) -> "Clone":
        return self.clone(self.known_repo(task.repo_id).repo, task.checkout)

    def offline_clone(self, repo: Repo) -> "Clone":
        """A clone for reading what is already here, which needs no token."""
        from foundry_gh.workspace.clone import Clone

        return Clone(self.settings.clone_dir(repo.key), repo.clone_url, token="")

    def lock(self, task_id: str) -> IO[bytes]:
        return lock(self.settings.home / "locks" / task_id)

    def known_repo(self, repo_id: str) -> KnownRepo:
        known = self.registry.kv.get(_repo_key(repo_id))
        assert known, "a repo is stored before its first task is added"
        return known

    def save_repo(self, repo: Repo, fingerprint: str = "") -> None:
        known = self.registry.kv.get(_repo_key(repo.id)) or KnownRepo(repo)
        same = known.repo.default_branch == repo.default_branch
        former = known.former_default if same else known.repo.default_branch
        self.registry.kv.set(_repo_key(repo.id), KnownRepo(repo, fingerprint, former))
        self.registry.kv.set(_repo_id_key(repo.name), repo.id)

    def repo_named(self, name: str) -> Repo | None:
        repo_id = self.registry.kv.get(_repo_id_key(name))
        return self.known_repo(repo_id).repo if repo_id else None

    def plan(self, name: str) -> PinnedPlan | None:
        return self.registry.kv.get(_plan_key(name))

    def save_plan(self, name: str, plan: PinnedPlan) -> None:
        self.registry.kv.set(_plan_key(name), plan)

    def snapshot(self, task_id: str) -> Snapshot:
        return self.registry.kv.get(_snapshot_key(task_id)) or Snapshot(stale=True)

    def add_task(self, task: Task, snapshot: Snapshot) -> None:
        with self.registry.transaction():
            self.registry.add_task(task)
            self.registry.kv.set(_snapshot_key(task.id), snapshot)

    def save_snapshot(self, task_id: str, snapshot: Snapshot) -> None:
        """Store the snapshot. The task's new version tells whoever began to read earlier that theirs may be older."""
        with self.registry.transaction():
            self.registry.kv.set(_snapshot_key(task_id), snapshot)
            self.registry.update_task(task_id)

    def cooldowns(self) -> dict[str, Cooldown]:
        """Return each agent's cooldown. There are none here when workers keep their own."""
        if not self.launcher.shares_cooldowns:
            return {}
        cooldowns, now = self.registry.kv.get(_COOLDOWNS) or {}, self.clock.now()
        # One that has yet to begin comes from before the clock was set back, so a run may try the agent.
        return {
            agent: replace(each, began=0, until=0) if each.began > now else each for agent, each in cooldowns.items()
        }

    def save_cooldowns(self, cooldowns: dict[str, Cooldown]) -> None:
        self.registry.kv.set(_COOLDOWNS, cooldowns)

    def halted(self) -> str:
        return self.registry.kv.get(HALT) or ""

    def tell(self, task_id: str, kind: MessageKind, text: str) -> None:
        self.registry.put_message(Message(0, task_id, kind, text))

    def log(self, task_id: str, what: Payload | str, text: str, *, by: str = "foundry", notice: bool = False) -> bool:
        """Add an event, given its payload or just its kind. Returns False if the task already has its key."""
        self.may_have_news = True
        ref = self.registry.task(task_id).ref if task_id else ""
        event = Event(
            at=self.clock.now(),
            awake=self.clock.awake(),
            task=task_id,
            text=self.redact(text),
            by=by,
            ref=ref,
            notice=notice,
        )
        return self.registry.add_event(event.about(what))

    def redact(self, text: str) -> str:
        """Make text fit to store and to print: no token and no escape code."""
        return redact(printable(text), self._secrets)

    @cached_property
    def _secrets(self) -> tuple[str, ...]:
        return secret_values(self.settings)
