"""Whose words count, and which of them a person could see."""

import re
from itertools import count

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.snapshot import LABEL, Actor, Comment, Issue
from foundry_gh.core.text import printable

OWN_MARKER = "<!-- foundry:"
ACTIONS_BOT = "github-actions"
REVIEW_APPS = frozenset(
    {"claude", "chatgpt-codex-connector", "gemini-code-assist", "copilot-pull-request-reviewer"},
)


def own_marker(name: str) -> str:
    return f"{OWN_MARKER}{name} -->"


def is_own(comment: Comment) -> bool:
    """Foundry shares its account with the token's owner, so only the marker tells them apart."""
    return comment.by_viewer and comment.body.startswith(OWN_MARKER)


def is_maintainer(actor: Actor) -> bool:
    return actor.can_write and not actor.bot


def by_maintainer(comment: Comment) -> bool:
    # Another Foundry on the same repo writes as another maintainer, and is no person either.
    by_person = not comment.body.startswith(OWN_MARKER)
    return by_person and is_maintainer(comment.author) and is_maintainer(comment.editor or comment.author)


def by_bot(comment: Comment, logins: frozenset[str]) -> bool:
    return all(actor.bot and actor.login in logins for actor in (comment.author, comment.editor or comment.author))


def why_not_take(issue: Issue) -> str | None:
    """Why the label on this issue starts nothing, or None if it counts."""
    if LABEL not in issue.labels or issue.labelled is None:
        return f"It has no `{LABEL}` label."
    if not is_maintainer(issue.labelled.actor):
        return f"It was labelled by {issue.labelled.actor.login}, who has no write access. Label it again to start it."
    return edited_by_outsider(issue, since=issue.labelled.at)


def edited_by_outsider(issue: Issue, since: float) -> str | None:
    for edit in issue.edits:
        if edit.at >= since and not is_maintainer(edit.actor):
            return f"{edit.actor.login}, who has no write access, has edited it since. Read it, then label it again."
    return None


def spec_of(issue: Issue) -> str:
    parts = [f"# {printable(issue.title)}", issue.body]
    comments = [comment for comment in issue.comments if by_maintainer(comment)]
    checked_size("".join([*parts, *(comment.body for comment in comments)]), f"Issue #{issue.number}")
    parts[1] = visible(issue.body)
    parts += [f"## Comment by {comment.author.login}\n\n{visible(comment.body)}" for comment in comments]
    return "\n\n".join(filter(None, parts))


def checked_size(spec: str, name: str) -> str:
    if len(spec) > limits.SPEC_CHARACTERS:
        raise FoundryError(f"{name} is longer than {limits.SPEC_CHARACTERS:,} characters. Split it into smaller tasks.")
    return spec


_OPENER = re.compile(r"<!--|<!\[CDATA\[|<!(?=[A-Za-z])|<\?")
_CLOSERS = {"<!--": "-->", "<![CDATA[": "]]>"}
_TAG = re.compile(r"""<([A-Za-z][\w-]*)(\s(?:"[^"]*"|'[^']*'|[^"'<>])*)>""")
_ADDRESS = re.compile(r"""\s(?:src|href)=(?:"[^"\s]*"|'[^'\s]*')""")


def visible(markdown: str) -> str:
    """Without what GitHub does not draw: comments, unused link definitions, attributes, alt text and link titles."""
    text = printable(markdown)
    if "<" not in text and "[" not in text:
        return text.strip()
    from markdown_it import MarkdownIt  # Costly, and most passes read no issue.

    # The same characters inside code are drawn. Numbering each opener lets the parser say which one is which.
    numbers = count()
    numbered = _OPENER.sub(lambda opener: f"{opener[0]}n{next(numbers)}\u2063", text)
    blocks = MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").parse(numbered)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    drawn = " ".join(token.content for token in tokens if token.type in ("text", "code_inline", "code_block", "fence"))
    shown = set(re.findall(r"n(\d+)\u2063", drawn))

    kept, position = [], 0
    for number, opener in enumerate(_OPENER.finditer(text)):
        if str(number) not in shown and opener.start() >= position:
            kept.append(text[position : opener.start()])
            closer = _CLOSERS.get(opener[0], ">")
            end = text.find(closer, opener.end())
            position = len(text) if end < 0 else end + len(closer)
    text = "".join([*kept, text[position:]])

    lines = re.sub(r"n\d+\u2063", "", numbered).split("\n")
    links = {token.attrs.get("href") or token.attrs.get("src") for token in tokens} - {"#", ""}
    for token in tokens:
        if token.type == "definition" and token.map and token.meta["url"] not in links:
            text = text.replace("\n".join(lines[token.map[0] : token.map[1]]), "")
        elif token.type.startswith("html_"):
            for tag in _TAG.finditer(token.content):
                text = text.replace(tag[0], f"<{tag[1]}{''.join(_ADDRESS.findall(tag[2]))}>")
        elif token.type == "image":
            text = text.replace(f"![{token.content}]", "![]")
        if title := str(token.attrs.get("title", "")):
            for quoted in (f'"{title}"', f"'{title}'", f"({title})"):
                text = text.replace(quoted, "")
    return text.strip()
