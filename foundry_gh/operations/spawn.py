"""Tasks that the operator starts by hand."""

from pathlib import Path
from typing import Any

from foundry_gh.core.branches import is_branch_name
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.race import MOST_ENTRIES
from foundry_gh.core.routing import Route, named_route
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.snapshot import LABEL, Issue, PrState, Snapshot
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.core.text import listed, one_line, printable
from foundry_gh.core.trust import checked_size, edited_by_outsider, is_maintainer, visible
from foundry_gh.engine import pin
from foundry_gh.engine.act import locked_task
from foundry_gh.engine.context import Engine
from foundry_gh.engine.dependencies import read_blockers
from foundry_gh.engine.intake import writable
from foundry_gh.engine.names import find_project, short_slug
from foundry_gh.engine.observe import observe_one
from foundry_gh.github import reads
from foundry_gh.operations.specs import read_file, read_spec_input, resolve_repo


def spawn(
    engine: Engine,
    repo_name: str,
    text: str,
    agent: str | None,
    issue_number: int | None,
    by: str,
    *,
    ref: str = "",
    topic: int | None = None,
    design_first: bool = False,
    base: str = "",
    race: str | None = None,
) -> Task:
    _check_base_name(base)
    project = find_project(engine, repo_name)
    named = pin.route_if_named(engine, agent)
    entrants = () if race is None else _entrants(engine, race, agent)
    if entrants:
        named = Route(entrants[0], f"it races {listed(map(str, entrants[1:]))}")
    place = resolve_repo(engine, project)
    repo, given = writable(place.repo), read_spec_input(engine, place, text, issue_number)
    if base and not engine.clone(repo, project.checkout).fetch(base):
        raise FoundryError(f"{repo.name} has no branch {base}. Push it first, or correct --base.")
    issue, registry = given.issue, engine.registry
    spec = pin.whole_spec(given.words, issue)
    way = named or pin.route_for(engine, repo, given.title, spec, issue)
    name = short_slug(Path(given.file).stem if given.file else given.title)
    (blockers,) = read_blockers(engine, [(repo.name, issue.id if issue else "", spec)])
    with registry.transaction():
        if issue:
            _check_issue(issue, registry.task_for_issue(issue.id))
        elif twin := next((other for other in _open_tasks(engine, repo.id) if other.spec == spec), None):
            raise Refused(f"{twin.id} is already doing this. See it with: foundry diagnose {twin.id}")
        task = pin.add_task(
            engine,
            repo,
            f"issue-{issue.number}" if issue else name,
            way,
            Snapshot(issue=issue, blockers=blockers or (), stale=blockers is None),
            by,
            origin=Origin.SPAWN,
            title=given.title,
            spec=spec,
            own_words=given.words,
            spec_file=given.file,
            ref=one_line(ref),
            topic=topic,
            design_first=design_first,
            given_base=base,
            race=entrants,
            checkout=project.checkout,
        )
    with locked_task(engine, task, look=False):
        pass
    return registry.task(task.id)


def _check_base_name(base: str) -> None:
    if base and not is_branch_name(base):
        raise FoundryError(f"{one_line(base, 60)!r} is not a branch's name. Give one such as develop.")


def _check_new_base(engine: Engine, task: Task, snapshot: Snapshot, base: str) -> None:
    if snapshot.pr and snapshot.pr.state is PrState.OPEN:
        raise Refused(f"{task.id} has an open PR. Change its base on GitHub: {task.pr_url}")
    if not engine.clone_of(task).fetch(base):
        raise FoundryError(f"{task.repo} has no branch {base}. Push it first, or correct --base.")


def _entrants(engine: Engine, race: str, agent: str | None) -> tuple[AgentModel, ...]:
    if agent:
        raise FoundryError(f"Give either an agent or --race. To have {one_line(agent, 60)} race, list it in --race.")
    routes = [named_route(name, engine.settings, engine.usable) for name in race.replace(",", " ").split()]
    entrants = tuple(dict.fromkeys(route.agent_model for route in routes))
    if not 2 <= len(entrants) <= MOST_ENTRIES:
        raise FoundryError(f"A race takes 2 to {MOST_ENTRIES} different agents or models, such as --race codex,claude.")
    return entrants


def _open_tasks(engine: Engine, repo_id: str) -> list[Task]:
    return [task for task in engine.registry.tasks_to_reconcile() if task.state.open and task.repo_id == repo_id]


def _check_issue(issue: Issue, task: Task | None) -> None:
    if task and task.state is not State.MERGED:
        raise Refused(
            f"Issue #{issue.number} already has the task {task.id}, which {task.shown_state.phrase}. "
            f"To start it again: foundry respawn {task.id}"
        )
    if not issue.open:
        raise Refused(f"Issue #{issue.number} is closed. Reopen it first.")
    if issue.open_prs:
        numbers = listed(f"#{pr.number}" for pr in issue.open_prs)
        raise Refused(
            f"Issue #{issue.number} already has the open PR {numbers}. Adopt it with `foundry register`, or close it."
        )
    labelled = issue.labelled if LABEL in issue.labels else None
    if labelled and is_maintainer(labelled.actor) and (doubt := edited_by_outsider(issue, labelled.at)):
        raise Refused(f"Issue #{issue.number} was labelled, and {doubt}")


def register(engine: Engine, repo_name: str, number: int, agent: str | None, by: str) -> Task:
    """Adopt a PR. Its title and description are the spec, as they stand now."""
    project = find_project(engine, repo_name)
    repo = writable(resolve_repo(engine, project).repo)
    pr = reads.pull_request(engine.github, repo.name, number)
    if pr.state is not PrState.OPEN:
        raise Refused(f"PR #{number} is {pr.state.lower()}. Only an open PR can be adopted.")
    if pr.from_fork:
        raise Refused(
            f"PR #{number} comes from a fork. Push its commits to a branch of {repo.name} and open a PR from that."
        )
    if pr.branch == repo.default_branch:
        raise Refused(f"PR #{number} is from {pr.branch}, which Foundry never pushes to. Open it from another branch.")
    spec = f"# {printable(pr.title)}\n\n{visible(checked_size(pr.body, f'PR #{number}'))}".strip()
    way = pin.route_if_named(engine, agent) or pin.route_for(engine, repo, pr.title, spec, None)
    with engine.registry.transaction():
        holder = engine.registry.task_for_pr(repo.id, number)
        on_branch = (other for other in _open_tasks(engine, repo.id) if other.branch == pr.branch)
        if holder := holder or next(on_branch, None):
            raise Refused(f"PR #{number} already has the task {holder.id}. See it with: foundry diagnose {holder.id}")
        task = pin.add_task(
            engine,
            repo,
            f"pr-{number}",
            way,
            Snapshot(stale=True),
            by,
            origin=Origin.PR,
            title=pr.title,
            spec=spec,
            own_words=spec,
            checkout=project.checkout,
            branch=pr.branch,
            base=pr.base,
            pr=number,
            pr_id=pr.id,
            pr_url=pr.url,
        )
    with locked_task(engine, task, look=False):
        pass
    return engine.registry.task(task.id)


def respawn(engine: Engine, task: Task, agent: str | None, prompt_file: Path | None, by: str, *, base: str = "") -> str:
    """Start the task again, and return a remark for the person if there is one."""
    _check_base_name(base)
    way = pin.route_if_named(engine, agent)
    instruction = read_file(prompt_file) if prompt_file else ""
    with locked_task(engine, task, look=False) as task:
        snapshot = observe_one(engine, task, thorough=True)
        if snapshot.gone:
            pin.forget_what_is_gone(engine, task, snapshot)
            task, snapshot = engine.registry.task(task.id), engine.snapshot(task.id)
        issue = snapshot.issue
        if task.state is State.MERGED or (snapshot.pr and snapshot.pr.state is PrState.MERGED):
            raise Refused(f"{task.id} is merged. Start new work with `foundry spawn`.")
        if issue and not issue.open:
            raise Refused(f"The issue of {task.id} is closed. Reopen it, or spawn anew.")
        file = Path(task.spec_file)
        words = read_file(file) if file.is_absolute() and file.is_file() else task.own_words
        # GitHub may have shown an edit only after the spec was pinned, so it is the last label that vouches.
        vouched = task.labelled_at or task.pinned_at
        if issue and issue.labelled and is_maintainer(issue.labelled.actor):
            vouched = issue.labelled.at
        doubt = issue and edited_by_outsider(issue, vouched)
        spec = task.spec if doubt else pin.whole_spec(words, issue)
        changes: dict[str, Any] = {"agent_model": way.agent_model, "pinned_agent": True} if way else {}
        changes |= {"title": one_line(issue.title, pin.TITLE_CHARACTERS)} if issue and not doubt and not words else {}
        if way and (task.race or any(run.request.entry for run in engine.registry.runs(task.id))):
            changes["race"] = (way.agent_model,)  # It goes on alone, from its own entry.
        if base:
            _check_new_base(engine, task, snapshot, base)
            changes |= {"base": base, "given_base": base}
        pin.renew(engine, task, snapshot, spec, by, instruction, own_words=words, **changes)
    return f"The earlier spec is kept: {doubt}" if doubt else ""
