"""The commands that maintainers have written in comments, and what each of them had been shown by then."""

from collections.abc import Iterator

from msgspec import Struct

from foundry_gh.core.event_log import Event
from foundry_gh.core.events import ApprovalAsked, CommandReceived, CommentAnswered, HeadSeen
from foundry_gh.core.facts import Facts
from foundry_gh.core.people.phrases import Phrase, addressed
from foundry_gh.core.people.remarks import is_a_finding, is_new, is_pinned, written_at
from foundry_gh.core.snapshot import Comment, Snapshot, Thread
from foundry_gh.core.task import Origin, State
from foundry_gh.core.trust import by_maintainer


class CommentCommand(Struct, frozen=True):
    comment: Comment
    phrase: Phrase
    number: int
    """The issue or the PR where it stands."""
    reviewed: str = ""
    """For a review's summary, the commit that was reviewed."""
    thread: Thread | None = None


def written_in(snapshot: Snapshot) -> Iterator[CommentCommand]:
    """Every comment of a maintainer's that is addressed to Foundry."""
    issue, pr = snapshot.issue, snapshot.pr
    placed: list[tuple[Comment, int, str, Thread | None]] = []
    if issue:
        placed += [(comment, issue.number, "", None) for comment in issue.comments]
    if pr:
        placed += [(comment, pr.number, "", None) for comment in pr.comments]
        placed += [(review.comment, pr.number, review.commit, None) for review in pr.reviews]
        placed += [(comment, pr.number, "", thread) for thread in pr.threads for comment in thread.comments]
    for comment, number, reviewed, thread in placed:
        if by_maintainer(comment) and (phrase := addressed(comment.body)):
            yield CommentCommand(comment, phrase, number, reviewed, thread)


def receipt(comment: Comment) -> CommandReceived:
    """It is logged before the command is carried out, so no crash has one carried out twice."""
    return CommandReceived(f"comment:{comment.id}")


def unanswered(facts: Facts) -> list[CommentCommand]:
    """The commands that have had no reaction or reply, oldest first."""
    commands = [
        command
        for command in written_in(facts.snapshot)
        if CommentAnswered(command.comment.id) not in facts.events
        and (receipt(command.comment) in facts.events or _is_due(facts, command))
    ]
    return sorted(commands, key=lambda command: written_at(command.comment))


def waiting(facts: Facts) -> list[CommentCommand]:
    """The commands that have not been taken up."""
    return [command for command in unanswered(facts) if receipt(command.comment) not in facts.events]


def stopped_since(facts: Facts, command: CommentCommand) -> bool:
    """Whether a later comment says to stop. One pass can find both, and a merge cannot be taken back."""
    later = (each for each in waiting(facts) if written_at(each.comment) >= written_at(command.comment))
    return any(each.phrase.verb in ("stop", "kill", "halt", "close") for each in later)


def _is_due(facts: Facts, command: CommentCommand) -> bool:
    task, comment = facts.task, command.comment
    began = min(task.labelled_at, task.created_at) if task.origin is Origin.LABEL else task.created_at
    if not is_new(facts, comment):
        return False
    if command.phrase.verb != "steer":
        return written_at(comment) >= int(began)
    # On a PR that is being worked on, an instruction joins the next fix as a finding, and is answered as one.
    if command.thread or is_pinned(facts, comment) or (task.pr and task.state is not State.ATTENTION):
        return False
    return not is_a_finding(facts, comment)


def commit_seen(facts: Facts, command: CommentCommand) -> str:
    """The commit that the person named or reviewed, or else the PR's head when they wrote. Empty if it had none."""
    if named := command.phrase.commit or command.reviewed:
        return named
    seen = _last_before(facts.events.matching(HeadSeen), command)
    return seen.payload(HeadSeen).head if seen else ""


def approval_seen(facts: Facts, command: CommentCommand) -> ApprovalAsked:
    """The approval that the person named, or else the last that had been asked for when they wrote."""
    last = _last_before(facts.events.matching(ApprovalAsked), command)
    asked = last.payload(ApprovalAsked) if last else ApprovalAsked("", "")
    if command.phrase.question:
        return ApprovalAsked(command.phrase.question, command.phrase.commit)
    return ApprovalAsked(asked.question, command.phrase.commit or asked.commit)


def _last_before(events: list[Event], command: CommentCommand) -> Event | None:
    # GitHub's times are whole seconds. An edit does not count, since mending a typo is not looking again.
    return next((event for event in reversed(events) if int(event.at) <= command.comment.created_at), None)
