"""Waking OpenClaw. It takes the text as its own system's word, so the text holds nothing that others wrote."""

import re

import httpx

from foundry_gh.core.event_log import Event
from foundry_gh.core.events import StateChanged
from foundry_gh.core.task import Task
from foundry_gh.notify.errors import Misconfigured, Undelivered

_PLAIN_ID = re.compile(r"[\w.#/:-]{1,100}", re.ASCII)


def wake_text(event: Event, task: Task | None) -> str:
    number = task and (task.pr or task.issue)
    name = f"{task.repo}#{number}" if task and number else ""
    facts = {"task": name, "commit": event.payload(StateChanged).head, "ref": event.ref}
    details = "".join(f", {label} {value}" for label, value in facts.items() if _PLAIN_ID.fullmatch(value))
    return f"Foundry event {event.id}: {event.kind}{details}. Use the foundry skill to look it up and report it."


def wake(url: str, token: str, text: str) -> None:
    # A proxy cannot reach this machine's loopback, and would be handed the token.
    local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
    try:
        response = httpx.post(
            f"{url.removesuffix('/wake').removesuffix('/agent')}/wake",
            json={"text": text, "mode": "now"},
            headers={"Authorization": f"Bearer {token}"},
            trust_env=not local,
        )
    except httpx.HTTPError as failure:
        raise Undelivered(f"OpenClaw cannot be reached ({type(failure).__name__}). Start its gateway.") from None
    if response.is_server_error or response.status_code == httpx.codes.CONFLICT:
        raise Undelivered(f"OpenClaw answered {response.status_code}. Check its gateway.")
    if not response.is_success:
        raise Misconfigured(
            f"OpenClaw answered {response.status_code}. Check its hooks.enabled, "
            "and that OPENCLAW_HOOK_URL and OPENCLAW_HOOK_TOKEN match its hooks.path and hooks.token."
        )
