"""Review threads as the agent is told them, and which apps' threads count as advice."""

import re

from foundry_gh.core.facts import Facts
from foundry_gh.core.people.remarks import is_new
from foundry_gh.core.snapshot import Comment, Thread
from foundry_gh.core.text import clip, fenced, printable
from foundry_gh.core.trust import (
    ACTIONS_BOT,
    OWN_MARKER,
    REVIEW_APPS,
    by_bot,
    by_maintainer,
    by_outsider,
    is_own,
    visible,
)

WITHHELD = "(A comment is withheld here, since it is not known to be a maintainer's or a reviewer's.)"
COMMENT_CHARACTERS = 10_000
CODE_CHARACTERS = 6000
SHORTEST_QUOTATION = 20
_ATTRIBUTION = re.compile(
    r"\bon behalf of\b|\boriginally (posted|written)\b"
    r"|^\W*(\[?@?[\w.-]+\W*(\(\S+\)\W*)?(\w+ )?(wrote|said|says|commented|replied)\W*(:|$|(on|in|via|from) )"
    r"|((comment|message|posted|sent) )?(from|by) \W*@)",
    re.IGNORECASE | re.MULTILINE,
)


def withheld(facts: Facts) -> int:
    """How many comments the agent is not shown because of who wrote them."""
    return sum(by_outsider(comment) and bool(comment.body.strip()) for comment in facts.snapshot.comments)


def is_from_a_review_app(facts: Facts, thread: Thread) -> bool:
    """Only an app that is installed on the repo can open a thread. But any workflow can write as Actions."""
    opener = thread.comments[0]
    login = opener.author.login
    if login == ACTIONS_BOT or opener.by_viewer or not by_bot(opener, frozenset({login})):
        return False
    review = next((review.comment for review in facts.pr.reviews if review.comment.id == thread.review_id), opener)
    if opener.body.startswith(OWN_MARKER) or review.body.startswith(OWN_MARKER):
        return False
    return login in REVIEW_APPS or (is_new(facts, opener) and not _may_relay(facts, opener))


def _may_relay(facts: Facts, opener: Comment) -> bool:
    """Whether the bot says that the words are someone else's, repeats an outsider, or was called by one."""
    if _ATTRIBUTION.search(opener.body):
        return True
    said, name = " ".join(opener.body.lower().split()), opener.author.login.lower()
    for comment in filter(by_outsider, facts.snapshot.comments):
        lines = [" ".join(line.split()) for line in comment.body.lower().splitlines()]
        if any(len(line) >= SHORTEST_QUOTATION and line in said for line in lines):
            return True
        called = re.findall(r"(?:^/|@)([\w-]{3,})", comment.body.lower(), re.MULTILINE)
        if comment.created_at <= opener.created_at and any(name.startswith(word) for word in called):
            return True
    return False


def place(thread: Thread, comment: Comment) -> str:
    """Paragraphs that tell which lines a comment is about, and how they read."""
    parts = []
    if thread.first_lines and thread.code:
        first, last = thread.first_lines
        lines = f"lines {first} to {last}" if first < last else f"line {last}"
        parts.append(f"This is about {lines} of {printable(thread.path)}. The diff showed there, at the time:")
        parts.append(fenced(clip(printable(thread.code), CODE_CHARACTERS)))
    if "```suggestion" in comment.body:
        parts.append("The suggestion is to replace all the lines that the comment is about.")
    return "".join(f"\n\n{part}" for part in parts)


def transcript(facts: Facts, thread: Thread) -> str:
    """Paragraphs that tell all of a thread, since "Yes, do that" means nothing by itself."""
    told = "".join(f"\n\n{_as_told(facts, thread, comment)}" for comment in thread.comments)
    return f"\n\nThe whole thread, oldest first:{told}" if len(thread.comments) > 1 else ""


def _as_told(facts: Facts, thread: Thread, comment: Comment) -> str:
    if is_own(comment):
        return f"Foundry: {clip(visible(comment.body), COMMENT_CHARACTERS)}"
    # A bot's later comments may answer, and so repeat, an outsider's.
    earlier = thread.comments[: thread.comments.index(comment)]
    own_words = not any(map(by_outsider, earlier)) and by_bot(comment, frozenset({thread.comments[0].author.login}))
    reviewer = comment.author.login == ACTIONS_BOT or is_from_a_review_app(facts, thread)
    if by_maintainer(comment) or (own_words and reviewer):
        return f"{comment.author.login}: {clip(visible(comment.body), COMMENT_CHARACTERS)}"
    return WITHHELD
