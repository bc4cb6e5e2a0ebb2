"""Where a race stands: who is in it, what each has built, and what the judge said.

An entry's runs are the task's, but stand outside its history of writing runs. A race ends when one entry's result is
taken into that history as a run of its own, and from there the task is an ordinary one.
"""

from string import ascii_uppercase

from msgspec import Struct

from foundry_gh.core.digest import digest
from foundry_gh.core.facts import Facts
from foundry_gh.core.run import Outcome, Run
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.text import one_line
from foundry_gh.core.verdict import closing_json

RACE_LABEL = "race"
MOST_ENTRIES = 8
REASON_CHARACTERS = 1500


class Judgement(Struct, frozen=True):
    commit: str
    reason: str


def entrants(facts: Facts) -> tuple[AgentModel, ...]:
    """Those that the operator named, or else for the label every usable agent."""
    task, issue = facts.task, facts.snapshot.issue
    labelled = issue and RACE_LABEL in issue.labels and not task.pinned_agent
    if task.race or not (labelled or facts.history.entries):
        return task.race
    return tuple(map(AgentModel, facts.capacity.usable[:MOST_ENTRIES]))


def entry_id(agent_model: AgentModel) -> str:
    """It becomes part of a path, which may find its way into files that the judge reads, so it is no name."""
    return digest(str(agent_model))[:8]


def latest(runs: list[Run]) -> dict[AgentModel, Run]:
    """Each entry's newest run."""
    return {run.request.agent_model: run for run in runs}


def latest_work(runs: list[Run]) -> dict[AgentModel, Run]:
    """Each entry's newest run that left a commit, which holds all of its work."""
    return latest([run for run in runs if run.result and run.result.commit])


def finished(run: Run) -> bool:
    """Whether the entry made a change that passed `verify` and the acceptance checks."""
    return run.outcome is Outcome.DONE


def lettered(commits: tuple[str, ...]) -> dict[str, str]:
    """The commits by the letters under which the judge sees them."""
    return dict(zip(ascii_uppercase, commits, strict=False))


def read_judgement(reply: str, commits: tuple[str, ...]) -> Judgement | None:
    match closing_json(reply, "winner"):
        case {"winner": str(winner), "reason": str(reason)}:
            commit = lettered(commits).get(winner.upper().strip().removeprefix("ENTRY").strip())
            return Judgement(commit, one_line(reason, REASON_CHARACTERS)) if commit else None
    return None
