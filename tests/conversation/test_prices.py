"""Pricing a turn, from answers in the shapes that the real adapters give."""

import pytest

from foundry_gh.agents.prices import Tokens, cost, tokens_by_model
from foundry_gh.core.settings import Price
from foundry_gh.core.text import dollars

CODEX = {
    "usage": {
        "totalTokens": 1100,
        "inputTokens": 200,
        "cachedReadTokens": 800,
        "outputTokens": 100,
        "thoughtTokens": 40,
    },
    "_meta": {"quota": {"model_usage": [{"model": "gpt-5", "token_count": {"inputTokens": 200, "outputTokens": 100}}]}},
}
GEMINI_MODELS = [
    {"model": "pro", "token_count": {"input_tokens": 750, "output_tokens": 50}},
    {"model": "flash", "token_count": {"input_tokens": 250, "output_tokens": 50}},
]
GEMINI = {
    "usage": CODEX["usage"] | {"inputTokens": 1000},
    "_meta": {"quota": {"token_count": {"input_tokens": 1000, "output_tokens": 100}, "model_usage": GEMINI_MODELS}},
}


@pytest.mark.parametrize(
    ("response", "tokens"),
    [
        (CODEX, [Tokens("gpt-5", 1000, 100, 800)]),
        (GEMINI, [Tokens("pro", 750, 70, 600), Tokens("flash", 250, 70, 200)]),
        ({"usage": CODEX["usage"]}, [Tokens("asked", 1000, 100, 800)]),
        ({"usage": {"totalTokens": "many"}}, []),
        (None, []),
    ],
)
def test_tokens_go_to_the_model_that_used_them(response, tokens):
    assert tokens_by_model(response, "asked") == tokens


@pytest.mark.parametrize(
    ("model", "price", "usd"),
    [
        ("gpt-5", None, 0.25 + 0.1 + 1),
        ("openai/gpt-5[high]", None, 1.35),
        ("gpt-5", Price(2, 10), 3),
        ("home-made", Price(2, 10, 0), 1.4),
        ("home-made", None, None),
        ("", None, None),
    ],
)
def test_a_price_of_ones_own_comes_before_the_catalogues(model, price, usd):
    assert cost(Tokens(model, 1_000_000, 100_000, 800_000), price) == pytest.approx(usd)


def test_only_a_long_request_pays_the_rate_for_long_prompts():
    turn, one = Tokens("gemini-3-pro-preview", 3_000_000, 0), Tokens("gemini-3-pro-preview", 1000, 0)
    assert cost(turn, None) == pytest.approx(3000 * cost(one, None))
    assert cost(turn, None, longest_request=300_000) > 1.5 * cost(turn, None)


@pytest.mark.parametrize(
    ("usd", "notional", "text"),
    [(None, 0, "unknown"), (0, 0, "$0.00"), (2, 2, "$2.00 notional"), (3, 2, "$3.00 ($2.00 notional)")],
)
def test_a_subscriptions_cost_is_called_notional(usd, notional, text):
    assert dollars(usd, notional) == text
