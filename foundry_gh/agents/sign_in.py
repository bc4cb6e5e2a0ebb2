"""A subscription's sign-in. Foundry only reads the user's file: the vendor's own program renews what is in it."""

import fcntl
import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from foundry_gh.agents.state import json_object, user_text
from foundry_gh.config.environment import ACCOUNT_VARIABLES, NETWORK_VARIABLES
from foundry_gh.core.settings import Settings

_RENEWAL_SECONDS = 60
_EARLY_SECONDS = 120
"""A token is renewed this long before it ends. The vendors' programs do nothing until its last five minutes."""


class AccessToken(Struct, frozen=True):
    value: str
    ends_at: float

    @classmethod
    def of(cls, value: object, ends_at_ms: object) -> "AccessToken":
        """Make a token from somebody else's JSON. One that states no end lasts until it is refused."""
        ends_at = ends_at_ms / 1000 if isinstance(ends_at_ms, int | float) else float("inf")
        return cls(str(value), ends_at) if value else cls("", 0)

    def lasts(self, seconds: float) -> bool:
        return self.ends_at > time.time() + seconds


class SignIn(Struct, frozen=True, kw_only=True):
    file: Path
    parse: Callable[[dict[str, Any]], AccessToken]
    renewal: tuple[str, ...]
    """A command of the vendor's that renews an old token under the vendor's own lock, and calls no model."""
    env: Mapping[str, str]
    """The variables that lead that command to `file`."""

    def access_token(self, settings: Settings, *, refused: str = "") -> str:
        """Return a token that is valid and is not the `refused` one, or "" if none can be had."""
        token = self._read()
        if token.value == refused or not token.lasts(_EARLY_SECONDS):
            with suppress(OSError, subprocess.TimeoutExpired):
                self._renew(settings, token)
            token = self._read()
        return token.value if token.value != refused and token.lasts(0) else ""

    def _read(self) -> AccessToken:
        return self.parse(json_object(user_text(self.file)))

    def _renew(self, settings: Settings, old: AccessToken) -> None:
        """Run the renewal, unless another run did while this one waited. A refresh token can be spent only once."""
        empty = settings.home / "renewal"
        empty.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = (*ACCOUNT_VARIABLES, *NETWORK_VARIABLES)
        env = {name: value for name, value in settings.environ.items() if name in names}
        lock = os.open(self.file.parent, os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._read() != old:
                return
            # It has its own session, the lock, and no run's tag. Ended with a run, it could lose the new refresh token.
            subprocess.run(
                self.renewal,
                cwd=empty,
                env={**env, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                pass_fds=[lock],
                timeout=_RENEWAL_SECONDS,
            )
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # A child that it left behind must not keep the lock.
            os.close(lock)
