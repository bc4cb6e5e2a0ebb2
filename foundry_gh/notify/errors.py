"""How a channel fails. No message holds a token or an address, since either may be a secret."""

from foundry_gh.core.errors import FoundryError


class Undelivered(FoundryError):
    """A message was not sent, and may go through later as it is."""


class TooFast(Undelivered):
    """The channel's rate limit has been reached."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"Too many messages. Try again in {seconds:.0f} s.")
        self.seconds = seconds


class Misconfigured(Undelivered):
    """The channel will not work until a person changes something."""


class MessageRejected(Misconfigured):
    """Telegram turned down this one request, and may take a different one."""

    def says(self, *phrases: str) -> bool:
        return any(phrase in str(self).lower().replace("_", " ") for phrase in phrases)


class ChatMoved(Misconfigured):
    def __init__(self, chat: int) -> None:
        super().__init__(f"The group has become a supergroup. Set TG_CHAT_ID={chat}.")
        self.chat = chat
