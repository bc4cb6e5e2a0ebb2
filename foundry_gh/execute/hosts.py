"""The hosts that a repo needs. No registry's address is known beforehand: each is read, or seen being used."""

import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from foundry_gh import atomic
from foundry_gh.core.digest import digest
from foundry_gh.core.files import lockfiles
from foundry_gh.core.network import ANY_HOST, Host, hosts_in
from foundry_gh.core.policy import Policy
from foundry_gh.core.settings import Settings
from foundry_gh.execute.home import furnish
from foundry_gh.sandbox.environment import environment
from foundry_gh.sandbox.managers import Manager, managers_for
from foundry_gh.sandbox.network import Allowed, Network, with_proxy
from foundry_gh.sandbox.registries import registry_hosts
from foundry_gh.sandbox.wrap import wrap
from foundry_gh.workspace.clone import Clone

_MOST_LOCKFILES = 200
_TRIAL_SECONDS = 60
_TRIAL_KEPT_SECONDS = 7 * 24 * 3600


class RepoHosts:
    """The sources of a run's network. The slow ones wait until a program asks for a host that nothing else allows."""

    def __init__(self, settings: Settings, clone: Clone, policy: Policy) -> None:
        self._settings = settings
        self._clone = clone
        self._listed = hosts_in(policy.network)
        self._setup_file = settings.home / "hosts" / "repos" / clone.path.stem
        self._lock = threading.Lock()
        self._in_files: Allowed | None = None
        self._of_managers: Allowed | None = None
        self.default = ""
        """The tip of the default branch, once it has been fetched."""
        self.reached: set[Host] = set()
        self.network = Network(settings, self._known, self._from_files, self._from_managers)

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Let the block reach any public host, and allow those that it reaches from then on.

        Only the default branch's own `setup` may run in it, where nothing that an agent wrote can.
        """
        listed, self._listed = self._listed, {Host(ANY_HOST)}
        self.reached = set()
        try:
            yield
        finally:
            self._listed = listed
            # Added to the earlier ones, since what was in the repo's cache has not been downloaded again.
            if self.reached:
                _write(self._setup_file, _read(self._setup_file) | self.reached)

    def _known(self) -> Allowed:
        return Allowed(public=self._listed | _read(self._setup_file))

    def _from_files(self) -> Allowed:
        with self._lock:
            if self._in_files is None:
                paths = sorted(filter(lockfiles.names_hosts, self._files()), key=lambda path: path.count("/"))
                texts = ((path, self._clone.read(self.default, path) or "") for path in paths[:_MOST_LOCKFILES])
                self._in_files = Allowed(public={host for each in texts for host in lockfiles.hosts_named(*each)})
            return self._in_files

    def _from_managers(self) -> Allowed:
        with self._lock, ThreadPoolExecutor() as pool:
            if self._of_managers is None:
                used = managers_for(self._files())
                self._of_managers = Allowed(set().union(*pool.map(partial(_hosts_of, self._settings), used)))
            return self._of_managers

    def _files(self) -> list[str]:
        return self._clone.files(self.default) if self.default else []


def _hosts_of(settings: Settings, manager: Manager) -> set[Host]:
    """Find where a package manager downloads from, by watching it fetch one package with the user's settings."""
    if not (program := shutil.which(manager.argv[0], path=settings.environ.get("PATH"))):
        return set()
    file = settings.home / "hosts" / "managers" / f"{manager.argv[0]}-{digest(program, registry_hosts(settings))}"
    if file.exists() and time.time() - file.stat().st_mtime < _TRIAL_KEPT_SECONDS:
        return _read(file)
    with (
        tempfile.TemporaryDirectory(dir=settings.home, prefix="hosts-", ignore_cleanup_errors=True) as name,
        Network(settings, lambda: Allowed([Host(ANY_HOST)])).exits() as exits,
        suppress(subprocess.SubprocessError),
    ):
        home, project = Path(name, "home"), Path(name, "project")
        furnish(home, settings, {"GIT_AUTHOR_NAME": "", "GIT_AUTHOR_EMAIL": ""})
        project.mkdir()
        for path, text in manager.files.items():
            (project / path).write_text(text)
        argv = wrap(settings, manager.argv, writable=[Path(name)], exits=exits)
        env = with_proxy(environment(settings, temp=Path(name), home=home, model_keys=False), exits)
        subprocess.run(argv, cwd=project, env=env, input=b"", capture_output=True, timeout=_TRIAL_SECONDS, check=True)
        _write(file, exits.reached)
    return exits.reached | _read(file)


def _read(file: Path) -> set[Host]:
    return hosts_in(file.read_text().split()) if file.exists() else set()


def _write(file: Path, hosts: Collection[Host]) -> None:
    with atomic.replacing(file) as draft:
        draft.write_text("".join(sorted({f"{host}\n" for host in hosts})))
