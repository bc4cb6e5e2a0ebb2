"""Sending the event log's news to each channel."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from foundry_gh.core.digest import digest
from foundry_gh.core.event_log import Event
from foundry_gh.engine.context import Engine
from foundry_gh.notify.errors import Misconfigured, TooFast, Undelivered
from foundry_gh.notify.news import body, heading, news_in, summarize_late
from foundry_gh.notify.outbox import Outbox
from foundry_gh.registry.kv import Key
from foundry_gh.registry.locks import try_lock

SEEN = Key("delivery:seen", int)
"""The last event that any delivery has looked at, which is where a new channel starts."""
FIRST_PAUSE = 15
LONGEST_PAUSE = 300
PAUSE_WHEN_MISCONFIGURED = 1800
EVENTS_AT_ONCE = 2000


class Channel(Struct, frozen=True):
    name: str
    setup: str
    send: Callable[[Engine, Outbox], None]
    has_cards: bool = False


def deliver(engine: Engine) -> None:
    """Sends each channel what is due. It never raises for anything that a channel does."""
    registry, channels = engine.registry, _channels(engine)
    # Whoever finds the lock taken leaves. The holder looks again after letting go, so no news is left behind.
    while True:
        last, seen = registry.last_id("events"), registry.kv.get(SEEN) or 0
        if last == seen and not any(_is_due(engine, each, _outbox(engine, each, seen), last) for each in channels):
            return
        if not (lock := try_lock(engine.settings.home / "delivery.lock", tries=1)):
            return
        with lock:
            for channel in channels:
                _deliver_to(engine, channel, _outbox(engine, channel, seen), last)
            registry.kv.set(SEEN, last)
        if registry.last_id("events") == last:
            return


def _channels(engine: Engine) -> list[Channel]:
    settings = engine.settings
    channels = [Channel(f"url:{digest(url)}", "", partial(_to_service, url)) for url in settings.notify_urls]
    if settings.openclaw_hook_token:
        setup = digest(settings.openclaw_hook_url, settings.openclaw_hook_token)
        channels.insert(0, Channel("openclaw", setup, _to_openclaw))
    if settings.tg_token and settings.tg_chat_id:
        setup = digest(settings.tg_api_url, settings.tg_token, settings.tg_chat_id)
        channels.insert(0, Channel("telegram", setup, _to_telegram, has_cards=True))
    return channels


def _outbox(engine: Engine, channel: Channel, start: int) -> Outbox:
    key = f"delivery:{channel.name}"
    return engine.registry.kv.get(Key(key, Outbox)) or Outbox(key, start)


def _is_due(engine: Engine, channel: Channel, outbox: Outbox, last: int) -> bool:
    def is_future(moment: float) -> bool:
        """A moment further off than any pause does not count: the clock has been put back."""
        return 0 < moment - engine.clock.now() <= PAUSE_WHEN_MISCONFIGURED

    if outbox.setup == channel.setup and is_future(outbox.not_before):
        return False
    return bool(outbox.cursor < last or outbox.waiting or (outbox.cards and not is_future(outbox.cards_from)))


def _deliver_to(engine: Engine, channel: Channel, outbox: Outbox, last: int) -> None:
    if not _is_due(engine, channel, outbox, last):
        return
    while events := engine.registry.events(None, after=outbox.cursor, most=EVENTS_AT_ONCE):
        outbox.cursor = events[-1].id
        outbox.waiting += news_in(engine, events)
        if channel.has_cards:
            outbox.cards = list(dict.fromkeys([*outbox.cards, *(event.task for event in events if event.task)]))
    outbox.waiting = summarize_late(engine, outbox.waiting)
    outbox.setup = channel.setup
    outbox.not_before = 0
    outbox.save(engine)
    try:
        if outbox.waiting or outbox.cards:
            channel.send(engine, outbox)
            outbox.failures = 0
            outbox.problem = ""
    except TooFast as limit:
        outbox.not_before = engine.clock.now() + limit.seconds
    except Exception as failure:  # A library's own fault must not end the daemon, or fail a command that worked.
        _back_off(engine, outbox, failure)
    outbox.save(engine)


def _back_off(engine: Engine, outbox: Outbox, failure: Exception) -> None:
    lasting = isinstance(failure, Misconfigured)
    pause = PAUSE_WHEN_MISCONFIGURED if lasting else min(FIRST_PAUSE * 2**outbox.failures, LONGEST_PAUSE)
    outbox.not_before = engine.clock.now() + pause
    outbox.failures += 1
    unforeseen = f"A message could not be sent ({type(failure).__name__})."
    problem = str(failure) if isinstance(failure, Undelivered) else unforeseen
    if problem != outbox.problem:
        outbox.problem = problem
        engine.log("", "undelivered", problem, notice=lasting)


def _to_telegram(engine: Engine, outbox: Outbox) -> None:
    from foundry_gh.notify.telegram.delivery import send_all

    send_all(engine, outbox)


def _to_openclaw(engine: Engine, outbox: Outbox) -> None:
    from foundry_gh.notify.openclaw import wake, wake_text

    def send(event: Event) -> None:
        if event.data.get("continued"):  # OpenClaw looks the whole message up.
            return
        text = wake_text(event, engine.registry.find_task(event.task))
        wake(engine.settings.openclaw_hook_url, engine.settings.openclaw_hook_token, text)

    outbox.drain(engine, send)


def _to_service(url: str, engine: Engine, outbox: Outbox) -> None:
    from foundry_gh.notify import services

    def send(event: Event) -> None:
        task = engine.registry.find_task(event.task)
        link = task.pr_url if task and task.pr_url not in event.text else ""
        lines = [body(event, task), link, event.ref and f"Ref: {event.ref}"]
        services.send(url, heading(event), engine.redact("\n".join(filter(None, lines))))

    outbox.drain(engine, send)
