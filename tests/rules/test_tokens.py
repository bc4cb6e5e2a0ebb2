import re

import pytest

from foundry_gh.core.tokens import TOKEN_FORMATS

FORMATS = {each.name: each for each in TOKEN_FORMATS}


@pytest.mark.parametrize(
    ("name", "start", "length", "masked"),
    [
        ("Anthropic API Key", "sk-ant-api03-", 40, True),
        ("GitHub Token", "github_pat_", 60, True),
        ("Google API Key", "AIza", 35, True),
        ("npm Token", "npm_", 36, False),
        ("OpenAI Token", "sk-" + "a" * 20 + "T3BlbkFJ", 20, True),
        ("Telegram Bot Token", "12345678:AA", 33, True),
    ],
)
def test_a_whole_token_is_found_and_a_short_one_holds_no_push(name, start, length, masked):
    token, shape = start + ("aB" * length)[:length], FORMATS[name]
    assert re.search(shape.scanned, token) and not re.search(shape.scanned, token[:-1])
    assert bool(re.fullmatch(shape.masked, token)) is masked


@pytest.mark.parametrize("text", ["ghp_" + "a" * 30, "%3Aghs_" + "a" * 36])
def test_a_github_token_is_masked_alone_or_run_into_other_text(text):
    assert re.search(FORMATS["GitHub Token"].masked, text)
