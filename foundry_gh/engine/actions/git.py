"""Actions that move commits: pushing a run's work, merging the base in, and reading a new head."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import AssessRisk, CheckConflict, MergeBase, Publish, TellOfPush
from foundry_gh.core.errors import Refused, Unreachable
from foundry_gh.core.events import (
    Approved,
    BaseMerged,
    BranchRewritten,
    Collided,
    ConflictChecked,
    HeadSeen,
    Held,
    Published,
    Pushed,
    Reassessed,
    ToldOfPush,
)
from foundry_gh.core.files import risk
from foundry_gh.core.run import MessageKind, Outcome, RunResult
from foundry_gh.core.text import listed
from foundry_gh.engine.actions.ci import expected_workflows
from foundry_gh.engine.actions.github import show_spec
from foundry_gh.engine.context import Engine
from foundry_gh.engine.holds import read_hold
from foundry_gh.workspace.clone import Clone, Moved

COMMITS_READ_FOR_RISK = 50


def publish(engine: Engine, case: Case, action: Publish) -> None:
    task, clone = case.task, engine.clone_of(case.task)
    result = engine.registry.run(action.run_id).result
    assert result
    if not clone.has(result.commit):
        clone.fetch(task.branch)
    if not clone.has(result.commit):
        error = f"{result.commit[:7]} was lost with Foundry's clone before it was pushed, so the work is done again."
        with engine.registry.transaction():
            engine.registry.update_run(action.run_id, result=RunResult(Outcome.STOPPED, error))
            engine.log(task.id, "note", error)
        return
    approved = Approved("push", result.commit) in case.events
    if not approved and (hold := read_hold(engine, clone, result.commit, case.policy)).reasons:
        text = (
            f"{result.commit[:7]} is held, not pushed: {listed(hold.reasons)}. "
            f"See the diff with `foundry diagnose {task.id}`, then steer the agent or: foundry approve {task.id}"
        )
        engine.log(task.id, Held(action.run_id, tuple(dict.fromkeys(hold.paths))), text)
        return
    show_spec(engine, case)
    try:
        clone.push(result.commit, task.branch, result.start if result.on_remote else None)
        pushed, over = result.commit, [result.start]
    except Moved:
        tip = clone.fetch(task.branch).get(task.branch)
        if not tip or (result.on_remote and not clone.is_ancestor(result.start, tip)):
            text = (
                f"{task.branch} was {'rewritten' if tip else 'deleted'} while the agent worked. Its work is kept as "
                f"{result.commit[:7]}; to carry it over: foundry respawn {task.id}"
            )
            engine.log(task.id, BranchRewritten(action.run_id), text)
            return
        if not (joined := _join(case, clone, result.commit, tip)):
            text = f"{result.commit[:7]} conflicts with commits that were pushed meanwhile."
            engine.log(task.id, Collided(action.run_id), text)
            return
        pushed, over = joined, [result.start, tip]
    with engine.registry.transaction():
        _log_push(engine, case, pushed, over)
        engine.log(task.id, Published(action.run_id), f"The work of run {action.run_id} is on the branch.")


def _join(case: Case, clone: Clone, commit: str, tip: str) -> str | None:
    """Put our commit and the branch's new ones together on the branch, and return its tip."""
    if clone.is_ancestor(commit, tip):
        return tip
    merged = clone.merge(commit, tip, f"Merge new commits on {case.task.branch}", case.policy.commit)
    if merged:
        _push_over(clone, merged, case.task.branch, tip)
    return merged


def _push_over(clone: Clone, commit: str, branch: str, tip: str) -> None:
    try:
        clone.push(commit, branch, tip)
    except Moved:
        raise Unreachable(f"{branch} moved just as Foundry pushed to it. The next pass tries again.") from None


def _log_push(engine: Engine, case: Case, commit: str, over: list[str]) -> None:
    replaced = tuple(head for head in over if head != commit)
    engine.log(case.task.id, Pushed(commit, replaced), f"Pushed {commit[:7]} to {case.task.branch}.")


def check_conflict(engine: Engine, case: Case, action: CheckConflict) -> None:
    task, base, clone = case.task, case.pr.base, engine.clone_of(case.task)
    tips = clone.fetch(task.branch, base)
    if (tips.get(task.branch), tips.get(base)) != (action.head, action.base):
        raise Unreachable(f"GitHub's view of {task.branch} lags behind git's. The next pass looks again.")
    holds_the_base = clone.is_ancestor(action.base, action.head)
    real = not holds_the_base and not clone.merge(action.head, action.base, "A trial merge", case.policy.commit)
    text = f"Git finds {'a' if real else 'no'} conflict between {action.head[:7]} and {base}."
    engine.log(task.id, ConflictChecked(action.head, action.base, real), text)


def merge_base(engine: Engine, case: Case, action: MergeBase) -> None:
    task, base, clone = case.task, case.pr.base, engine.clone_of(case.task)
    tips = clone.fetch(task.branch, base)
    # A red base that was set back has nothing to merge, but it still takes a new commit for CI to test against it.
    not_behind = case.behind and base in tips and clone.is_ancestor(tips[base], action.head)
    if tips.get(task.branch) != action.head or base not in tips or not_behind:
        raise Unreachable(f"GitHub's view of {task.branch} lags behind git's. The next pass looks again.")
    merged = clone.merge(action.head, tips[base], f"Merge {base} into {task.branch}", case.policy.commit)
    if merged is None:
        raise Refused(f"{base} does not merge cleanly into {task.branch}. The agent resolves it once GitHub agrees.")
    # Before the push: were Foundry to die in between, the commit would otherwise be reviewed all over again.
    text = f"Merged {base} into {action.head[:7]}, which keeps its reviews."
    engine.log(task.id, BaseMerged(merged, onto=action.head), text)
    _push_over(clone, merged, task.branch, action.head)
    _log_push(engine, case, merged, [action.head])


def assess_risk(engine: Engine, case: Case, action: AssessRisk) -> None:
    task, clone = case.task, engine.clone_of(case.task)
    tips = clone.fetch(task.branch, case.pr.base)
    if tips.get(task.branch) != action.head or case.pr.base not in tips:
        raise Unreachable(f"GitHub's view of {task.branch} lags behind git's. The next pass looks again.")
    base = tips[case.pr.base]
    changes, commits = clone.changes(base, action.head), clone.commits(base, action.head)
    level, why = risk.assess(changes, (), case.policy.protected)
    if level is risk.Risk.LOW and len(commits) > COMMITS_READ_FOR_RISK:
        level, why = risk.Risk.MEDIUM, "it has many commits"
    elif level is risk.Risk.LOW and len(commits) > 1:
        steps = [change for commit in commits for change in clone.own_changes(commit.sha)]
        level, why = risk.assess(changes, steps, case.policy.protected)
    # A reassessment is keyed by the tip that GitHub showed, which is what the rule will look for.
    kind = Reassessed if action.moved_base else HeadSeen
    assessment = kind(action.head, level, why, risk.changes_interface(changes), action.moved_base or base)
    if isinstance(assessment, HeadSeen):
        assessment = replace(assessment, workflows=expected_workflows(case, clone, base, changes))
    engine.log(task.id, assessment, f"The latest commit, {action.head[:7]}, is of {level} risk.")


def tell_of_push(engine: Engine, case: Case, action: TellOfPush) -> None:
    text = (
        "Someone has pushed to the branch since you began. Their commits are not in your worktree; "
        "Foundry merges them with your work when you finish."
    )
    with engine.registry.transaction():
        engine.tell(case.task.id, MessageKind.NEWS, text)
        engine.log(case.task.id, ToldOfPush(action.head), f"Told the agent that {action.head[:7]} was pushed.")
