"""Finding out whether an agent starts and is signed in. No prompt is sent, so it costs nothing."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from foundry_gh.agents.conversation import Conversation, Turn
from foundry_gh.agents.vendors import Launch
from foundry_gh.core.run import Message

_SECONDS = 120


class NoMessages:
    def pending(self) -> Sequence[Message]:
        return ()

    def acknowledge(self, message: Message) -> None:
        pass

    def should_stop(self) -> bool:
        return False


def probe(launch: Launch, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stderr_file: Path) -> Turn:
    with Conversation(
        launch,
        argv=argv,
        env=env,
        cwd=cwd,
        inbox=NoMessages(),
        emit=lambda progress: None,
        deadline=time.monotonic() + _SECONDS,
        stall_timeout=_SECONDS,
        resume=None,
        stderr_file=stderr_file,
    ) as conversation:
        return conversation.check_sign_in()
