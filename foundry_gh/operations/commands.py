"""The commands that a person can give. Every way in, GitHub's comments too, looks a verb up in `COMMANDS`."""

from collections.abc import Callable
from enum import Enum, auto

from msgspec import Struct

from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.people.phrases import asks_nothing
from foundry_gh.core.rules.asking import wants_a_word
from foundry_gh.core.task import Task
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import known_projects
from foundry_gh.operations import control
from foundry_gh.operations.specs import find_file
from foundry_gh.reports import summary


class Target(Enum):
    """What a command acts on."""

    TASK = auto()
    TASK_OR_ALL = auto()
    NEW_TASK = auto()


class Takes(Enum):
    """What may follow the task, and so which field of `Arguments` the operation reads."""

    NOTHING = auto()
    TEXT = auto()
    COMMIT = auto()
    AGENT = auto()


class Arguments(Struct, frozen=True, kw_only=True):
    by: str
    via: str = "here"
    """Where the command was given, as a refusal names it."""
    task: Task | None = None
    text: str = ""
    commit: str | None = ""
    """The commit that the person saw. Empty is refused. None, for the CLI alone, is the one that `status` shows."""
    question: str | None = ""
    """The approval that the person was asked for. Empty is refused. None is the only one that its commit has had."""
    agent: str | None = None
    wait: bool = True
    """Whether `ask` waits for its answer. A pass cannot, and fetches it from the run later."""

    @property
    def required_task(self) -> Task:
        if not self.task:
            raise FoundryError("Which task? Name it after the command, or reply to a message about it.")
        return self.task


class Reply(Struct, frozen=True):
    text: str
    remark: str = ""
    """Something that the person may not expect, to be said before the text."""
    tasks: tuple[Task, ...] = ()
    """The tasks that the command created or listed, as the text describes them."""


class Command(Struct, frozen=True):
    verb: str
    help: str
    """What follows the verb, as a person types it."""
    target: Target
    takes: Takes
    operation: Callable[[Engine, Arguments], Reply]
    in_order: bool = True
    """Whether it waits for the task's earlier commands, and later ones wait for it."""
    expires: bool = True
    """Whether it is refused when it arrives long after it was sent."""


def _status(engine: Engine, arguments: Arguments) -> Reply:
    if arguments.task:
        return Reply(summary.of_task(engine, arguments.task.id), tasks=(arguments.task,))
    text, tasks = summary.of_open_tasks(engine)
    return Reply(text, tasks=tuple(tasks))


def _merge(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.merge(engine, arguments.required_task, arguments.commit, arguments.by).reason)


def _approve(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.approve(engine, arguments.required_task, arguments.commit, arguments.question, arguments.by))


def _respawn(engine: Engine, arguments: Arguments) -> Reply:
    from foundry_gh.operations import spawn  # Imported here so that the other commands stay quick.

    task = arguments.required_task
    remark = spawn.respawn(engine, task, arguments.agent, None, arguments.by)
    return Reply(engine.registry.task(task.id).reason, remark)


def _pick(engine: Engine, arguments: Arguments) -> Reply:
    task = arguments.required_task
    from foundry_gh.operations.pick import pick  # Imported here so that the other commands stay quick.

    return Reply(pick(engine, task, arguments.agent, arguments.by))


def _steer(engine: Engine, arguments: Arguments) -> Reply:
    task, text = arguments.required_task, arguments.text
    if text.strip() and asks_nothing(text) and not wants_a_word(load_case(engine, task.id)):
        raise Refused("That asks for nothing, so no run starts. Say what is to be done.")
    return Reply(control.steer(engine, task, text, arguments.by))


def _ask(engine: Engine, arguments: Arguments) -> Reply:
    if not arguments.wait:
        control.start_asking(engine, arguments.required_task, arguments.text, arguments.by)
        return Reply("")
    return Reply(control.ask(engine, arguments.required_task, arguments.text, arguments.by))


def _remember(engine: Engine, arguments: Arguments) -> Reply:
    from foundry_gh.operations import notes  # Imported here so that the other commands stay quick.

    task = arguments.required_task
    return Reply(notes.outcome(engine, notes.add(engine, task.repo_id, arguments.text, arguments.by, task=task.id)))


def _nudge(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.nudge(engine, arguments.required_task, arguments.by))


def _kill(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.kill(engine, arguments.required_task, arguments.by))


def _close(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.close(engine, arguments.required_task, arguments.by))


def _spawn(engine: Engine, arguments: Arguments) -> Reply:
    """A command from afar reaches only the projects that the operator listed, and no file on this machine."""
    from foundry_gh.operations import spawn  # Imported here so that the other commands stay quick.

    name, spec = split_first_word(arguments.text)
    projects, _ = known_projects(engine)
    matches = [project for project in projects if project.is_called(name)]
    if len(matches) != 1 or not spec:
        names = ", ".join(project.name for project in projects) or "none so far"
        raise FoundryError(f"Give one of KNOWN_PROJECTS ({names}), then an issue's number or a sentence.")
    if find_file(spec.strip(), matches[0].checkout):
        raise Refused(
            f"Files on Foundry's machine are not read from {arguments.via}. Give an issue's number or a sentence."
        )
    task = spawn.spawn(engine, matches[0].name, spec, None, None, arguments.by)
    return Reply(task.reason, tasks=(task,))


def _halt(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.halt(engine, arguments.task, arguments.text, arguments.by))


def _resume(engine: Engine, arguments: Arguments) -> Reply:
    return Reply(control.resume(engine, arguments.task, arguments.by))


_ROWS = (
    Command("status", "[TASK or all]", Target.TASK_OR_ALL, Takes.NOTHING, _status, in_order=False, expires=False),
    Command("merge", "TASK [COMMIT]", Target.TASK, Takes.COMMIT, _merge),
    Command("approve", "TASK [COMMIT]", Target.TASK, Takes.COMMIT, _approve),
    Command("respawn", "TASK [AGENT]", Target.TASK, Takes.AGENT, _respawn),
    Command("pick", "TASK AGENT", Target.TASK, Takes.AGENT, _pick),
    Command("steer", "TASK MESSAGE", Target.TASK, Takes.TEXT, _steer),
    Command("ask", "TASK QUESTION", Target.TASK, Takes.TEXT, _ask, in_order=False),
    Command("remember", "TASK NOTE", Target.TASK, Takes.TEXT, _remember, in_order=False, expires=False),
    Command("nudge", "TASK", Target.TASK, Takes.NOTHING, _nudge),
    Command("kill", "TASK", Target.TASK, Takes.NOTHING, _kill),
    Command("close", "TASK", Target.TASK, Takes.NOTHING, _close),
    Command("spawn", "REPO ISSUE or SENTENCE", Target.NEW_TASK, Takes.TEXT, _spawn, in_order=False),
    Command("halt", "[TASK or all] [REASON]", Target.TASK_OR_ALL, Takes.TEXT, _halt, expires=False),
    Command("resume", "[TASK or all]", Target.TASK_OR_ALL, Takes.NOTHING, _resume),
)
COMMANDS = {command.verb: command for command in _ROWS}


def help_lines(prefix: str) -> list[str]:
    """One line for each command, as it is typed after `prefix`."""
    return [f"{prefix}{command.verb} {command.help}" for command in COMMANDS.values()]


def split_first_word(text: str) -> tuple[str, str]:
    words = text.split(maxsplit=1)
    first = words[0] if words else ""
    rest = words[1] if len(words) > 1 else ""
    return first, rest
