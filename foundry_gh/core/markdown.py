"""Sanitizing Markdown: it is written out again from the parts that GitHub shows, so nothing hidden gets through."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from foundry_gh.core.text import printable

# The parser drops all that follows a list nested deeper than the first, and its time grows with the second.
_BLOCK_NESTING, _INLINE_NESTING = 100, 8
# Each branch runs to the end when it is not closed, as in a browser. That also keeps the search linear.
_MARKUP = re.compile(
    r"""(?P<comment><!(?=--).*?(?:-->|\Z))|<(?:[!?]|/(?![A-Za-z]))[^>]*>?"""
    r"""|<(?P<name>/?[A-Za-z][\w-]{0,30})(?P<rest>(?:=\s*+(?:"[^"]*"|'[^']*'|(?P<quote>["']).*)|[^>])*+)>?""",
    re.DOTALL,
)
_ADDRESS = re.compile(r"""\s(?:src|href)=(?:"[^"\s]*"|'[^'\s]*')""")
_ENTITY = re.compile(r"&#?\w{1,32};?")
_FOOTNOTE = re.compile(r"^\[\^([^\]\s]{1,99})\]:.*(?:\n(?!\[\^).*)*", re.MULTILINE)
_FOOTNOTE_USE = re.compile(r"\[\^([^\]\s]{1,99})\](?!:)")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """GitHub hides a link's title whatever its scheme."""
        return True


def sanitize_markdown(markdown: str) -> str:
    parser = _Parser("commonmark", {"maxNesting": _BLOCK_NESTING}).enable("table").disable("text_join")
    parser.core.ruler.before("inline", "nesting", lambda _: parser.options.update(maxNesting=_INLINE_NESTING))
    tokens = parser.parse(markdown)
    footnotes = set(_FOOTNOTE_USE.findall(markdown))
    lines: list[str] = []
    margins: list[str] = []
    end, closer = 0, ""
    for index, token in enumerate(tokens):
        if token.type in ("blockquote_open", "list_item_open"):
            margins.append(f"{token.info}{token.markup} ")
        elif token.type in ("blockquote_close", "list_item_close"):
            margins.pop()
        elif token.type == "html_block":
            source = token.content.partition(closer)[2] if closer else token.content
            closer = closer if closer not in token.content else _left_open(source)
            token.content = source
        if token.map and (not closer or token.type == "html_block") and (text := _block(tokens, index, footnotes)):
            if token.map[0] > end:
                lines.append("")
            end = token.map[1] + (tokens[index - 1].type == "thead_open")
            for line in text.split("\n"):
                lines.append("".join(margins) + line)
                margins = [margin if margin == "> " else " " * len(margin) for margin in margins]
    return "\n".join(lines)


def _block(tokens: Sequence[Token], index: int, footnotes: set[str]) -> str:
    token = tokens[index]
    match token.type:
        case "paragraph_open":
            return _FOOTNOTE.sub(lambda note: note[0] if note[1] in footnotes else "", _inline(tokens[index + 1]))
        case "heading_open":
            return f"{'#' * int(token.tag[1])} {_inline(tokens[index + 1])}"
        case "fence":
            language = re.match(r"\s*([\w+#-]{0,15})(?!\S)|", token.info)
            code = token.content.removesuffix("\n")
            return f"{token.markup}{(language and language[1]) or ''}\n{code}\n{token.markup}"
        case "code_block":
            return "\n".join(f"    {line}" for line in token.content.removesuffix("\n").split("\n"))
        case "html_block":
            return _html(token.content).strip()
        case "hr":
            return "---"
        case "tr_open":
            cells = list(_cells(tokens, index))
            rule = f"\n|{' --- |' * len(cells)}" if tokens[index - 1].type == "thead_open" else ""
            return f"| {' | '.join(cells)} |{rule}"
    return ""


def _cells(tokens: Sequence[Token], index: int) -> Iterator[str]:
    while tokens[index := index + 1].type != "tr_close":
        if tokens[index].type == "inline":
            yield _inline(tokens[index]).replace("|", "\\|")


def _may_hold_an_unread_link(inline: Token) -> bool:
    """Past its nesting limit the parser takes a link for text, with the title or description that GitHub hides."""
    text = "".join(token.content for token in inline.children or () if token.type == "text")
    depths = accumulate(text, lambda depth, sign: max(0, depth + (sign == "[") - (sign == "]")), initial=0)
    return "](" in text and max(depths) >= _INLINE_NESTING - 1


def _inline(inline: Token) -> str:
    if _may_hold_an_unread_link(inline):
        return "(Left out: a paragraph whose brackets are nested too deeply to read.)"
    parts: list[str] = []
    opened, link = 0, Token("", "", 0)
    for token in inline.children or ():
        match token.type:
            case "link_open":
                opened, link = len(parts), token
            case "link_close":
                words = "".join(parts[opened:])
                if token.markup != "autolink" and printable(words).strip():
                    parts[opened:] = [f"[{words}]({link.attrs.get('href')})"]
            case _:
                parts.append(_inline_token(token))
    return "".join(parts)


def _inline_token(token: Token) -> str:
    match token.type:
        case "text":
            return token.content
        case "text_special":
            return token.markup if printable(token.content) else ""
        case "code_inline":
            pad = " " if "`" in token.content else ""
            return f"{token.markup}{pad}{token.content}{pad}{token.markup}"
        case "softbreak" | "hardbreak":
            return "\n"
        case "html_inline":
            return _html(token.content)
        case "image":
            return f"![]({token.attrs['src']})"
    return token.markup


def _html(source: str) -> str:
    text = _MARKUP.sub(lambda m: f"<{m['name']}{''.join(_ADDRESS.findall(m['rest']))}>" if m["name"] else "", source)
    return _ENTITY.sub(lambda entity: entity[0] if printable(html.unescape(entity[0])) else "", text)


def _left_open(source: str) -> str:
    """What would close a comment or an attribute that this block leaves open, hiding the blocks after it."""
    for markup in _MARKUP.finditer(source):
        if markup["quote"] or (markup["comment"] and not markup[0].endswith("-->")):
            return markup["quote"] or "-->"
    return ""
