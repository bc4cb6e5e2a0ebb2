"""Work bigger than one issue: a goal, its tasks, and what each must show to be done."""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.digest import digest
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.text import one_line

_UNTICKED = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) \[ \][ \t]+(\S.*)$", re.MULTILINE)


class CodePattern(Struct, frozen=True, omit_defaults=True):
    pattern: str
    """In ast-grep's syntax."""
    language: str
    paths: tuple[str, ...] = ()
    """Patterns, as in .gitignore, for the files to look in. With none, it is all of the language's."""

    @property
    def in_words(self) -> str:
        where = f" in {', '.join(f'`{path}`' for path in self.paths)}" if self.paths else ""
        return f"{self.language} file{where} has the pattern `{self.pattern}`"


class Acceptance(Struct, frozen=True, omit_defaults=True):
    run: tuple[str, ...] = ()
    exists: tuple[str, ...] = ()
    matches: dict[str, str] = {}
    """A regular expression for each path."""
    requires: tuple[CodePattern, ...] = ()
    forbids: tuple[CodePattern, ...] = ()
    touches: tuple[str, ...] = ()
    """Patterns, as in .gitignore, outside which nothing may change."""
    criteria: tuple[str, ...] = ()
    """Criteria in prose, which the reviewers judge."""

    @property
    def mechanical(self) -> list[str]:
        return [
            *(f"`{command}` passes" for command in self.run),
            *(f"`{path}` exists" for path in self.exists),
            *(f"`{path}` matches `{pattern}`" for path, pattern in self.matches.items()),
            *(f"Some {code.in_words}" for code in self.requires),
            *(f"No {code.in_words}" for code in self.forbids),
            *([f"Nothing changes outside {', '.join(f'`{p}`' for p in self.touches)}"] if self.touches else []),
        ]

    def prose(self, spec: str) -> list[str]:
        """The criteria in prose, with the open items of any checklist in the spec."""
        return list(dict.fromkeys([*self.criteria, *(item.strip() for item in _UNTICKED.findall(spec))]))


class PlannedTask(Struct, frozen=True):
    id: str
    instructions: str
    title: str = ""
    acceptance: Acceptance = Acceptance()
    agent: AgentModel | None = None
    depends_on: tuple[str, ...] = ()
    retries: int | None = None
    tests_first: bool = False

    @property
    def heading(self) -> str:
        """The title of the step's task."""
        return one_line(self.title or self.instructions.partition("\n")[0], 100)

    @property
    def digest(self) -> str:
        """Changes when the step says something else, and not when Foundry's code does."""
        return digest(replace(self, title=self.heading, depends_on=tuple(sorted(self.depends_on))))


class Budget(Struct, frozen=True):
    """A budget for all of a plan's tasks together."""

    usd: float | None = None
    hours: float | None = None


class Plan(Struct, frozen=True):
    goal: str
    tasks: tuple[PlannedTask, ...]
    name: str = ""
    budget: Budget = Budget()

    def stages(self) -> list[list[PlannedTask]]:
        """The tasks in stages, each of which depends only on earlier ones."""
        order = TopologicalSorter({task.id: task.depends_on for task in self.tasks})
        order.prepare()
        place = {task.id: index for index, task in enumerate(self.tasks)}
        stages = []
        while ready := order.get_ready():
            stages.append([self.tasks[index] for index in sorted(map(place.__getitem__, ready))])
            order.done(*ready)
        return stages


class PinnedPlan(Struct, frozen=True):
    """The version of a plan that was enqueued. Its tasks are ordinary tasks."""

    name: str
    goal: str
    budget: Budget
    file: str


def find_cycle(graph: Mapping[str, Sequence[str]]) -> list[str]:
    """A cycle, if there is one: each name depends on the next, and the last is the first again."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
