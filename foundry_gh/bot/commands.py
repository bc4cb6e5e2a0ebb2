"""What each command does."""

import re

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.bot.reading import Request
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import BY_URGENCY, State, Task
from foundry_gh.core.text import one_line
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_task, known_projects
from foundry_gh.notify.telegram.chat import Chat, Shown, as_text, card, on_offer
from foundry_gh.operations import control, spawn
from foundry_gh.operations.specs import find_file

STALE_SECONDS = 600
MOST_LISTED = 20
HELP = """In a task's topic, or in a reply to a message about it, leave TASK out.
/status [TASK or all]
/merge TASK [COMMIT]
/approve TASK [COMMIT]
/respawn TASK [AGENT]
/steer TASK MESSAGE
/ask TASK QUESTION
/nudge TASK
/kill TASK
/spawn REPO ISSUE or SENTENCE
/halt [TASK or all] [REASON]
/resume [TASK or all]"""
_VERBS = re.findall(r"^/(\w+)", HELP, re.MULTILINE)
_COMMIT = re.compile(r"[0-9a-f]{7,40}", re.IGNORECASE)


class BotReply(Struct, frozen=True):
    text: str
    shows: tuple[Shown, ...] = ()


def _split(words: str) -> tuple[str, str]:
    first, rest = (*words.split(maxsplit=1), "", "")[:2]
    return first, rest


def aimed(engine: Engine, request: Request) -> Request:
    """With the task that it is about, and that task's name taken out of its words."""
    verb, (first, rest) = request.verb, _split(request.words)
    if verb not in _VERBS or verb == "spawn" or not first:
        return request
    if verb in ("status", "halt", "resume") and first.lower() == "all":
        return replace(request, task=None, about=None, words=rest)
    # Where free text follows, its first word must not pass for the start of some other task's id.
    if verb == "halt" or (request.task and verb in ("steer", "ask")):
        named = engine.registry.find_task(first.lower())
    elif request.task and (_COMMIT.fullmatch(first) or AgentModel.parse(first).agent in engine.settings.agents):
        named = None
    else:
        named = find_task(engine, first)
    if not named:
        return request
    about = request.about if request.about and request.about.task == named.id else None
    return replace(request, task=named, about=about, words=rest)


def carry_out(engine: Engine, request: Request) -> BotReply:
    if request.verb not in _VERBS:
        return BotReply(HELP)
    task = engine.registry.task(request.task.id) if request.task else None
    if request.verb == "status":
        return BotReply(card(engine, task.id), (on_offer(engine, task),)) if task else _status(engine)
    if request.age > STALE_SECONDS and request.verb != "halt":
        raise Refused(f"That was sent {request.age // 60:.0f} minutes ago. Send it again if you still want it.")
    if request.press:
        _require_fresh_button(engine, request)
    if request.verb == "spawn":
        task = _spawn(engine, request)
        text = task.reason
    else:
        text = _operate(engine, request, task)
    if not task:
        return BotReply(as_text(engine, text))
    return BotReply(as_text(engine, f"{task.id}: {text}"), (Shown(task.id, 0),))


def _operate(engine: Engine, request: Request, task: Task | None) -> str:
    words, by = request.words, request.by
    if request.verb == "halt":
        return control.halt(engine, task, words, by)
    if request.verb == "resume":
        return control.resume(engine, task, by)
    if not task:
        raise FoundryError("Which task? Name it after the command, or reply to a message about it.")
    match request.verb:
        case "merge":
            return control.merge(engine, task, _commit_shown(engine, request, task), by).reason
        case "approve":
            return control.approve(engine, task, _commit_shown(engine, request, task), by)
        case "respawn":
            remark = spawn.respawn(engine, task, words or None, None, by)
            return f"{remark} {engine.registry.task(task.id).reason}".strip()
        case "steer":
            return control.steer(engine, task, words, by)
        case "ask":
            return control.ask(engine, task, words, by)
        case "nudge":
            return control.nudge(engine, task, by)
    return control.kill(engine, task, by)


def _status(engine: Engine) -> BotReply:
    tasks = [task for task in engine.registry.tasks() if task.state.open]
    tasks.sort(key=lambda task: BY_URGENCY.index(task.state))
    # A long list would use up the messages that all topics share, for minutes.
    tasks, rest = tasks[:MOST_LISTED], tasks[MOST_LISTED:]
    more = f"And {len(rest)} more, which `foundry status` lists." if rest else ""
    lines = [f"{task.id} {task.state} {task.gates} {task.head[:7]}\n{one_line(task.reason, 120)}" for task in tasks]
    text = "\n\n".join(filter(None, [engine.halted(), *lines, more])) or "No task is open."
    # A reason that is cut short is too little to approve on.
    shows = tuple(replace(on_offer(engine, task), approve="") for task in tasks)
    return BotReply(as_text(engine, text), shows)


def _commit_shown(engine: Engine, request: Request, task: Task) -> str:
    if request.words:
        if not _COMMIT.fullmatch(request.words):
            raise FoundryError(f"{one_line(request.words, 60)!r} is not a commit. Give its SHA, or nothing.")
        return request.words
    shown = request.about
    if not request.press and not (shown and (shown.merge or shown.approve)):
        shown = Chat(engine).last_offer(task.id, before=request.message)
    if shown and (commit := shown.merge if request.verb == "merge" else shown.approve):
        return commit
    raise Refused(f"No commit of {task.id} has been offered here to {request.verb}. Ask for its status. {task.reason}")


def _require_fresh_button(engine: Engine, request: Request) -> None:
    """Merge and Approve name a commit. Respawn and Kill count only until the task has been dealt with."""
    if not request.about:
        raise Refused("Foundry has no record of this button. Type the command.")
    if request.verb in ("respawn", "kill"):
        task = engine.registry.task(request.about.task)
        since = engine.registry.events(task.id, after=request.about.event, most=-1)
        dealt_with = any(event.kind in ("respawned", "kill", "run started") for event in since)
        if task.state is not State.ATTENTION or dealt_with:
            raise Refused(f"{task.id} has moved on since that message, and is {task.state}. {task.reason}")


def _spawn(engine: Engine, request: Request) -> Task:
    """The phone reaches only the projects that the operator listed, and no file on this machine."""
    name, spec = _split(request.words)
    known = known_projects(engine)[0]
    found = [each for each in known if each.is_called(name)]
    if len(found) != 1 or not spec:
        names = ", ".join(project.name for project in known) or "none so far"
        raise FoundryError(f"Give one of KNOWN_PROJECTS ({names}), then an issue's number or a sentence.")
    if find_file(spec.strip(), found[0].checkout):
        raise Refused("Files on Foundry's machine are not read from Telegram. Give an issue's number or a sentence.")
    return spawn.spawn(engine, found[0].name, spec, None, None, request.by)
