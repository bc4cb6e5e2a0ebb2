"""Slack, Discord, e-mail, plain webhooks and whatever else Apprise knows."""

import logging
import re

from foundry_gh.notify.errors import Misconfigured, Undelivered


def send(url: str, title: str, body: str) -> None:
    try:
        from apprise import Apprise, NotifyFormat
    except ImportError:
        raise Misconfigured("NOTIFY_URLS needs Apprise. Install Foundry with its `notify` extra.") from None
    logging.getLogger("apprise").disabled = True  # Its complaints quote the URL.

    service, scheme = Apprise(), url.partition(":")[0]
    if not service.add(url):
        raise Misconfigured(f"Apprise cannot use the {scheme}:// entry of NOTIFY_URLS. Check its form.")
    if not service.notify(_escape_mentions(body), _escape_mentions(title), body_format=NotifyFormat.TEXT):
        raise Undelivered(f"The {scheme}:// entry of NOTIFY_URLS took no message. Check it, and the network.")


def _escape_mentions(text: str) -> str:
    """Breaks up Discord's @everyone and <@id>, and Slack's <!channel>, which work in any text."""
    return re.sub(r"(?<!\w)@(?=[\w&!])|<(?=!)", "\\g<0>\N{WORD JOINER}", text)
