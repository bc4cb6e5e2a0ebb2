# Written by `foundry ci install`, which replaces any edits.
# flake8: noqa
# fmt: off
"""The shapes of vendors' tokens, for masking them in text and for the secret scan of a commit."""

from typing import NamedTuple


class TokenFormat(NamedTuple):
    name: str
    scanned: str
    """A strict pattern, since a false match holds up a push. The scan adds it to those of detect-secrets."""
    masked: str = ""
    """A loose pattern, since a false match only hides a word."""


_GOOGLE_KEY = r"AIza[\w-]{35}"
_SK_KEY = r"\bsk-[\w-]{30,}"

TOKEN_FORMATS = (
    TokenFormat("Anthropic API Key", r"sk-ant-[a-z]+\d\d-[\w-]{40,}", _SK_KEY),
    TokenFormat("GitHub Token", r"github_pat_\w{60,}", r"\bgh[pousr]_\w{30,}|gh[pousr]_[^\W_]{36,}|github_pat_\w{30,}"),
    TokenFormat("Google API Key", _GOOGLE_KEY, _GOOGLE_KEY),
    TokenFormat("npm Token", r"npm_[A-Za-z0-9]{36}\b"),
    TokenFormat("OpenAI Token", r"sk-[\w-]{20,200}T3BlbkFJ[\w-]{20}", _SK_KEY),
    TokenFormat("Private Key", r"BEGIN ENCRYPTED PRIVATE KEY"),
    TokenFormat("Telegram Bot Token", r":AA(?<=\d{8}:AA)[\w-]{33}", r"\d{6,12}:AA[\w-]{30,}"),
)
