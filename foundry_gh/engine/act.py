"""Taking one task as far as it can go now: decide, act, observe again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from foundry_gh.core import decision as actions
from foundry_gh.core.branches import base_of, prefix_of
from foundry_gh.core.case import Case
from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Action, Decision
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import ActionFailed, FoundryError, Unreachable, disk_errors
from foundry_gh.core.events import Merged
from foundry_gh.core.narration import action_words
from foundry_gh.core.retries import after_failure
from foundry_gh.core.run import Purpose
from foundry_gh.core.task import Refusal, Task
from foundry_gh.engine import pauses, runs
from foundry_gh.engine.actions.github import show_status
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.engine.observe import Observation, mark_stale, observe_one
from foundry_gh.engine.record import record

MOST_STEPS = 30
# After these the PR is no longer what the snapshot shows, in a way that a rule would care about.
CHANGES_THE_PR = (
    actions.Publish,
    actions.OpenPr,
    actions.MarkReady,
    actions.Describe,
    actions.ShowAcceptance,
    actions.ResolveThreads,
    actions.Rerun,
    actions.MergeBase,
    actions.Merge,
    actions.Dequeue,
)
NEEDED_FOR_A_PR = (actions.Publish, actions.OpenPr)
"""While one of these fails for every task, each further build is paid for in vain."""


def reconcile(
    engine: Engine, task_id: str, observation: Observation | None = None, *, may_start: bool = True
) -> Decision:
    """Take the task as far as it can go. This waits for its lock: the holder may have read before the news came."""
    with engine.lock(task_id):
        if observation:
            store_observation(engine, task_id, observation)
        return advance(engine, task_id, may_start=may_start)


@contextmanager
def locked_task(engine: Engine, task: Task, *, look: bool = True) -> Iterator[Task]:
    """Lock the task for a person's change, and afterwards do whatever the change has made possible."""
    with engine.lock(task.id):
        runs.reap_all(engine, task.id)
        yield engine.registry.task(task.id)
        task = engine.registry.task(task.id)
        if look and task.listening:
            engine.save_snapshot(task.id, observe_one(engine, task))
        advance(engine, task.id)
        show_status(engine, task.id)


def store_observation(engine: Engine, task_id: str, observation: Observation) -> None:
    """Call this under the task's lock."""
    known, task = engine.snapshot(task_id), engine.registry.task(task_id)
    if observation.snapshot == known:
        return
    if observation.version == task.version:
        engine.save_snapshot(task_id, observation.snapshot)
    elif observation.snapshot.fingerprints != known.fingerprints:
        engine.save_snapshot(task_id, observe_one(engine, task))


def current_case(engine: Engine, task_id: str, *, thorough: bool = False) -> Case:
    case = load_case(engine, task_id)
    # Once GitHub has said that it merged, there is nothing more to learn.
    out_of_date = case.snapshot.stale and case.task.state.open and Merged() not in case.events
    if not (thorough or out_of_date):
        return case
    engine.save_snapshot(task_id, observe_one(engine, case.task, thorough=thorough))
    return load_case(engine, task_id)


def advance(engine: Engine, task_id: str, *, may_start: bool = True) -> Decision:
    """Decide and act until nothing is left to do. Call this under the task's lock.

    A start that is not allowed yet is returned, neither taken nor recorded.
    """
    before = engine.registry.task(task_id)
    for _ in range(MOST_STEPS):
        case = current_case(engine, task_id)
        decision = decide(case)
        if isinstance(decision.action, actions.Merge):
            case = current_case(engine, task_id, thorough=True)
            decision = decide(case)
        if isinstance(decision.action, actions.Start):
            if not may_start:
                return decision
            _start(engine, task_id)
            continue
        record(engine, case, decision)
        if decision.action is None:
            return decision
        _perform(engine, case, decision.action)
    assert decision.action
    step = action_words(decision.action)
    error = Unreachable(f"Foundry keeps trying to {step} for {task_id}, and GitHub does not yet show it as done.")
    _count_failure(engine, before, decision.action, error)
    raise ActionFailed(str(error))


def _start(engine: Engine, task_id: str) -> None:
    # Deciding again inside the transaction is what keeps slots, budgets and probes exact across processes.
    with engine.registry.transaction():
        case = load_case(engine, task_id)
        decision = decide(case)
        if not isinstance(decision.action, actions.Start):
            return
        record(engine, case, decision)
        request = decision.action.request
        if case.branch_is_new:
            branch = prefix_of(case.policy, case.settings) + task_id
            engine.registry.update_task(task_id, branch=branch, base=base_of(case.task, case.policy, case.repo))
        if request.purpose is Purpose.BUILD:
            pauses.count_probe(engine, case.task)
        run, alive = runs.claim(engine, task_id, request)
    runs.launch(engine, run.id, alive)


def _perform(engine: Engine, case: Case, action: Action) -> None:
    if isinstance(action, CHANGES_THE_PR):
        mark_stale(engine, case)
    try:
        with disk_errors():
            _performer(action)(engine, case, action)
    except FoundryError as error:
        _count_failure(engine, case.task, action, error)
    except Exception as bug:
        _count_failure(engine, case.task, action, FoundryError(f"It failed with {bug!r}. Please report it."))
        raise
    else:
        # Remarks are dealt with beside whatever holds the task up, whose backoff must not start again.
        aside = isinstance(action, actions.PassOn | actions.SayNotPassedOn)
        if (refusal := case.task.refusal) and (not aside or refusal.action == digest(action)):
            engine.registry.update_task(case.task.id, refusal=None)
        if isinstance(action, NEEDED_FOR_A_PR):
            pauses.step_worked(engine, case.task, str(action))


def _count_failure(engine: Engine, task: Task, action: Action, error: FoundryError) -> None:
    """Store the failure, which holds the action back. Raises while it may still pass by itself."""
    cause = f"Foundry could not {action_words(action)}. {error}"
    text = engine.redact(f"{cause} To retry: foundry nudge {task.id}")
    refusal = Refusal(digest(action), text, engine.clock.awake(), passing=isinstance(error, Unreachable))
    refusal = after_failure(task.refusal, refusal, task.id, task.nudged_awake)
    engine.registry.update_task(task.id, refusal=refusal)
    if refusal.passing:
        raise ActionFailed(str(error))
    if isinstance(action, NEEDED_FOR_A_PR):
        pauses.step_failed(engine, task, str(action), cause)


def _performer(action: Action) -> Callable[[Engine, Case, Any], None]:
    if isinstance(action, actions.Stop):
        return lambda engine, _, stop: runs.stop(engine, stop.run_ids)
    from foundry_gh.engine import pin  # Most passes do nothing, and need no git.
    from foundry_gh.engine.actions import ci as ci_actions
    from foundry_gh.engine.actions import closing, following, posting, pr_habits, races
    from foundry_gh.engine.actions import git as git_actions
    from foundry_gh.engine.actions import github as github_actions
    from foundry_gh.engine.actions import messages as message_actions
    from foundry_gh.engine.actions import remarks as remark_actions
    from foundry_gh.github import writes

    performers: dict[type[Action], Callable[[Engine, Case, Any], None]] = {
        actions.PinAgain: pin.on_fresh_label,
        actions.Reopen: following.reopen,
        actions.DropIssue: following.drop_issue,
        actions.CheckRename: following.check_rename,
        actions.PassOn: remark_actions.pass_on,
        actions.SayNotPassedOn: remark_actions.say_not_passed_on,
        actions.TellOfPush: git_actions.tell_of_push,
        actions.SteerFailure: ci_actions.steer_failure,
        actions.TakeEntry: races.take_entry,
        actions.Publish: git_actions.publish,
        actions.AssessRisk: git_actions.assess_risk,
        actions.CheckConflict: git_actions.check_conflict,
        actions.MergeBase: git_actions.merge_base,
        actions.OpenPr: github_actions.open_pr,
        actions.MarkReady: pr_habits.mark_ready,
        actions.FindPr: github_actions.find_pr,
        actions.Describe: posting.describe,
        actions.PostReview: posting.post_review,
        actions.PostAnswers: github_actions.post_answers,
        actions.PostMessage: message_actions.post_message,
        actions.ShowAcceptance: github_actions.show_acceptance,
        actions.AskForScreenshots: github_actions.ask_for_screenshots,
        actions.ResolveThreads: github_actions.resolve_threads,
        actions.Rerun: github_actions.rerun,
        actions.FindDisabledWorkflows: ci_actions.find_disabled_workflows,
        actions.ReadCancellation: ci_actions.read_cancellation,
        actions.Merge: github_actions.merge,
        actions.Dequeue: lambda engine, case, _: writes.dequeue(engine.github, case.pr.id),
        actions.ClosePr: closing.close_pr,
        actions.CloseIssue: github_actions.close_issue,
    }
    return performers[type(action)]
