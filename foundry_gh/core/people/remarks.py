"""What maintainers say in passing: plain comments on the issue or the PR, and edits of the issue.

A remark becomes a message, which the live or the next run is given. It starts no run by itself.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from foundry_gh.core.digest import digest
from foundry_gh.core.events import RemarkHeard
from foundry_gh.core.facts import Facts
from foundry_gh.core.people.phrases import addressed, asks_nothing
from foundry_gh.core.run import Message, MessageKind, Run
from foundry_gh.core.snapshot import Comment, Issue
from foundry_gh.core.task import Origin, State
from foundry_gh.core.text import clip, printable
from foundry_gh.core.trust import by_maintainer, edited_by_outsider, is_maintainer, visible

MOST_CHARACTERS = 66_000
"""More than GitHub lets a comment or an issue hold."""
EDIT = "edit"


class Remark(Struct, frozen=True):
    id: str
    """Another after each edit of the words."""
    author: str
    at: float
    number: int
    """The issue or the PR where it stands."""
    text: str
    """As the agent is told it."""
    courtesy: bool = False
    """It asks for nothing, as "LGTM" does, so it is passed on only where it answers a question."""


def unheard(facts: Facts) -> list[Remark]:
    """The remarks that are neither in the spec nor yet a message, oldest first."""
    remarks = [*_comments(facts), *_edit(facts)]
    return sorted((each for each in remarks if RemarkHeard(each.id) not in facts.events), key=lambda each: each.at)


def waiting(facts: Facts) -> list[Message]:
    """The remarks that are messages by now, and that no run has been given."""
    return [message for message in facts.messages if message.kind is MessageKind.REMARK and message.run is None]


def written_at(comment: Comment) -> float:
    return max(comment.created_at, comment.edited_at)


def is_new(facts: Facts, comment: Comment) -> bool:
    """Whether it was written while Foundry listened: not before an upgrade, or before the PR was adopted."""
    task = facts.task
    adopted_at = int(task.created_at) if task.origin is Origin.PR else 0
    return written_at(comment) >= max(task.listens_from, adopted_at)


def _comments(facts: Facts) -> Iterator[Remark]:
    issue, pr = facts.snapshot.issue, facts.snapshot.pr
    placed = [(issue.number, comment) for comment in issue.comments] if issue else []
    if pr:
        placed += [(pr.number, comment) for comment in (*pr.comments, *_in_reviews(facts))]
    for number, comment in placed:
        if not by_maintainer(comment) or not is_new(facts, comment):
            continue
        if issue and number == issue.number and is_pinned(facts, comment):
            continue
        remark_id, login = f"{comment.id}:{digest(comment.body)}", comment.author.login
        if RemarkHeard(remark_id) not in facts.events and (text := _plain_words(comment)):
            said = clip(f"{login} commented on #{number}:\n\n{text}", MOST_CHARACTERS)
            courtesy = asks_nothing(text) or _is_a_screenshot(facts, number, text)
            yield Remark(remark_id, login, written_at(comment), number, said, courtesy)


def _in_reviews(facts: Facts) -> Iterator[Comment]:
    """Reviews and threads are findings for a fix. These are the comments in them that no fix may come for."""
    pr = facts.pr
    yield from (review.comment for review in pr.reviews if review.state == "APPROVED")
    comments = [review.comment for review in pr.reviews if review.state in ("COMMENTED", "CHANGES_REQUESTED")]
    comments += [comment for thread in pr.threads if not thread.resolved for comment in thread.comments]
    stopped = facts.task.state is State.ATTENTION or facts.task.awaits_reply or facts.task.killed
    for comment in comments:
        if addressed(comment.body) or (stopped and not is_a_finding(facts, comment)) or _is_reworded(facts, comment):
            yield comment


def _is_reworded(facts: Facts, comment: Comment) -> bool:
    """Whether it was edited after the last run that was given it as a finding began."""
    given = _runs_given(facts, comment) if comment.editor else []
    return bool(given) and comment.edited_at >= int(given[-1].started_at)


def _is_a_screenshot(facts: Facts, number: int, text: str) -> bool:
    """Foundry asks for one where a PR changes the interface."""
    if number != facts.task.pr or not facts.head_seen or not facts.head_seen.interface:
        return False
    return asks_nothing(re.sub(r"!\[[^\]]*\]\([^)]*\)|<img\b[^>]*>|\S+/user-attachments/assets/\S+", "", text))


def finding_id(comment: Comment) -> str:
    return digest(comment.id)[:6]


def is_a_finding(facts: Facts, comment: Comment) -> bool:
    """Whether a run has been given it as one."""
    return bool(_runs_given(facts, comment))


def _runs_given(facts: Facts, comment: Comment) -> list[Run]:
    return [run for run in facts.runs if any(finding.id == finding_id(comment) for finding in run.request.findings)]


def is_pinned(facts: Facts, comment: Comment) -> bool:
    """Whether the spec holds this comment, as it now reads."""
    heading, spec = f"## Comment by {comment.author.login}\n\n", f"{facts.task.spec}\n\n## Comment by "

    def holds(text: str) -> bool:
        return f"{heading}{text}\n\n## Comment by " in spec

    # The first test spares most passes the parsing of Markdown.
    return heading in spec and (holds(comment.body) or holds(visible(comment.body)))


def _plain_words(comment: Comment) -> str:
    """The part of a comment that is no command and no instruction."""
    if not (phrase := addressed(comment.body)):
        return visible(comment.body)
    if phrase.verb == "steer":
        # An instruction is obeyed once, perhaps as it read before.
        return visible(phrase.text) if comment.editor else ""
    return "" if phrase.verb in ("ask", "remember") else visible(phrase.text)


def _edit(facts: Facts) -> Iterator[Remark]:
    if (issue := _edited_issue(facts)) and not _edited_by_outsider(facts, issue):
        edit, text = issue.edits[-1], _text_of(issue)
        said = f"{edit.actor.login} edited issue #{issue.number}. It now reads:\n\n{text}"
        remark_id = f"{EDIT}:{edit.at}:{digest(_unticked(text))}"
        yield Remark(remark_id, edit.actor.login, edit.at, issue.number, clip(said, MOST_CHARACTERS))


def withheld_edit(facts: Facts) -> str:
    """Why a maintainer's edit of the issue cannot be passed on, if it cannot: an outsider's words may be in it."""
    issue = _edited_issue(facts)
    if not issue or not (doubt := _edited_by_outsider(facts, issue)):
        return ""
    by_maintainers = any(is_maintainer(edit.actor) and edit.at >= _vouched_at(facts) for edit in issue.edits)
    return f"An edit of issue #{issue.number} was not passed on: {doubt}" if by_maintainers else ""


def _edited_by_outsider(facts: Facts, issue: Issue) -> str | None:
    return edited_by_outsider(issue, since=_vouched_at(facts))


def _vouched_at(facts: Facts) -> float:
    """When a maintainer last stood for the issue as it read. GitHub's times are whole seconds."""
    return facts.task.labelled_at or int(facts.task.pinned_at)


def _edited_issue(facts: Facts) -> Issue | None:
    """The issue, if it has been edited to read otherwise than the agent was last told."""
    issue = facts.snapshot.issue
    if not issue or not issue.edits or issue.edits[-1].at < max(facts.task.listens_from, _vouched_at(facts)):
        return None
    text, spec = _unticked(_text_of(issue)), _unticked(facts.task.spec)
    if told := facts.events.matching(RemarkHeard, remark=f"{EDIT}:"):
        known = told[-1].payload(RemarkHeard).remark.endswith(digest(text))
    else:
        known = spec.endswith(text) or f"{text}\n\n## Comment by " in spec
    return None if known else issue


def _text_of(issue: Issue) -> str:
    return "\n\n".join(filter(None, [f"# {printable(issue.title)}", visible(issue.body)]))


def _unticked(text: str) -> str:
    """GitHub counts a tick in a task list as an edit."""
    return re.sub(r"\[[xX]\]", "[ ]", text)
