import re

import pytest
from markdown_it import MarkdownIt

from foundry_gh.core.markdown import sanitize_markdown
from foundry_gh.core.text import escape_for_github
from foundry_gh.core.trust import visible
from tests.rules.mixtures import mixtures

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


@pytest.mark.parametrize(
    ("written", "drawn"),
    [
        ("Title\n=====\n\n***", "# Title\n\n---"),
        ("a  \nb", "a\nb"),
        ("- a\n  b\n\n> 1) c\n>    d", "- a\n  b\n\n> 1) c\n>    d"),
        ("<https://a.example>", "https://a.example"),
        ("[a][b]\n\n[b]: c", "[a](c)"),
        ("a[^1]\n\n[^1]: Used here.\n[^2]: Never used.", "a[^1]\n\n[^1]: Used here.\n"),
        ("""<a title="x" href='b' src="c">&amp;</a>""", """<a href='b' src="c">&amp;</a>"""),
        ("<p>a<?x?><!X></ x>&amp;</p>", "<p>a&amp;</p>"),
        ("<p title='a > x'>b</p>", "<p>b</p>"),
        ("<p title='a\n\nx\n\n<p>'b\n\nc", "<p>\n\nb\n\nc"),
        ("[" * 6 + "](", "[" * 6 + "]("),
        ("[]" * 9 + "] ](", "[]" * 9 + "] ]("),
        ("[" * 7 + "](", "(Left out: a paragraph whose brackets are nested too deeply to read.)"),
    ],
)
def test_markdown_is_written_again_from_what_is_drawn(written, drawn):
    assert sanitize_markdown(written) == drawn


def test_no_mixture_of_markup_lets_through_a_word_that_a_renderer_leaves_out():
    pieces = ["<!--", "-->", "`", "```", "\n", "\n\n", "> ", "- ", "    ", "\\", "\u200b", "|", "\n|-|\n", " WORD "]
    renderer = MarkdownIt("commonmark").enable("table")
    for text in mixtures([*pieces, " WORD ", '[a](b " WORD ")', "![ WORD ](b)"]):
        page = re.sub(r"<!(?=--).*?(-->|\Z)|<[a-z][^>]*>", "", renderer.render(text), flags=re.DOTALL)
        in_fence_names = renderer.render(text).count("language-WORD")
        assert visible(text).count("WORD") <= page.count("WORD") + in_fence_names, text


@pytest.mark.parametrize("piece", ["<!--", "a <!--", "[[a]", "[a](", "<a b='", "> ", "&", "fix:http://", "[a]: b\n"])
def test_the_longest_body_that_github_takes_is_read_whatever_it_repeats(piece):
    text = "Begin.\n\n" + piece * (65_000 // len(piece))
    assert visible(text).startswith("Begin.") and escape_for_github(text).startswith("Begin.")
