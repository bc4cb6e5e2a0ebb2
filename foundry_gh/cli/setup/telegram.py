"""The wizard's Telegram step. Nothing is saved until the test message has gone through."""

from foundry_gh.cli.common import say
from foundry_gh.cli.setup.dialogue import Dialogue
from foundry_gh.core.errors import FoundryError
from foundry_gh.notify.telegram import setup as telegram_setup

_WAIT_SECONDS = 180


def connect(dialogue: Dialogue, chat: int | None, user: int | None) -> None:
    settings = dialogue.settings
    token = settings.tg_bot_token
    api = settings.tg_api_url
    users = settings.tg_allowed_users
    changes = {}
    if not token:
        if dialogue.yes:
            raise FoundryError("Telegram needs a bot's token. Set TG_BOT_TOKEN, or leave out --telegram.")
        say("Send /newbot to @BotFather. Foundry needs a bot of its own, since two programs cannot listen to one.")
        token = changes["TG_BOT_TOKEN"] = dialogue.secret("The bot's token")
    if token == settings.openclaw_tg_bot_token:
        raise FoundryError("That is OpenClaw's bot, and listening would cut OpenClaw off. Make another with /newbot.")
    bot = f"@{telegram_setup.bot_name(token, api)}"
    chat = chat or (settings.tg_chat_id if users or user else None)
    if not chat:
        say(f"Send /start to {bot}: directly, or in a group with topics where it is an admin. Waiting...")
        if not (message := telegram_setup.wait_for_message(token, api, _WAIT_SECONDS)):
            raise FoundryError(f"{bot} got no message in {_WAIT_SECONDS} s. Run `foundry setup --telegram` again.")
        chat, sender, title = message
        # Anyone can write to a bot, and whoever is allowed here can merge.
        if sender != user and not dialogue.agree(
            f"User {sender} wrote in {title!r}. Is that you?", None, default=False
        ):
            flags = f"--telegram-chat={chat} --telegram-user={sender}"
            raise FoundryError(f"User {sender} wrote, and is not trusted. Try again, or if it was you, add {flags}")
        user = sender
    if problem := telegram_setup.topic_problem(token, api, chat):
        say(problem)
    telegram_setup.send_test(token, api, chat)
    if user and user not in users:
        changes["TG_ALLOWED_USERS"] = ",".join(map(str, [*users, user]))
    dialogue.save(changes | {"TG_CHAT_ID": str(chat)})
    say(f"{bot} has sent a test message.")
