"""Finding out whether an agent starts and is signed in. No prompt is sent, so it costs nothing."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from foundry_gh.agents.conversation import Conversation, Turn, _start
from foundry_gh.agents.state import dig
from foundry_gh.agents.vendors import Launch
from foundry_gh.core.run import Message, Outcome

_SECONDS = 120


class _NoMessages:
    def pending(self) -> Sequence[Message]:
        return ()

    def acknowledge(self, message: Message) -> None:
        pass

    def should_stop(self) -> bool:
        return False


class _Handshake(Conversation):
    async def _converse(self, prompt: str) -> Turn:
        """Codex and Gemini open no session when signed out. Claude does, and must be asked."""
        from acp import RequestError

        assert self._wire
        status = _start(self._wire.connection.send_request("auth/status", {}))
        while not await self._is_done(status):
            pass
        with suppress(RequestError):  # Not every agent can be asked.
            if dig(status.result(), "state") == "unauthenticated":
                return Turn(Outcome.SIGNED_OUT)
        return Turn(Outcome.DONE)


def probe(launch: Launch, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stderr_file: Path) -> Turn:
    with _Handshake(
        launch,
        argv=argv,
        env=env,
        cwd=cwd,
        inbox=_NoMessages(),
        emit=lambda progress: None,
        deadline=time.monotonic() + _SECONDS,
        stall_timeout=_SECONDS,
        resume=None,
        stderr_file=stderr_file,
    ) as handshake:
        return handshake.say("")
