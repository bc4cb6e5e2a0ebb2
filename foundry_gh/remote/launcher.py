"""The launcher that sends runs to workers. Any command may load it, so it does not import the Temporal SDK."""

from typing import IO

from msgspec.structs import replace

from foundry_gh.core.run import RemoteState, Run
from foundry_gh.core.settings import Settings
from foundry_gh.engine.launcher import detach
from foundry_gh.registry.kv import Key
from foundry_gh.registry.locks import is_locked, try_lock
from foundry_gh.registry.store import Registry

WAITING_FOR_A_WORKER = "Waiting for a worker with a free slot."
_RELAYED = Key("relayed", list[int])


class TemporalLauncher:
    """Lists each run in the registry and starts the relay, which does all the talking to Temporal."""

    shares_cooldowns = False

    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._settings = settings
        self._registry = registry

    def usable_agents(self) -> tuple[str, ...]:
        # Workers come and go, so a task waits for one rather than go to another agent for good.
        return self._settings.enabled_backends

    def register(self, run: Run) -> Run:
        self._registry.kv.set(_RELAYED, [*relayed_runs(self._registry), run.id])
        return replace(run, remote=RemoteState(waiting=WAITING_FOR_A_WORKER))

    def launch(self, run_id: int, alive: IO[bytes]) -> None:
        self._start_relay()

    def keep_running(self) -> None:
        if relayed_runs(self._registry):
            self._start_relay()

    def follows_remote_runs(self) -> bool:
        # A worker's run outlives any process here, for as long as there is a Temporal to find it in.
        return True

    def _start_relay(self) -> None:
        """Start the relay, unless it is running."""
        settings = self._settings
        if not is_locked(settings.relay_lock) and (held := try_lock(settings.relay_lock)):
            with held:
                detach(settings, settings.home / "relay.log", [held.fileno()], [held.fileno()], "remote")


def relayed_runs(registry: Registry) -> list[int]:
    """List the runs whose workflows may be open, including any that was stopped while Temporal was unreachable."""
    return registry.kv.get(_RELAYED) or []


def stop_relaying(registry: Registry, run_id: int) -> None:
    with registry.transaction():
        registry.kv.set(_RELAYED, [other for other in relayed_runs(registry) if other != run_id])
