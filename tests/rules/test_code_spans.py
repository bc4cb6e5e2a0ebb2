"""What counts as code in Markdown, which is left unescaped."""

import pytest

from foundry_gh.core.code_spans import pieces


def code_in(markdown):
    return [text for text, is_code in pieces(markdown) if is_code]


@pytest.mark.parametrize("opening", ["<!--", "<?php", "<pre>", "<SCRIPT>", "<style>", "<textarea>"])
def test_nothing_is_sure_to_be_code_after_html_that_a_blank_line_does_not_end(opening):
    assert code_in(f"{opening}\n\n`a`") == []


@pytest.mark.parametrize("opening", ["<div>", "</div>", "a ` b", "a <b c", "[a](b c", "www.a`", "x://a`"])
def test_other_doubt_lasts_to_the_end_of_the_paragraph(opening):
    assert code_in(f"{opening}\n`a`\n\n`b`") == ["`b`"]


@pytest.mark.parametrize(
    ("markdown", "code"),
    [
        ("~~~\na\n~~~\nb", ["~~~\na\n~~~\n"]),
        ("    ```\n    a\n    ```", ["    ```\n    a\n    ```"]),
        ("```\na\n  ```\nb", []),
        ("```\n```a\n```", ["```\n```a\n```"]),
        ("~~~\n~~~~\nb", ["~~~\n~~~~\n"]),
        ("a | b\n-|-\n`c` | `d|e`", ["`c`"]),
    ],
)
def test_a_fence_or_a_span_is_code_only_where_its_end_is_certain(markdown, code):
    assert code_in(markdown) == code
