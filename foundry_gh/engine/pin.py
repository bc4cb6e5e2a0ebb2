"""Pinning a spec: for a new task, and again when a person has put things right."""

from typing import Any

from msgspec.structs import replace

from foundry_gh.core.branches import base_of, named_base, prefix_of
from foundry_gh.core.case import Case
from foundry_gh.core.decision import PinAgain
from foundry_gh.core.dependencies import priority
from foundry_gh.core.events import Respawned
from foundry_gh.core.gates import NO_GATES
from foundry_gh.core.routing import Route, named_route, route
from foundry_gh.core.rules.listening import words_left_on_the_pr
from foundry_gh.core.run import MessageKind, Purpose
from foundry_gh.core.snapshot import LABEL, THE_ISSUE, Issue, PrState, Repo, Snapshot
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.core.text import one_line
from foundry_gh.core.trust import is_maintainer, is_own, spec_of
from foundry_gh.engine import runs
from foundry_gh.engine.cases import load_case, policy_of
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import new_task_id

TITLE_CHARACTERS = 250
_NO_PR = {"pr": None, "pr_id": "", "pr_url": "", "head": ""}
GO_ON = "A person has asked for another run. The spec may have changed: see that the branch does all of it."


def whole_spec(own_words: str, issue: Issue | None) -> str:
    return "\n\n".join(filter(None, [own_words, spec_of(issue) if issue else ""]))


def route_if_named(engine: Engine, agent: str | None) -> Route | None:
    """The route to an agent that a person named. A wrong name is refused before anything is read from GitHub."""
    return named_route(agent, engine.settings, engine.usable) if agent else None


def route_for(engine: Engine, repo: Repo | None, title: str, spec: str, issue: Issue | None) -> Route:
    keywords = policy_of(engine, repo)[0].routing if repo else {}
    return route(title, spec, issue.labels if issue else (), keywords, engine.settings, engine.usable)


def add_task(engine: Engine, repo: Repo, ending: str, way: Route, snapshot: Snapshot, by: str, **fields: Any) -> Task:
    """Add a task. Call this in the transaction that found no task for the same work."""
    task_id, issue = new_task_id(engine, repo, ending), snapshot.issue
    policy, _ = policy_of(engine, repo)
    defaults: dict[str, Any] = {
        "branch": prefix_of(policy, engine.settings) + task_id,
        "base": "",
        "issue_base": named_base(fields["spec"], issue),
    }
    if issue:
        defaults |= {
            "issue": issue.number,
            "issue_id": issue.id,
            "priority": priority(issue.labels),
            "labelled_at": issue.labelled.at if issue.labelled else 0,
        }
        if any(map(is_own, issue.comments)):
            defaults["listens_from"] = int(engine.clock.now())
        if merged := engine.registry.task_for_issue(issue.id):
            engine.registry.update_task(merged.id, issue_id="")
    fields["title"] = one_line(fields["title"], TITLE_CHARACTERS)
    now = engine.clock.now()
    task = Task(
        id=task_id,
        repo=repo.name,
        repo_id=repo.id,
        agent_model=way.agent_model,
        pinned_agent=way.pinned,
        created_at=now,
        pinned_at=now,
        **defaults | fields,
    )
    task = replace(task, base=task.base or base_of(task, policy, repo))
    if engine.repo_named(repo.name) != repo:
        engine.save_repo(repo)
    engine.add_task(task, snapshot)
    engine.log(task_id, "queued", f"Queued for {way.agent_model}: {way.why}.", by=by)
    return task


def renew(
    engine: Engine, task: Task, snapshot: Snapshot, spec: str, by: str, instruction: str = "", **changes: Any
) -> None:
    """Give the task fresh budgets and another run, on the same branch and PR. Call this under the task's lock."""
    registry, issue = engine.registry, snapshot.issue
    earlier = registry.runs(task.id)
    runs.stop(engine, [run.id for run in earlier if run.live and run.request.purpose is not Purpose.ASK])
    left_behind = []
    if snapshot.pr and snapshot.pr.state is PrState.CLOSED:
        left_behind = words_left_on_the_pr(load_case(engine, task.id, snapshot))
        changes |= _NO_PR
        snapshot = replace(snapshot, pr=None, pr_fingerprint="")
    if issue and issue.labelled and is_maintainer(issue.labelled.actor):
        changes["labelled_at"] = issue.labelled.at
    if issue and LABEL not in issue.labels and task.origin is Origin.LABEL:
        changes["origin"] = Origin.SPAWN
    if spec != task.spec or changes.get("acceptance", task.acceptance) != task.acceptance:
        changes["pinned_at"] = engine.clock.now()
    with registry.transaction():
        registry.update_task(
            task.id,
            **changes,
            **fresh_budgets(engine, task),
            spec=spec,
            issue_base=named_base(spec, issue),
            state=State.QUEUED,
            reason="Starting again.",
            gates=NO_GATES,
            awaits_reply=False,
            may_reopen=False,
            ended_at=None,
            archived=False,
            reported=False,
        )
        # A new spec may name other dependencies.
        engine.save_snapshot(task.id, replace(snapshot, stale=True))
        for words in left_behind:
            engine.tell(task.id, MessageKind.REMARK, words)
        if instruction or any(run.request.purpose.writes for run in earlier):
            engine.tell(task.id, MessageKind.STEER, instruction or GO_ON)
        engine.log(
            task.id, Respawned(), f"Started again, with {'a new' if spec != task.spec else 'the same'} spec.", by=by
        )


def forget_what_is_gone(engine: Engine, task: Task, snapshot: Snapshot) -> None:
    """Let the task do without the issue or the PR that GitHub no longer has. Its pinned spec stays."""
    changes: dict[str, Any]
    if snapshot.gone == THE_ISSUE:
        origin = Origin.SPAWN if task.origin is Origin.LABEL else task.origin
        changes = {"issue": None, "issue_id": "", "origin": origin, "own_words": task.spec, "spec_file": ""}
        changes["comment_id"], snapshot = None, replace(snapshot, issue=None, issue_fingerprint="")
    else:
        changes, snapshot = _NO_PR, replace(snapshot, pr=None, pr_fingerprint="")
    with engine.registry.transaction():
        engine.registry.update_task(task.id, **changes, reported=False)
        engine.save_snapshot(task.id, replace(snapshot, gone="", stale=True))


def fresh_budgets(engine: Engine, task: Task) -> dict[str, Any]:
    return {"budget_from": engine.registry.last_id("runs"), "killed": "", **fresh_deadlines(engine, task)}


def fresh_deadlines(engine: Engine, task: Task) -> dict[str, Any]:
    return {"nudges": task.nudges + 1, "nudged_awake": engine.clock.awake()}


def relabelled(engine: Engine, task: Task, snapshot: Snapshot) -> None:
    """Act on a fresh label that counts. Call this under the task's lock."""
    issue = snapshot.issue
    assert issue and issue.labelled
    spec = whole_spec(task.own_words, issue)
    if spec == task.spec and task.state not in (State.ATTENTION, State.CLOSED):
        engine.registry.update_task(task.id, labelled_at=issue.labelled.at, issue_base=named_base(spec, issue))
        return
    title = one_line(issue.title, TITLE_CHARACTERS)
    way = route_for(engine, engine.known_repo(task.repo_id).repo, title, spec, issue)
    agent: dict[str, Any] = {"agent_model": way.agent_model, "pinned_agent": True} if way.pinned else {}
    renew(engine, task, snapshot, spec, issue.labelled.actor.login, title=title, **agent)


def on_fresh_label(engine: Engine, case: Case, action: PinAgain) -> None:
    relabelled(engine, case.task, case.snapshot)
