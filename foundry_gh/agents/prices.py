"""What a turn's tokens cost, by the user's own price or by the catalogue that genai-prices ships."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from msgspec import Struct

from foundry_gh.agents.state import dig
from foundry_gh.core.settings import Price

_SHORT_REQUEST = 100_000
"""No catalogue price rises for a request of this many tokens."""


class Tokens(Struct, frozen=True):
    model: str
    input: float
    """All that the model was sent, cached or not."""
    output: float
    cache_read: float = 0
    cache_write: float = 0


def tokens_by_model(response: Any, asked_for: str) -> list[Tokens]:
    """Split a turn's tokens among the models that the agent names, or else give them to the one that was asked for."""
    total, output = _count(response, "usage", "totalTokens"), _count(response, "usage", "outputTokens")
    if not total:
        return []
    # `inputTokens` includes cached tokens for some agents and not for others.
    sent = max(total - output, 0)
    read, written = _count(response, "usage", "cachedReadTokens"), _count(response, "usage", "cachedWriteTokens")
    # Gemini, known by this spelling, leaves its thinking out of both counts, though it is billed as output.
    if _count(response, "_meta", "quota", "token_count", "input_tokens"):
        output += _count(response, "usage", "thoughtTokens")
    rows = dig(response, "_meta", "quota", "model_usage")
    rows = rows if isinstance(rows, list) and rows else [{}]
    # Gemini does not say which model's tokens were cached, so each model gets its share.
    inputs, outputs = _shares(rows, "inputTokens", "input_tokens"), _shares(rows, "outputTokens", "output_tokens")
    return [
        Tokens(str(dig(row, "model") or asked_for), sent * of_in, output * of_out, read * of_in, written * of_in)
        for row, of_in, of_out in zip(rows, inputs, outputs, strict=True)
    ]


def estimate(requests: Sequence[int], model: str) -> Tokens:
    """Tokens from the size of each request alone. It errs low: all is input, and what a request repeats is cached."""
    repeated = sum(min(pair) for pair in pairwise(requests))
    return Tokens(model, sum(requests), 0, cache_read=repeated)


def _count(value: Any, *path: str) -> int:
    count = dig(value, *path)
    return max(count, 0) if isinstance(count, int) else 0


def _shares(rows: list[Any], *spellings: str) -> list[float]:
    counts = [sum(_count(row, "token_count", key) for key in spellings) for row in rows]
    return [count / sum(counts) if any(counts) else 1 / len(rows) for count in counts]


def cost(tokens: Tokens, price: Price | None, longest_request: int = 0) -> float | None:
    """Return the dollars, or None if the model has no price."""
    if price:
        cached = min(tokens.cache_read, tokens.input)
        cached_price = price.input if price.cached is None else price.cached
        return ((tokens.input - cached) * price.input + cached * cached_price + tokens.output * price.output) / 1e6
    if not tokens.model:
        return None
    from genai_prices import Usage, calc_price  # Slow, and most commands price nothing.

    # A turn is many requests. Priced as one, it would pay the higher rate for a very long prompt.
    requests = max(tokens.input / max(longest_request, _SHORT_REQUEST), 1)
    usage = Usage(
        input_tokens=int(tokens.input / requests),
        output_tokens=round(tokens.output / requests),
        cache_read_tokens=int(tokens.cache_read / requests),
        cache_write_tokens=int(tokens.cache_write / requests),
    )
    # Agents write a provider before the name, and an effort or a context size after it.
    model = re.sub(r"^.*/|\[.*\]$", "", tokens.model)
    try:
        return float(calc_price(usage, model).total_price) * requests
    except (LookupError, ValueError):
        return None
