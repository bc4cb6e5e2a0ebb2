"""Classifying an agent's errors: rate limits, sign-outs, outages and a full context. Each agent words them its way."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from foundry_gh.agents.state import dig
from foundry_gh.core.run import Outcome

_CONTEXT_FULL = re.compile(
    r"prompt is too long|ran out of room|context[ _](window|length)|input token count|exceeds the maximum", re.I
)
_BY_CODE = {-32000: Outcome.SIGNED_OUT, 401: Outcome.SIGNED_OUT, -32003: Outcome.USAGE_LIMIT, 429: Outcome.USAGE_LIMIT}
_BY_KIND = {
    "authentication_failed": Outcome.SIGNED_OUT,
    "billing_error": Outcome.USAGE_LIMIT,
    "rate_limit": Outcome.USAGE_LIMIT,
    "overloaded": Outcome.OUTAGE,
    "server_error": Outcome.OUTAGE,
}
_BY_MESSAGE = {
    r"status:? 401|API key not valid|sign in again": Outcome.SIGNED_OUT,
    r"status:? 429|usage limit|quota exceeded": Outcome.USAGE_LIMIT,
    r"status:? 5\d\d|at capacity|high demand|stream disconnected|error sending request": Outcome.OUTAGE,
}
_CLOCK_TIME = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.I)


def classify(text: str, code: object = None, data: Any = None) -> Outcome:
    if isinstance(code, int) and (code in _BY_CODE or 500 <= code < 600):
        return _BY_CODE.get(code, Outcome.OUTAGE)
    if outcome := _BY_KIND.get(str(dig(data, "errorKind"))):
        return outcome
    if _CONTEXT_FULL.search(text):
        return Outcome.CONTEXT_FULL
    return next(
        (outcome for pattern, outcome in _BY_MESSAGE.items() if re.search(pattern, text, re.I)), Outcome.CRASHED
    )


def reset_time(text: str, stated: object) -> float | None:
    """Find when a usage limit ends: as stated in ISO form, or from the local time in Codex's message."""
    with suppress(ValueError):
        if isinstance(stated, str):
            return datetime.fromisoformat(stated).timestamp()
        if match := _CLOCK_TIME.search(text):
            day, year, clock = match.groups()
            date = f"{day} {year}" if day else datetime.now().strftime("%b %d %Y")
            moment = datetime.strptime(f"{date} {clock}", "%b %d %Y %I:%M %p")
            # The seconds were cut off.
            return (moment + timedelta(minutes=1)).timestamp()
    return None
