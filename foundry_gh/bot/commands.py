"""Running a row of the command table for a Telegram request: which task it means, and which commit."""

import re

from msgspec.structs import replace

from foundry_gh.bot.parsing import BotRequest
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.events import Killed, Respawned, RunStarted
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import State
from foundry_gh.core.text import one_line
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_task
from foundry_gh.notify.telegram.chat import Chat, Shown, as_text, on_offer
from foundry_gh.notify.telegram.replies import BotReply
from foundry_gh.operations.commands import (
    COMMANDS,
    Arguments,
    Command,
    Reply,
    Takes,
    Target,
    help_lines,
    split_first_word,
)

STALE_SECONDS = 600
_COMMIT = re.compile(r"[0-9a-f]{7,40}", re.IGNORECASE)


def help_text() -> str:
    return "\n".join(["In a task's topic, or in a reply to a message about it, leave TASK out.", *help_lines("/")])


def resolve_task(engine: Engine, request: BotRequest) -> BotRequest:
    """Returns the request with the task that it is about, and that task's name taken out of its words."""
    command = COMMANDS.get(request.verb)
    first, rest = split_first_word(request.words)
    if not command or command.target is Target.NEW_TASK or not first:
        return request
    if command.target is Target.TASK_OR_ALL and first.lower() == "all":
        return replace(request, task=None, about=None, words=rest)
    # Where free text follows, its first word must not pass for the start of some other task's id.
    if command.takes is Takes.TEXT and (request.task or command.target is Target.TASK_OR_ALL):
        named = engine.registry.find_task(first.lower())
    elif request.task and (_COMMIT.fullmatch(first) or AgentModel.parse(first).agent in engine.settings.agents):
        named = None
    else:
        named = find_task(engine, first)
    if not named:
        return request
    about = request.about if request.about and request.about.task == named.id else None
    return replace(request, task=named, about=about, words=rest)


def run_command(engine: Engine, request: BotRequest) -> BotReply:
    command = COMMANDS.get(request.verb)
    if not command:
        return BotReply(help_text())
    # The agent waits for a reply as long as it takes, so one that was sent to a sleeping machine is still good.
    is_reply = command.verb == "steer" and request.task and request.task.awaits_reply
    if command.expires and not is_reply and request.age > STALE_SECONDS:
        raise Refused(f"That was sent {request.age // 60:.0f} minutes ago. Send it again if you still want it.")
    if request.press:
        _require_fresh_button(engine, request)
    arguments = _arguments(engine, command, request)
    reply = command.operation(engine, arguments)
    if command.verb == "status":
        return _status_reply(engine, reply, in_full=arguments.task is not None)
    text = f"{reply.remark} {reply.text}".strip() if reply.remark else reply.text
    task = reply.tasks[0] if reply.tasks else arguments.task
    if not task:
        return BotReply(as_text(engine, text))
    return BotReply(as_text(engine, f"{task.id}: {text}"), (Shown(task.id, 0),))


def _arguments(engine: Engine, command: Command, request: BotRequest) -> Arguments:
    task = engine.registry.task(request.task.id) if request.task else None
    arguments = Arguments(by=request.by, via="Telegram", task=task)
    match command.takes:
        case Takes.NOTHING:
            return arguments
        case Takes.TEXT:
            return replace(arguments, text=request.words)
        case Takes.AGENT:
            return replace(arguments, agent=request.words or None)
        case Takes.COMMIT:
            return _with_what_was_shown(engine, request, arguments)


def _status_reply(engine: Engine, reply: Reply, *, in_full: bool) -> BotReply:
    """A status offers the commits that it shows, so that a bare /merge or /approve can follow it."""
    shows = [on_offer(engine, task) for task in reply.tasks]
    if not in_full:
        # A reason that is cut short is too little to approve on.
        shows = [replace(shown, approve="", question="") for shown in shows]
    return BotReply(as_text(engine, reply.text), tuple(shows))


def _with_what_was_shown(engine: Engine, request: BotRequest, arguments: Arguments) -> Arguments:
    task = arguments.required_task
    if request.words:
        if not _COMMIT.fullmatch(request.words):
            raise FoundryError(f"{one_line(request.words, 60)!r} is not a commit. Give its SHA, or nothing.")
        return replace(arguments, commit=request.words, question=None)
    shown = request.about
    if not request.press and not (shown and shown.offers):
        shown = Chat(engine).last_offer(task.id, before=request.message)
    if shown and shown.question and request.verb == "approve":
        return replace(arguments, commit=shown.approve, question=shown.question)
    if shown and (commit := shown.commit_for(request.verb)):
        # A message that names no question is good only until the task says something else.
        since = engine.registry.events(task.id, after=shown.event, most=-1)
        moved_on = any(event.kind in list(State) for event in since)
        return replace(arguments, commit=commit, question="" if moved_on else None)
    raise Refused(f"No commit of {task.id} has been offered here to {request.verb}. Ask for its status. {task.reason}")


def _require_fresh_button(engine: Engine, request: BotRequest) -> None:
    """Merge and Approve name a commit. Respawn and Kill count only until the task has been dealt with."""
    if not request.about:
        raise Refused("Foundry has no record of this button. Type the command.")
    if request.verb in ("respawn", "kill"):
        task = engine.registry.task(request.about.task)
        since = engine.registry.events(task.id, after=request.about.event, most=-1)
        dealt_with = any(event.kind in (Respawned.KIND, Killed.KIND, RunStarted.KIND) for event in since)
        if task.state is not State.ATTENTION or dealt_with:
            raise Refused(f"{task.id} has moved on since that message, and {task.shown_state.phrase}. {task.reason}")
