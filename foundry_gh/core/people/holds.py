"""People's usual ways of saying "do not merge this yet", as users of Prow, Kodiak and Mergify write them."""

import re

from foundry_gh.core.facts import Facts
from foundry_gh.core.text import one_line
from foundry_gh.core.trust import by_maintainer

_DO_NOT = r"(do[ _-]?n[o'\N{RIGHT SINGLE QUOTATION MARK} ]?t|never)[ _-]?"
_DO_NOT_MERGE = rf"{_DO_NOT}(merge|land|ship|submit)|not (for|to be) merged?|work[ _-]?in[ _-]?progress"
_LABEL = re.compile(
    rf"(?<!not )\b({_DO_NOT_MERGE}|dnm|wip|(on)?hold|blocked|no ?merge|merge block(er)?|not ready)\b"
    r"|^(stat\w+ )?drafts?$"
)
_REFUSES_AUTO_MERGE = re.compile(
    rf"\b({_DO_NOT}|not? ?|(disable|skip|block|stop) )auto ?merge|\bauto ?merge (off|no|never|false|disabled?)\b"
    r"|\bmanual merge|\bmerge manually"
)
# A title is also prose: "Draft invoices" and "Do not merge empty cells" hold nothing. So a mark counts only if it is
# set apart, and what follows it says when or why.
_MARK = rf"(wip|dnm|draft|(on[ -])?hold|blocked|not ready|{_DO_NOT_MERGE})( this)?( pr)?( yet)?"
_WHEN = r"\s+(until|till|before|unless|pending)\b"
_WHY = rf"({_WHEN}|\s+(for|by|on|while|without)\b)"
_TITLE_FORMS = (
    r"^\W*(wip|dnm)\b|^\N{CONSTRUCTION SIGN}",
    rf"^\W*{_MARK}(\s*([:!,|]|-\s|$)|{_WHY}.*:\s)",
    rf"(?<!\w)[\[(]\s*{_MARK}(\s*[\]):,]|\s+-|{_WHY})",
    rf"[:,-]\s+{_MARK}\W*$",
    rf"(^\W*|[:,.-]\s+){_MARK}{_WHEN}",
    r"(?-i:\b(DO NOT MERGE|DNM)\b|\bWIP\W*$|^\W*(ON )?HOLD\b)",
)
_TITLE = re.compile("|".join(_TITLE_FORMS), re.IGNORECASE)
_COMMAND = re.compile(r"^ {0,3}/(?:(hold[ \t]+cancel|unhold|remove-hold)|hold)(?!\S)", re.IGNORECASE | re.MULTILINE)


def holds(facts: Facts) -> list[str]:
    """Each thing that holds the PR, in words that say how to lift it."""
    pr = facts.pr
    found = _labels(facts, _LABEL)
    if _TITLE.search(pr.title):
        found.append(f'the PR\'s title "{one_line(pr.title, 80)}"')
    if login := _who_said_hold(facts):
        found.append(f"{login}'s `/hold` (until someone comments `/hold cancel`)")
    return found


def refusals_of_auto_merge(facts: Facts) -> list[str]:
    """Each label that leaves the merge to a person, and holds nothing."""
    return _labels(facts, _REFUSES_AUTO_MERGE)


def _labels(facts: Facts, meaning: re.Pattern[str]) -> list[str]:
    places = {"the PR": facts.pr.labels}
    if issue := facts.snapshot.issue:
        places[f"issue #{issue.number}"] = issue.labels
    return [
        f'the label "{one_line(label)}" on {place}'
        for place, labels in places.items()
        for label in labels
        if meaning.search(re.sub(r"[\W_]+", " ", label.lower()).strip())
    ]


def _who_said_hold(facts: Facts) -> str:
    """The maintainer whose `/hold` is the last word, on the PR and its issue taken together."""
    login = ""
    for comment in sorted(filter(by_maintainer, facts.snapshot.comments), key=lambda comment: comment.created_at):
        for command in _COMMAND.finditer(comment.body):
            login = "" if command[1] else comment.author.login
    return login
