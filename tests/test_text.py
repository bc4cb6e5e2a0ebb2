import random
import re

import pytest
from markdown_it import MarkdownIt

from foundry_gh.core.text import escape_for_github, printable, redact
from foundry_gh.core.trust import visible

HIDING_PLACES = [
    "<!-- HIDDEN -->",
    "a <!-- HIDDEN\nHIDDEN --> b",
    "<?HIDDEN?>",
    "<![CDATA[HIDDEN]]>",
    "[//]: # (HIDDEN)",
    "[a](https://a.example)\n\n[HIDDEN]: https://a.example",
    '[a](https://a.example "HIDDEN &amp; \\"more\\"")',
    '[a](javascript:b "HIDDEN")',
    "[](HIDDEN)",
    "![HIDDEN *b*](a.png)",
    '<img alt="a > HIDDEN" src="a.png">',
    "<div>\n</div HIDDEN>",
    "<div>\n<!-- a\n\nHIDDEN\n\n<div>--></div>",
    '<div title="a\n\nHIDDEN\n\n<div a=">',
    "| a |\n| - |\n| b | HIDDEN |",
    "```js HIDDEN\ncode\n```",
    "[^note]: HIDDEN and more",
    "\u200b~~~\n<!-- HIDDEN -->\n\u200b~~~",
    "a\r<!--\r\rHIDDEN -->",
    "> - <!-- HIDDEN -->",
    "- " * 15 + "<!-- HIDDEN -->",
    *("[" * depth + '[a](b "HIDDEN")' for depth in (7, 8, 30)),
    *(f"![HIDDEN{'[' * depth}{']' * depth}](b)" for depth in (7, 8, 30)),
]
ORDINARY = """\
## Steps

1. Open `<!-- cart -->` in __init__.py, with a < b && c\\*d &amp; e.
2. See [the page](https://a.example/b?c=d) and ![](https://a.example/e.png)
   - [ ] **twice**, as `` `this` ``

> Quoted
> text

```html
<!-- kept -->
<img alt="kept">
```

    <!-- indented -->

| a | b |
| --- | --- |
| 1 | `x \\| y` |

<details>
<summary>Log</summary>

agent: claude

</details>"""


def test_an_ordinary_issue_is_unchanged_whatever_its_line_endings():
    assert visible(ORDINARY) == visible("\ufeff" + ORDINARY.replace("\n", "\r\n")) == ORDINARY


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_what_github_does_not_draw_is_removed_and_the_rest_is_kept(place):
    seen = visible(f"Before.\n\n{place}\n\nAfter.")
    assert "HIDDEN" not in seen and seen.startswith("Before.") and seen.endswith("After.")


def test_invisible_characters_are_removed_however_they_are_spelled():
    assert visible("a\U000e0048\u202e&#xE0048;&#8203;&zwj;b") == "ab"
    assert visible("<p>a&#xE0048;b</p>") == "<p>ab</p>"


def mixtures(pieces, count=1500):
    chance = random.Random(1)
    return ("".join(chance.choices(pieces, k=chance.randint(1, 14))) for _ in range(count))


def test_no_mixture_of_markup_lets_through_a_word_that_a_renderer_leaves_out():
    pieces = ["<!--", "-->", "`", "```", "\n", "\n\n", "> ", "- ", "    ", "\\", "\u200b", "|", "\n|-|\n", " WORD "]
    renderer = MarkdownIt("commonmark").enable("table")
    for text in mixtures([*pieces, " WORD ", '[a](b " WORD ")', "![ WORD ](b)"]):
        page = re.sub(r"<!(?=--).*?(-->|\Z)|<[a-z][^>]*>", "", renderer.render(text), flags=re.DOTALL)
        in_fence_names = renderer.render(text).count("language-WORD")
        assert visible(text).count("WORD") <= page.count("WORD") + in_fence_names, text


def test_no_mixture_of_text_mentions_closes_forges_or_steers_a_terminal():
    pieces = ["@", "&#64;", "bob", "Fixes", "closed", ":", " ", " " * 30, "_", "#1", "a/b", "<", "!--", "<!--"]
    for text in mixtures([*pieces, "\u200b", "\x1b", "[2J", "]0;", "\x07", "\x9b", "\r", "\n"], 5000):
        safe = escape_for_github(text)
        assert not re.search(r"(?<![A-Za-z0-9])(@|&#64;)\w|<!--|[\x1b\x07\x9b\r]", safe), text
        assert not re.search(r"(?<![A-Za-z0-9])(Fixes|closed)[_:\s]+(a/b)?#1", safe), text
        assert printable(printable(text)) == printable(text)


def test_a_token_is_masked_even_when_it_touches_other_text():
    token = "ghp_" + "a1" * 18
    assert token not in redact(f"x%3A{token} \\n{token} key_{token}")


@pytest.mark.parametrize("piece", ["<!--", "a <!--", "[[a]", "[a](", "<a b='", "> ", "&", "fix:http://", "[a]: b\n"])
def test_the_longest_body_that_github_takes_is_read_whatever_it_repeats(piece):
    text = "Begin.\n\n" + piece * (65_000 // len(piece))
    assert visible(text).startswith("Begin.") and escape_for_github(text).startswith("Begin.")
