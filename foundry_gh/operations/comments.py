"""Carrying out the commands that maintainers write on GitHub. A pass calls `obey` before it goes on with a task."""

from foundry_gh.core.case import Case
from foundry_gh.core.decide import decide
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.events import CommandReceived, CommentAnswered, CommentObeyed
from foundry_gh.core.people import comment_commands
from foundry_gh.core.people.comment_commands import CommentCommand, approval_seen, commit_seen, receipt
from foundry_gh.core.review import threads
from foundry_gh.core.run import Purpose
from foundry_gh.core.task import State
from foundry_gh.core.text import escape_for_github, one_line
from foundry_gh.core.trust import own_marker, visible
from foundry_gh.engine.actions.github import without_home
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.github import writes

ANSWERED_IN_WORDS = ("ask", "remember", "status")


def obey(engine: Engine, task_id: str) -> None:
    # The operations take the task's lock themselves. Under this one, a command with no outcome was cut short.
    with engine.lock(f"{task_id}.comments"):
        for command in comment_commands.unanswered(load_case(engine, task_id)):
            _carry_out(engine, load_case(engine, task_id), command)
            _answer(engine, load_case(engine, task_id), command)


def _carry_out(engine: Engine, case: Case, command: CommentCommand) -> None:
    comment = command.comment
    if CommentObeyed(comment.id) in case.events:
        return
    try:
        if engine.log(case.task.id, receipt(comment), one_line(visible(comment.body)), by=comment.author.login):
            reply = _run(engine, case, command)
        else:
            reply = _outcome_of_an_earlier_pass(case, command)
        refused = False
    except FoundryError as error:
        reply, refused = str(error), True
    if reply is not None:
        with engine.registry.transaction():
            engine.log(case.task.id, CommentObeyed(comment.id, refused), reply)
            # This keeps a task that has ended in the passes until the reply is on GitHub.
            if not engine.registry.task(case.task.id).state.open:
                engine.registry.update_task(case.task.id, reported=False)


def _run(engine: Engine, case: Case, command: CommentCommand) -> str | None:
    """Return what the operation says, or None if that comes later."""
    from foundry_gh.operations.commands import COMMANDS, Arguments  # Most passes meet no command.

    verb, commit, question = _verb(case, command), commit_seen(case, command), ""
    if verb == "merge" and comment_commands.stopped_since(case, command):
        raise Refused("A later comment says to stop, so nothing is merged.")
    if verb == "merge" and not commit:
        raise Refused(f"When you wrote that, Foundry had seen no commit on a PR. {case.task.reason}")
    if verb == "merge" and case.snapshot.pr and not case.pr.head.startswith(commit.lower()):
        head = case.pr.head[:7]
        raise Refused(f"The PR is now at {head}, not {commit[:7]}. Look at it, then comment `/foundry merge {head}`.")
    if verb == "approve":
        asked = approval_seen(case, command)
        commit, question = asked.commit, asked.question
    text = visible(command.phrase.text)
    if verb == "ask" and text and command.thread:
        text += threads.place(command.thread, command.comment) + threads.transcript(case, command.thread)
    arguments = Arguments(
        by=command.comment.author.login,
        via="GitHub",
        task=case.task,
        text=text,
        commit=commit,
        question=question,
        wait=False,
    )
    reply = COMMANDS[verb].operation(engine, arguments)
    if verb == "steer" and (after := load_case(engine, case.task.id)).steered and after.task.state is State.ATTENTION:
        raise Refused(f"That is kept for the next run, and was not passed on yet. {after.task.reason}")
    return None if verb == "ask" else f"{reply.remark} {reply.text}".strip()


def _verb(case: Case, command: CommentCommand) -> str:
    """`retry` pays for a new run only where a nudge is not what the task asks for."""
    verb = command.phrase.verb
    if verb == "retry":
        return "nudge" if decide(case).command == case.command("nudge") else "respawn"
    return "kill" if verb == "stop" else verb


def _outcome_of_an_earlier_pass(case: Case, command: CommentCommand) -> str | None:
    from foundry_gh.operations.control import answer_of

    received = case.events.find(CommandReceived, name=receipt(command.comment).name)
    assert received
    if command.phrase.verb == "ask":
        for run in case.runs:
            if run.request.purpose is Purpose.ASK and run.started_awake >= received.awake:
                return None if run.live else answer_of(run)
    raise FoundryError(
        f"Foundry was interrupted while it did that, and does nothing twice. Write it again if need be. "
        f"The task {case.task.shown_state.phrase}: {case.task.reason}"
    )


def _answer(engine: Engine, case: Case, command: CommentCommand) -> None:
    comment, verb = command.comment, command.phrase.verb
    if not (outcome := case.events.find(CommentObeyed, comment=comment.id)):
        return
    text = f"Answered {comment.author.login}'s comment."
    try:
        if outcome.refused or verb in ANSWERED_IN_WORDS:
            _reply(engine, case, command, without_home(outcome.text))
        else:
            writes.react(engine.github, comment.id)
    except Refused as refusal:
        text = f"{comment.author.login}'s comment could not be answered: {refusal}"
    engine.log(case.task.id, CommentAnswered(comment.id), text)


def _reply(engine: Engine, case: Case, command: CommentCommand, text: str) -> None:
    """Reply in the comment's thread, if it has one that takes a reply, and otherwise on its page."""
    marker = own_marker(f"reply {command.comment.id}")
    if command.thread:
        reply = writes.ThreadReply(command.thread.id, marker, escape_for_github(text), resolve=False)
        if writes.answer_threads(engine.github, [reply]):
            return
    body = escape_for_github(f"> {one_line(visible(command.comment.body), 120)}\n\n{text}")
    writes.put_comment(engine.github, case.task.repo, command.number, marker, body)
