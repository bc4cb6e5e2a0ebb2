"""From what a person types to a repo or a task, and from a repo to a new task's id."""

import os
import re
import textwrap
import unicodedata
from itertools import chain, count
from pathlib import Path

from msgspec import Struct

from foundry_gh.core.errors import FoundryError, NoSuchTask
from foundry_gh.core.snapshot import Repo
from foundry_gh.core.task import Task
from foundry_gh.core.text import listed
from foundry_gh.engine.context import Engine

_HOST = r"(?:https?|ssh)://[^/]+/|git@[^/:]+:|(?:www\.)?github\.com/"
_REPO = re.compile(rf"({_HOST})?(?P<name>\w[\w-]*/[\w.-]+?)(?:\.git)?(?(1)(?:[/?#]\S*)?|/?)", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:https?://[^/]+/)?([\w-]+/[\w.-]+)(?:#|/issues/|/pull/)(\d{1,9})(?:[/#?]\S*)?")


class Project(Struct, frozen=True):
    name: str
    checkout: str = ""

    def is_called(self, name: str) -> bool:
        """Whether this is the project's name, with or without its owner."""
        return name.lower() in (self.name.lower(), self.name.lower().partition("/")[2])


def numbered(text: str) -> tuple[str, int] | None:
    """The repo and number of `owner/repo#n`, or of an issue's or a PR's URL."""
    found = _NUMBERED.fullmatch(text.strip())
    return (found[1], int(found[2])) if found else None


def _folder(text: str) -> Path | None:
    # These are `os.path`'s because `Path`'s raise on "~nobody" or a long name, and take "" for ".".
    name = os.path.expanduser(text)  # noqa: PTH111
    return Path(name) if os.path.isdir(name) else None  # noqa: PTH112


def _top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _names_a_checkout(text: str) -> bool:
    """A folder `acme/shop` inside the current checkout does not hide the repo of that name."""
    folder = _folder(text)
    return bool(folder and _top(folder) not in (None, Path()))


def _project(text: str) -> Project:
    if not _names_a_checkout(text) and (found := _REPO.fullmatch(text)):
        return Project(found["name"])
    if not (folder := _folder(text)):
        raise FoundryError(f"{text!r} is neither a folder nor `owner/repo`. Give a checkout's path or the repo's name.")
    from foundry_gh.workspace.checkout import remote_repo

    return Project(remote_repo(folder), str(_top(folder.resolve()) or folder.resolve()))


def known_projects(engine: Engine) -> tuple[list[Project], list[FoundryError]]:
    """One checkout that has gone missing hides no other."""
    projects: dict[str, Project] = {}
    problems = []
    for entry in engine.settings.known_projects:
        try:
            project = _project(entry)
        except FoundryError as error:
            problems.append(FoundryError(f"KNOWN_PROJECTS: {error}"))
        else:
            if project.checkout or project.name.lower() not in projects:
                projects[project.name.lower()] = project
    return list(projects.values()), problems


def find_project(engine: Engine, text: str) -> Project:
    """The project for a path, `owner/repo`, or the bare name of a known project. A known one brings its checkout."""
    if _names_a_checkout(text := text.strip()):
        return _project(text)
    wanted = found["name"] if (found := _REPO.fullmatch(text)) else text
    known = [project for project in known_projects(engine)[0] if project.is_called(wanted)]
    if len(known) > 1:
        raise FoundryError(f"{text!r} could be {listed(project.name for project in known)}. Give the owner too.")
    return known[0] if known else _project(text)


def implied_project(engine: Engine) -> Project | None:
    """The known project whose checkout this is, or the only one."""
    known = known_projects(engine)[0]
    here = [project for project in known if project.checkout and Path.cwd().is_relative_to(project.checkout)]
    return next(iter(here), known[0] if len(known) == 1 else None)


def find_task(engine: Engine, text: str) -> Task:
    registry = engine.registry
    if task := registry.find_task(text):
        return task
    repo, number = numbered(text) or ("", 0)

    def matches(task: Task) -> bool:
        if repo:
            return task.repo.lower() == repo.lower() and number in (task.issue, task.pr)
        return task.branch == text or (bool(text) and task.id.startswith(text.lower()))

    found = list(filter(matches, registry.tasks())) or list(filter(matches, registry.tasks(archived_too=True)))
    if not found:
        raise NoSuchTask(f"No task matches {text!r}. `foundry status` lists them.")
    if len(found) > 1 and not repo:
        raise FoundryError(f"{text!r} matches {listed(task.id for task in found)}. Give more of the id.")
    return found[-1]


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9_]+", text.lower()))


def short_slug(text: str) -> str:
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return next(iter(textwrap.wrap(slug(unaccented).replace("-", " "), 32)), "task").replace(" ", "-")


def new_task_id(engine: Engine, repo: Repo, ending: str) -> str:
    """Choose an unused id. Call this in the transaction that adds the task."""
    owner, _, name = repo.name.partition("/")
    plain = slug(f"{name} {ending}")
    holder = engine.registry.find_task(plain)
    stem = slug(f"{owner} {plain}") if holder and holder.repo_id != repo.id else plain
    candidates = chain([stem], (f"{stem}-{n}" for n in count(2)))
    return next(candidate for candidate in candidates if not engine.registry.find_task(candidate))
