"""People's usual ways of saying "do not merge this yet", as users of Prow, Kodiak and Mergify write them."""

import re

from foundry_gh.core.facts import Facts
from foundry_gh.core.text import one_line
from foundry_gh.core.trust import by_maintainer

_DO_NOT_MERGE = r"do ?n[o'\N{RIGHT SINGLE QUOTATION MARK} ]?t[ _-]?merge|do[_-]not[_-]merge|work[ _-]?in[ _-]?progress"
_LABEL = re.compile(
    rf"(?<!not )\b({_DO_NOT_MERGE}|dnm|wip|(on)?hold|blocked|no ?merge|merge block|not ready)\b|^drafts?$"
)
# A title is also prose: "Draft invoices" and "Do not merge empty cells" hold nothing.
_MARK = rf"(wip|dnm|draft|(on[ -])?hold|({_DO_NOT_MERGE})( yet)?)"
_TITLE = re.compile(
    rf"^\W*(wip|dnm)\b|^\W*{_MARK}\s*([:!,|]|-\s|$)|(?<!\w)[\[(]\s*{_MARK}\s*[\])]|[:,-]\s+{_MARK}\W*$"
    r"|(?-i:\b(DO NOT MERGE|DNM)\b|\bWIP\W*$)",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"^ {0,3}/(?:(hold[ \t]+cancel|unhold|remove-hold)|hold)(?!\S)", re.IGNORECASE | re.MULTILINE)


def holds(facts: Facts) -> list[str]:
    """Each thing that holds the PR, in words that say how to lift it."""
    pr, issue = facts.pr, facts.snapshot.issue
    found = [f'the label "{one_line(label)}" on the PR' for label in pr.labels if _is_a_hold(label)]
    if issue:
        found += [
            f'the label "{one_line(label)}" on issue #{issue.number}' for label in issue.labels if _is_a_hold(label)
        ]
    if _TITLE.search(pr.title):
        found.append(f'the PR\'s title "{one_line(pr.title, 80)}"')
    if login := _who_said_hold(facts):
        found.append(f"{login}'s `/hold` (until someone comments `/hold cancel`)")
    return found


def _is_a_hold(label: str) -> bool:
    words = re.sub(r"[\W_]+", " ", label.lower()).strip()
    return bool(_LABEL.search(words))


def _who_said_hold(facts: Facts) -> str:
    """The maintainer whose `/hold` is the last word, on the PR and its issue taken together."""
    login = ""
    for comment in sorted(filter(by_maintainer, facts.snapshot.comments), key=lambda comment: comment.created_at):
        for command in _COMMAND.finditer(comment.body):
            login = "" if command[1] else comment.author.login
    return login
