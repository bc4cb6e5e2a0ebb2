"""The JSON-RPC connection to an agent, and the handshake that ends in a session. Costly to import.

It uses the SDK's untyped layer, because the typed one drops what only some agents send: token counts and failure signs.
"""

import asyncio
import itertools
import json
import logging
import subprocess
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from foundry_gh import __version__
from foundry_gh.agents.sdk import PROTOCOL_VERSION, Connection, RequestError
from foundry_gh.agents.state import dig, json_object
from foundry_gh.agents.vendors import Launch
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.issue_context import Image
from foundry_gh.core.run import Session

_LINE_BYTES = 32 * 1024 * 1024
_LOGIN_ADDRESS = b"https://accounts.google.com/o/oauth2/"
_READ_ONLY_TOOLS = ("read", "search", "think")
_MOST_COMPLAINTS = 100

# The SDK logs a traceback for each message that it cannot handle, so an agent could fill the runner's log.
_complaints = itertools.count()
for _name in ("acp.connection", "acp.task.supervisor"):
    logging.getLogger(_name).addFilter(lambda _: next(_complaints) < _MOST_COMPLAINTS)


class _Pipes:
    """A transport that drops a line that is too long. The SDK's own keeps a line of any length in memory."""

    def __init__(self, reader: asyncio.StreamReader, incoming: asyncio.ReadTransport, outgoing: asyncio.WriteTransport):
        self._reader = reader
        self._incoming = incoming
        self._outgoing = outgoing
        self.wants_login = False
        """Gemini, when its token is refused, prints a login address and waits for a code instead of answering."""

    async def send(self, message: dict[str, Any]) -> None:
        if self._outgoing.is_closing():
            raise ConnectionError
        self._outgoing.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        while not self._reader.at_eof():
            with suppress(ValueError):
                line = await self._reader.readline()
                if message := json_object(line):
                    return message
                self.wants_login |= _LOGIN_ADDRESS in line
        return None

    async def close(self) -> None:
        self._incoming.close()
        if not self._outgoing.is_closing():
            self._outgoing.abort()


class AcpConnection:
    def __init__(self, launch: Launch, pipes: _Pipes, on_notification: Callable[[str, Any], None]) -> None:
        self._launch = launch
        self._on_notification = on_notification
        self.pipes = pipes
        self.connection = Connection(self._handle, pipes)
        self.session_id = ""
        self.model = launch.model
        """The model that was asked for, or else the one that the session says it has."""
        self.steers = False
        self._takes_images = False
        self.refused = False
        """Whether a permission has been refused during this prompt."""

    @classmethod
    async def connect(
        cls, launch: Launch, agent: subprocess.Popen[bytes], on_notification: Callable[[str, Any], None]
    ) -> "AcpConnection":
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader(_LINE_BYTES)
        incoming, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), agent.stdout)
        outgoing, _ = await loop.connect_write_pipe(asyncio.Protocol, agent.stdin)
        return cls(launch, _Pipes(reader, incoming, outgoing), on_notification)

    async def open_session(self, cwd: Path, resume: Session | None) -> Session:
        send = self.connection.send_request
        hello = await send(
            "initialize",
            {
                "protocolVersion": PROTOCOL_VERSION,
                "clientInfo": {"name": "foundry", "version": __version__},
                # Keeps the agent's warnings out of the model's message.
                "clientCapabilities": {"session": {"notices": {}}},
            },
        )
        self.steers = bool(dig(hello, "_meta", "steering", "supported"))
        self._takes_images = bool(dig(hello, "agentCapabilities", "promptCapabilities", "image"))
        servers = [
            {"name": name, "command": command, "args": arguments, "env": []}
            for name, (command, *arguments) in self._launch.mcp_servers.items()
        ]
        params = {"cwd": str(cwd), "mcpServers": servers, "_meta": dict(self._launch.session_meta)}
        session = None
        if resume and dig(hello, "agentCapabilities", "loadSession"):
            with suppress(RequestError):
                opened = await send("session/load", params | {"sessionId": resume.id})
                session = resume
        if not session:
            opened = await send("session/new", params)
            session = Session(str(dig(opened, "sessionId")))
        self.session_id = session.id
        await self._configure(dig(opened, "configOptions") or [])
        return session

    async def _configure(self, options: list[Any]) -> None:
        """Set the model, effort and mode, also after a load, which keeps them in some agents and not in others."""
        launch = self._launch
        ids = {dig(option, "category"): dig(option, "id") for option in options}
        values = {dig(option, "category"): dig(option, "currentValue") for option in options}
        self.model = launch.model or str(values.get("model") or "")
        try:
            if launch.model and "model" in ids:
                await self._request("session/set_config_option", configId=ids["model"], value=launch.model)
            elif launch.model:
                await self._request("session/set_model", modelId=launch.model)
        except RequestError as error:
            if not launch.model_at_launch:
                raise FoundryError(
                    f"{launch.name} did not take the model {launch.model} ({error}). Choose another, or none."
                ) from None
        if launch.effort and "thought_level" in ids:
            with suppress(RequestError):  # Not every model has levels.
                await self._request("session/set_config_option", configId=ids["thought_level"], value=launch.effort)
        if launch.mode:
            await self._request("session/set_mode", modeId=launch.mode)

    async def is_signed_out(self) -> bool:
        try:
            status = await self.connection.send_request("auth/status", {})
        except RequestError:  # Not every agent can be asked.
            return False
        return bool(dig(status, "state") == "unauthenticated")

    async def prompt(self, text: str, images: Sequence[Image] = ()) -> Any:
        self.refused = False
        if images and not self._takes_images:
            text, images = f"{text}\n\nYour program takes no images, so none is attached. Say so in your reply.", ()
        blocks = [
            {"type": "image", "mimeType": each.media_type, "data": b64encode(each.data).decode()} for each in images
        ]
        return await self._request("session/prompt", prompt=[*_as_text(text), *blocks])

    async def steer(self, text: str) -> bool:
        """Send text into the running turn, and tell whether it was taken.

        An idle agent must not start a turn for it.
        """
        try:
            answer = await self._request(
                "_session/steering", prompt=_as_text(text), _meta={"steering": {"idleBehavior": "promptRequired"}}
            )
        except RequestError:
            self.steers = False
            return False
        return bool(dig(answer, "outcome") == "injected")

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self.connection.send_notification("session/cancel", {"sessionId": self.session_id})

    async def _request(self, method: str, **params: Any) -> Any:
        return await self.connection.send_request(method, {"sessionId": self.session_id, **params})

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Any:
        if is_notification:
            return self._on_notification(method, params)
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        # Never "always": Claude would save that rule outside the worktree.
        allowed = not self._launch.read_only or dig(params, "toolCall", "kind") in _READ_ONLY_TOOLS
        self.refused |= not allowed
        for option in params["options"]:
            if option["kind"] == ("allow_once" if allowed else "reject_once"):
                return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        return {"outcome": {"outcome": "cancelled"}}


def _as_text(text: str) -> list[dict[str, str]]:
    """Wrap text as a prompt that no agent takes for a command, as it would one that starts with `/` or `$`."""
    return [{"type": "text", "text": text if text[:1].isalnum() else f"Message:\n\n{text}"}]
