"""Telling an outside monitor that Foundry is alive, so that it can notice when the machine is gone."""

from foundry_gh.engine.context import Engine
from foundry_gh.registry.kv import Key

EVERY_SECONDS = 50
"""Under a minute, so that a cron job that runs every minute never skips one."""
_LAST = Key("heartbeat", tuple[float, bool])
"""When the last one was sent, and whether it arrived."""


def beat(engine: Engine) -> None:
    if not (url := engine.settings.heartbeat_url):
        return
    now = engine.clock.now()
    sent_at, arrived = engine.registry.kv.get(_LAST) or (0.0, True)
    if abs(now - sent_at) < EVERY_SECONDS:
        return
    import httpx

    try:
        response = httpx.get(url, follow_redirects=True)
        failure = "" if response.is_success else f"HTTP {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        failure = type(error).__name__  # Its text would quote the address, which is a secret.
    engine.registry.kv.set(_LAST, (now, not failure))
    if failure and arrived:
        engine.log("", "undelivered", f"The heartbeat did not arrive ({failure}). Check HEARTBEAT_URL and the network.")
