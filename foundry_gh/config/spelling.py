"""The real name that a misspelt one was meant to be."""

from collections.abc import Iterable


def nearest(name: str, known: Iterable[str], likeness: float = 0) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(name[:100], list(known), n=1, cutoff=likeness)), None)
