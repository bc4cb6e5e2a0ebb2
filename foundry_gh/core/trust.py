"""Whose words count, and which of them a person could see."""

import re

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


def by_outsider(comment: Comment) -> bool:
    """Whether a person with no write access wrote it, or edited it."""
    return any(not (actor.bot or actor.can_write) for actor in (comment.author, comment.editor or comment.author))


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


def visible(markdown: str) -> str:
    """Only what GitHub draws, and so what a person who read it there has seen."""
    if re.search(r"[<\[|&]|```|~~~", markdown):
        from foundry_gh.core.markdown import sanitize_markdown  # Costly, and most passes read no issue.

        markdown = sanitize_markdown(markdown.removeprefix("\ufeff"))
    # Last, since an invisible character can be what keeps a fence from opening around a comment.
    return printable(markdown).strip()
