"""The alarm for broken settings, a damaged registry or a full disk, which leave no event log to deliver from.

It goes straight to each channel. Its only record is an empty file for each, which even a full disk has room for.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from foundry_gh.config import load_settings, secret_values
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import Broken, FoundryError, disk_errors
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line, redact
from foundry_gh.notify.errors import ChatMoved
from foundry_gh.registry.locks import try_lock

RETRY_SECONDS = 60
ALARM = "Foundry cannot work."
ALL_CLEAR = "Foundry is working again."


@contextmanager
def on_failure() -> Iterator[None]:
    """Sound the alarm if the block finds Foundry's home broken, or ends in a bug."""
    try:
        with disk_errors():
            yield
    except Exception as error:
        if is_alarming(error):
            sound(load_settings(lenient=True), error)
        raise


def is_alarming(error: Exception) -> bool:
    """A closed pipe is only someone who has read enough of a command's output."""
    return isinstance(error, Broken) or not isinstance(error, FoundryError | BrokenPipeError)


def sound(settings: Settings, error: Exception) -> None:
    """Tell each channel that has not been told since the last all-clear."""
    text = str(error) if isinstance(error, FoundryError) else f"It failed with {error!r}. Please report it."
    cause = one_line(redact(text, secret_values(settings)), 1000)
    with suppress(OSError), _channels(settings) as channels:
        for told, send in channels.items():
            if not told.exists() and _attempt(told, partial(send, ALARM, cause)):
                told.with_suffix(".tried").replace(told)


def all_clear(settings: Settings) -> None:
    if not any(settings.home.glob("alarm-*.told")):
        return
    with suppress(OSError), _channels(settings) as channels:
        for told, send in channels.items():
            if told.exists() and _attempt(told, partial(send, ALL_CLEAR, "")):
                told.unlink()
                told.with_suffix(".tried").unlink()


def _attempt(told: Path, send: Callable[[], None]) -> bool:
    tried = told.with_suffix(".tried")
    if tried.exists() and abs(time.time() - tried.stat().st_mtime) < RETRY_SECONDS:
        return False
    tried.touch()
    try:
        send()
    except Exception:  # Nowhere is left to report it, and it must not hide the error that the alarm is about.
        return False
    return True


@contextmanager
def _channels(settings: Settings) -> Iterator[dict[Path, Callable[[str, str], None]]]:
    """Yield each channel by the file that says it has been told, or none if another process is telling them."""
    channels = {digest(url): partial(_to_service, url) for url in settings.notify_urls}
    if settings.tg_token and settings.tg_chat_id:
        channels["telegram"] = partial(_to_telegram, settings)
    if settings.openclaw_hook_token:
        channels["openclaw"] = partial(_to_openclaw, settings)
    if not channels or not (lock := try_lock(settings.home / "alarm.lock")):
        yield {}
        return
    with lock:
        yield {settings.home / f"alarm-{name}.told": send for name, send in channels.items()}


def _to_telegram(settings: Settings, headline: str, cause: str) -> None:
    from foundry_gh.notify.telegram.client import Telegram

    assert settings.tg_chat_id
    with Telegram(settings.tg_token, settings.tg_api_url) as telegram:
        try:
            telegram.send(settings.tg_chat_id, f"{headline}\n{cause}".strip())
        except ChatMoved as moved:
            telegram.send(moved.chat, f"{headline}\n{cause}".strip())


def _to_openclaw(settings: Settings, headline: str, cause: str) -> None:
    from foundry_gh.notify.openclaw import wake

    # OpenClaw trusts this text, so the cause, which may quote a file, is left for it to look up.
    advice = "Run `foundry check` for the cause, and report it." if cause else "Report that."
    wake(settings.openclaw_hook_url, settings.openclaw_hook_token, f"{headline} {advice}")


def _to_service(url: str, headline: str, cause: str) -> None:
    from foundry_gh.notify import services

    services.send(url, "Foundry", f"{headline}\n{cause}".strip())
