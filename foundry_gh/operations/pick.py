"""Taking another entry of a race than the judge did."""

from msgspec.structs import replace

from foundry_gh.core import race
from foundry_gh.core.case import Case
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.events import BaseMerged
from foundry_gh.core.run import MessageKind, Outcome, Purpose, Run, RunResult, Taken
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.snapshot import PrState
from foundry_gh.core.task import Task
from foundry_gh.core.text import listed, one_line
from foundry_gh.engine import pin, runs
from foundry_gh.engine.act import current_case, locked_task
from foundry_gh.engine.actions.races import take
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.operations.control import require_open
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.merging import merge_trees

PICKED = (
    "Several agents built this task, and a maintainer has picked your work. It is in the working tree, in place of any "
    "other agent's: do not bring theirs back. See that it does the whole task and all that people have asked since. If "
    "there is a pull request, give it a title and a description that are true of your work."
)


def pick(engine: Engine, task: Task, agent: str | None, by: str) -> str:
    with locked_task(engine, task, look=False) as task:
        require_open(task)
        case = current_case(engine, task.id, thorough=True)
        if case.snapshot.pr and case.pr.state is not PrState.OPEN:
            raise Refused(f"PR #{task.pr} is {case.pr.state.lower()}, so no other entry can take its place.")
        entry, clone = _entry_named(case, agent), engine.clone_of(task)
        result = _on_the_branch(case, clone, entry)
        asked = [f.point.text for run in case.history.writers for f in run.request.findings if f.by_person]
        unheard = any(message.kind.lasts and message.id > entry.heard for message in case.messages)
        if asked or unheard:
            result = replace(result, outcome=Outcome.STOPPED)
        runs.stop(engine, [run.id for run in case.history.live if run.request.purpose is not Purpose.ASK])
        with engine.registry.transaction():
            engine.registry.update_task(task.id, **pin.fresh_budgets(engine, task))
            run = take(engine, load_case(engine, task.id), Taken(entry.id, f"{by} picked it."), result, by)
            clone.keep(f"runs/{run.id}", result.commit)
            if not result.completed:
                reviews = [f"A maintainer's review said: {text}" for text in dict.fromkeys(asked)]
                engine.tell(task.id, MessageKind.NEWS, "\n\n".join([PICKED, *reviews]))
    return f"Took the entry of {entry.request.agent_model}. {engine.registry.task(task.id).reason}"


def _entry_named(case: Case, agent: str | None) -> Run:
    task, entries = case.task, race.latest(case.history.entries)
    if not entries:
        raise Refused(f"{task.id} has had no race. To give it to another agent: {case.command('respawn')} AGENT")
    named = AgentModel.parse(agent or "")
    matches = [named] if named in entries else [each for each in entries if AgentModel(each.agent) == named]
    if len(matches) != 1:
        raise FoundryError(f"Name one entry of {task.id}. Its entries are {listed(map(str, entries), 10)}.")
    name = matches[0]
    if entries[name].live:
        raise Refused(f"{name} is still at work. Pick it when it has ended, or first: {case.command('kill')}")
    if name == case.history.winner:
        raise Refused(f"The work of {task.id} is already that of {name}.")
    if not (run := race.latest_work(case.history.entries).get(name)):
        raise Refused(f"{name} changed no file, so there is nothing to take. See: {case.command('diagnose')}")
    return run


def _on_the_branch(case: Case, clone: Clone, entry: Run) -> RunResult:
    """Give the entry's work as the branch's next commit. Unless its very files passed the checks, a run must follow."""
    task, work = case.task, entry.result
    assert work
    if not clone.has(work.commit):
        raise Refused(f"{work.commit[:7]} was lost with Foundry's clone. To build it again: {case.command('respawn')}")
    result = replace(work, outcome=Outcome.DONE if race.finished(entry) else Outcome.STOPPED, error="", message="")
    tips = clone.fetch(task.branch, task.base)
    if not (tip := tips.get(task.branch)):
        return result
    tree = _files_after_the_swap(case, clone, work, clone.merge_base(tips.get(task.base, work.start), tip), tip)
    message = clone.author.styled(clone.message(work.commit), case.policy.commit)
    return replace(
        result,
        outcome=result.outcome if tree == clone.tree_of(work.commit) else Outcome.STOPPED,
        start=tip,
        on_remote=True,
        commit=clone.author.commit(tree, [tip], message, sign=True),
        pr_title=work.title,
        pr_description=work.summary,
    )


def _files_after_the_swap(case: Case, clone: Clone, work: RunResult, base: str, tip: str) -> str:
    """Lay the entry on the branch's base, and on that each commit of the branch that is not Foundry's."""
    ours = {run.result.commit for run in case.runs if run.result} | {push.commit for push in case.pushes}
    # A conflict with the base keeps its markers, for the agent to resolve.
    tree, _ = merge_trees(clone.git, base, work.commit, work.start)
    for commit in clone.commits(base, tip):
        if commit.sha in ours or case.events.find(BaseMerged, commit=commit.sha):
            continue
        first, *merged = clone.parents(commit.sha)
        if merged:
            conflicts = clone.own_names(commit.sha)
        else:
            so_far = clone.author.commit(tree, [base], "Work so far", sign=False)
            tree, conflicts = merge_trees(clone.git, so_far, commit.sha, first)
        if conflicts:
            raise Refused(
                f"That entry would overwrite what {one_line(commit.author)} did to {listed(conflicts)} in "
                f"{commit.sha[:7]}, so nothing is changed. Take that commit off {case.task.branch} and pick again, "
                f"or say what you want from the entry: {case.command('steer')} MESSAGE"
            )
    return tree
