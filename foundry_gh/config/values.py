"""Turns a setting's text into its type. A ValueError says what the setting should have been."""

import re
import shlex
from collections.abc import Mapping
from datetime import time
from pathlib import Path

from foundry_gh.core.network import Host
from foundry_gh.core.settings import Price, ReviewMode, Source

_SWITCH = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+"


def text(source: Source) -> str:
    return source.text.strip()


def amount(source: Source) -> float:
    if not re.fullmatch(_NUMBER, text(source)):
        raise ValueError("a plain number, such as 30 or 0.5")
    return float(source.text)


def duration(source: Source) -> float:
    if not amount(source):
        raise ValueError("more than 0")
    return amount(source)


def count(source: Source) -> int:
    if not amount(source).is_integer():
        raise ValueError("a whole number")
    return int(amount(source))


def count_from_one(source: Source) -> int:
    if not count(source):
        raise ValueError("at least 1")
    return count(source)


def limit(source: Source) -> float | None:
    return None if text(source).lower() in ("", "none") else amount(source)


def switch(source: Source) -> bool:
    if text(source).lower() not in _SWITCH:
        raise ValueError("true or false (or on or off)")
    return _SWITCH[text(source).lower()]


def review_mode(source: Source) -> ReviewMode:
    if text(source).lower() not in list(ReviewMode):
        raise ValueError(f"one of {', '.join(ReviewMode)}")
    return ReviewMode(text(source).lower())


def url(source: Source) -> str:
    if not (found := re.fullmatch(r"(https?://[\w.:\[\]-]+)(/[\w./-]*)?", text(source), re.IGNORECASE)):
        raise ValueError("an address such as https://HOST/api/v3")
    return (found[1].lower() + (found[2] or "")).rstrip("/")


def secret_url(source: Source) -> str:
    if not re.fullmatch(r"(?:https?://[!-~]+)?", text(source), re.IGNORECASE):
        raise ValueError("an address that starts with https://")
    return text(source)


def time_of_day(source: Source) -> time | None:
    if text(source).lower() == "none" or _SWITCH.get(text(source).lower()) is False:
        return None
    if not (found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text(source))):
        raise ValueError("a time such as 07:30 or 18:00, or off")
    return time(int(found[1]), int(found[2]))


def host_and_port(source: Source) -> str:
    if not re.fullmatch(r"(?:(?:[\w.-]+|\[[0-9a-f:]+\]):[0-9]{1,5})?", text(source).lower()):
        raise ValueError("a host and a port, such as temporal.example.com:7233")
    return text(source).lower()


def hosts(source: Source) -> tuple[str, ...]:
    try:
        return tuple(str(Host.parse(name)) for name in names(source))
    except ValueError:
        raise ValueError("hosts, such as example.com, *.example.com or example.com:8443, or * for all") from None


def ports(source: Source) -> tuple[int, ...]:
    if not all(re.fullmatch(r"[0-9]{4,5}", name) and 1024 <= int(name) <= 65535 for name in names(source)):
        raise ValueError("ports from 1024 to 65535, such as 5432,6379")
    return tuple(map(int, names(source)))


def token(source: Source) -> str:
    if not re.fullmatch(r"[!-~]*", text(source)):
        raise ValueError("a token, with no space or unusual character in it")
    return text(source)


def app_id(source: Source) -> str:
    if not re.fullmatch(r"[0-9]*|Iv[\w.]+", text(source), re.ASCII):
        raise ValueError("the App ID or Client ID from the App's settings page")
    return text(source)


def key_file(source: Source, environ: Mapping[str, str]) -> Path | None:
    if not text(source):
        return None
    if not (path := Path(expand_home(text(source), environ))).is_absolute():
        raise ValueError("a file's path that starts with / or ~")
    return path


def chat_id(source: Source) -> int | None:
    if not re.fullmatch(r"(?:-?[0-9]{1,18})?", text(source)):
        raise ValueError("the chat's number, such as -1001234567890")
    return int(source.text) if text(source) else None


def user_ids(source: Source) -> tuple[int, ...]:
    if not all(re.fullmatch(r"[0-9]{1,18}", name) for name in names(source)):
        raise ValueError("users' numbers, since a username can pass to someone else")
    return tuple(map(int, names(source)))


def service_urls(source: Source) -> tuple[str, ...]:
    """Split a list of Apprise URLs. A comma may also be part of one, as between an e-mail's recipients."""
    urls = re.split(r"[\s,]*[\s,](?=\w+://)", text(source).strip(", ")) if text(source) else []
    if not all(re.match(r"\w+://", each) for each in urls):
        raise ValueError("Apprise URLs, such as slack://TOKEN/CHANNEL")
    return tuple(dict.fromkeys(urls))


def price(source: Source) -> Price | None:
    if not text(source):
        return None
    if not (found := re.fullmatch(rf"({_NUMBER})[\s,/]+({_NUMBER})(?:[\s,/]+({_NUMBER}))?", text(source))):
        raise ValueError("input and output dollars per million tokens, such as 3,15, or with cached input 3,15,0.3")
    return Price(float(found[1]), float(found[2]), float(found[3]) if found[3] else None)


def names(source: Source) -> tuple[str, ...]:
    return () if text(source).lower() == "none" else tuple(dict.fromkeys(re.findall(r"[^\s,]+", source.text)))


def places(source: Source, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Split a list of paths. Unlike a name, a path may hold spaces, and in an array commas too."""
    is_array = source.words is not None and source.text == ",".join(source.words)
    items = (source.words or ()) if is_array else re.split(r"[,\n]", source.text)
    return tuple(dict.fromkeys(expand_home(place, environ) for item in items if (place := item.strip(", \t"))))


def folders(source: Source, environ: Mapping[str, str]) -> tuple[Path, ...]:
    paths = tuple(map(Path, places(source, environ)))
    if not all(path.is_absolute() for path in paths):
        raise ValueError("paths that start with / or ~")
    return paths


def command(source: Source, environ: Mapping[str, str]) -> tuple[str, ...]:
    try:
        words = source.words or shlex.split(source.text)
    except ValueError:
        words = ()
    if not words:
        raise ValueError("a command, with every quote closed")
    return tuple(expand_home(word, environ) for word in words)


def expand_home(path: str, environ: Mapping[str, str]) -> str:
    return (environ.get("HOME") or str(Path.home())) + path[1:] if path.partition("/")[0] == "~" else path
