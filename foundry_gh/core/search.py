"""Which tasks a search finds."""

import re

from msgspec import Struct

from foundry_gh.core.task import Task

MOST_TERMS = 50
_NAMES_A_NUMBER = re.compile(r"(?:#|-issue-|-pr-)\d+$")


class Listing(Struct, frozen=True):
    """What a task is found by."""

    task: str
    state: str
    repo: str
    agent: str
    ended_at: float
    words: str
    """Each of its names ends a line, so that a term can ask for a whole number."""


def listing(task: Task, agent: str) -> Listing:
    names = [task.id, *(f"{task.repo}#{number}" for number in (task.issue, task.pr) if number)]
    prose = " ".join(f"{task.title} {task.repo} {agent} {task.reason}".split())
    return Listing(task.id, task.state, task.repo, agent, task.ended_at or 0, "\n".join([*names, prose]).casefold())


def terms(search: str) -> list[str]:
    """What a listing's words must all hold. `#1` finds the task of that number, and not #10."""
    return [f"{word}\n" if _NAMES_A_NUMBER.search(word) else word for word in search.casefold().split()[:MOST_TERMS]]
