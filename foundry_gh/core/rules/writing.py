"""Rules that get the agent's work written and onto the PR."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, OpenPr, Publish, TellOfPush, suggest
from foundry_gh.core.events import Approved, BranchRewritten, Collided, Held, Pushed, ToldOfPush
from foundry_gh.core.history import completed, failed
from foundry_gh.core.narration import ending
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest, Stage
from foundry_gh.core.scheduling import agent_at_level, escalation_ladder, how_it_ended, start
from foundry_gh.core.task import State

TRIES_PER_LEVEL = 2
TESTS_FIRST_LABEL = "tests-first"


def next_request(case: Case, key: str = "") -> RunRequest:
    """A request for a writing run that goes on from the last one, with nothing asked of it yet."""
    history, pr = case.history, case.snapshot.pr
    return RunRequest(
        Purpose.FIX if pr else Purpose.BUILD,
        agent_at_level(case, history.escalation_level),
        head=pr.head if pr else "",
        key=key,
        attempt=max(history.attempt, 1),
        escalation_level=history.escalation_level,
    )


def same_request(case: Case, run: Run) -> RunRequest:
    """A request for what this run was asked to do, and did not."""
    return replace(
        next_request(case, run.request.key),
        findings=run.request.findings,
        failures=run.request.failures,
        # What mended the base is not yet on a branch that was pushed before.
        merge_base=run.request.merge_base or bool(case.task.pr and case.history.stopped_by_base),
        stage=run.request.stage,
    )


def escalate(case: Case, request: RunRequest) -> RunRequest | None:
    """The same request for the next agent up the ladder, if there is one."""
    level = request.escalation_level + 1
    if level >= len(escalation_ladder(case)):
        return None
    return replace(request, escalation_level=level, agent_model=agent_at_level(case, level))


def give_up(case: Case, why: str) -> Decision:
    return suggest(State.ATTENTION, f"{why} To try again:", case.command("respawn"))


def give_up_after(case: Case, why: str, run: Run) -> Decision:
    """Give up, with the advice that fits how the last run failed."""
    logs = f"`{case.command('logs')}`"
    advice = {
        Outcome.NO_CHANGE: "If something should change, say more exactly what.",
        Outcome.CHECKS_FAILED: f"See in {logs} whether the code is wrong, or the check lacks a tool.",
        Outcome.TIMED_OUT: "Split the task, or raise AGENT_TIMEOUT.",
        Outcome.CONTEXT_FULL: "Split the task into smaller ones.",
    }.get(run.outcome or Outcome.CRASHED, f"See what went wrong with {logs}.")
    return give_up(case, f"{why} {how_it_ended(run)} {advice}")


def let_the_agent_work(case: Case) -> Decision | None:
    run = case.history.last_writer
    if not run or not run.live:
        return None
    if run.host:
        reason = f"{run.request.agent_model} is at work on {run.host}."
    elif case.task.state is State.RUNNING:
        reason = case.task.reason
    else:
        reason = f"{run.request.agent_model} is at work."
    return Decision(State.RUNNING, reason, TellOfPush(case.pr.head) if _has_unheard_push(case, run) else None)


def _has_unheard_push(case: Case, run: Run) -> bool:
    """Whether someone else has pushed since the run began, and its agent has not been told."""
    pr = case.snapshot.pr
    if not pr or not run.request.head or pr.head == run.request.head or case.head_is_old:
        return False
    return ToldOfPush(pr.head) not in case.events and Pushed(pr.head) not in case.events


def publish_finished_work(case: Case) -> Decision | None:
    run = case.history.last_writer
    if not run or not run.result or run.outcome is not Outcome.DONE or run != case.unpublished or run.request.stage:
        return None
    if Collided(run.id) in case.events:
        request = next_request(case, f"collided:{run.id}")
        return start(case, request, "{agent} is fitting its work to commits that were pushed meanwhile.")
    obstacle = _obstacle_to_pushing(case, run.id, run.result.commit)
    if case.steered and (obstacle or case.task.refusal):
        return None
    return obstacle or Decision(State.RUNNING, f"Pushing the work of {run.request.agent_model}.", Publish(run.id))


def _obstacle_to_pushing(case: Case, run_id: int, commit: str) -> Decision | None:
    if rewritten := case.events.find(BranchRewritten, run=run_id):
        return Decision(State.ATTENTION, rewritten.text, command=case.command("respawn"))
    held, approval = case.events.find(Held, run=run_id), Approved("push", commit)
    if held and approval not in case.events:
        return Decision(State.ATTENTION, held.text, command=case.command("approve"), approval=approval)
    return None


def retry_a_failed_run(case: Case) -> Decision | None:
    history, run = case.history, case.history.last_writer
    if not run or completed(run):
        return None
    request = same_request(case, run)
    if failed(run) and run in history.budgeted_writers:
        if history.attempt >= case.max_retries:
            return give_up_after(case, f"All {history.attempt} attempts (MAX_RETRIES) are used up.", run)
        request = replace(request, attempt=history.attempt + 1)
        if history.failures_at_this_level >= TRIES_PER_LEVEL:
            request = escalate(case, request) or request
    assert run.result
    after = f"after {ending(run.request, run.result.outcome)}"
    return start(case, request, f"{{agent}} is on attempt {request.attempt} of {case.max_retries}, {after}.")


def write_tests_first(case: Case) -> Decision | None:
    labels = case.snapshot.issue.labels if case.snapshot.issue else ()
    wanted = case.task.tests_first or case.settings.tests_first or TESTS_FIRST_LABEL in labels
    if not wanted or case.task.pr or case.history.last_writer:
        return None
    return start(case, replace(next_request(case), stage=Stage.TESTS), "{agent} is writing tests that fail.")


def build(case: Case) -> Decision | None:
    last = case.history.last_writer
    if case.task.pr or (last and not last.request.stage and not case.steered):
        return None
    return start(case, next_request(case), "{agent} is building it.")


def open_the_pr(case: Case) -> Decision | None:
    if not case.task.pr:
        return Decision(State.RUNNING, "Opening the PR.", OpenPr())
    return None if case.snapshot.pr else Decision(State.REVIEWING, f"Waiting for GitHub to show PR #{case.task.pr}.")
