"""Rules that get the agent's work written and onto the PR."""

from msgspec.structs import replace

from foundry_gh.core import marks
from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, OpenPr, Publish, TellOfPush
from foundry_gh.core.history import completed, failed
from foundry_gh.core.run import Outcome, Purpose, RunRequest, Stage
from foundry_gh.core.scheduling import agent_at_level, escalation_ladder, how_it_ended, start
from foundry_gh.core.task import State

TRIES_PER_LEVEL = 2
TESTS_FIRST_LABEL = "tests-first"


def next_request(case: Case, key: str = "") -> RunRequest:
    """A writing run that goes on from the last one, with nothing asked of it yet."""
    history, pr = case.history, case.snapshot.pr
    return RunRequest(
        Purpose.FIX if pr else Purpose.BUILD,
        agent_at_level(case, history.escalation_level),
        head=pr.head if pr else "",
        key=key,
        attempt=max(history.attempt, 1),
        escalation_level=history.escalation_level,
    )


def escalate(case: Case, request: RunRequest) -> RunRequest | None:
    """The same order for the next agent up the ladder, if there is one."""
    escalation_level = request.escalation_level + 1
    return (
        replace(request, escalation_level=escalation_level, agent_model=agent_at_level(case, escalation_level))
        if escalation_level < len(escalation_ladder(case))
        else None
    )


def give_up(case: Case, why: str) -> Decision:
    return Decision(State.ATTENTION, f"{why} Sharpen the spec, then: foundry respawn {case.task.id}")


def let_the_agent_work(case: Case) -> Decision | None:
    run = case.history.last_writer
    if not run or not run.live:
        return None
    reason = case.task.reason if case.task.state is State.RUNNING else f"{run.request.agent_model} is at work."
    reason = f"{run.request.agent_model} is at work on {run.host}." if run.host else reason
    pr = case.snapshot.pr
    if pr and run.request.head and pr.head != run.request.head and not case.head_is_old:
        key = marks.told_of_push(pr.head)
        if key not in case.marks and marks.pushed(pr.head) not in case.marks:
            return Decision(State.RUNNING, reason, TellOfPush(key))
    return Decision(State.RUNNING, reason)


def publish_finished_work(case: Case) -> Decision | None:
    run = case.history.last_writer
    if not run or not run.result or run.outcome is not Outcome.DONE or run != case.unpublished or run.request.stage:
        return None
    if marks.collided(run.id) in case.marks:
        request = next_request(case, f"collided:{run.id}")
        return start(case, request, "{agent} is fitting its work to commits that were pushed meanwhile.")
    if rewritten := case.marks.get(marks.rewritten(run.id)):
        return None if case.steered else Decision(State.ATTENTION, rewritten.text)
    approval = marks.approved("push", run.result.commit)
    if (held := case.marks.get(marks.held(run.id))) and approval not in case.marks:
        return None if case.steered else Decision(State.ATTENTION, held.text, approval=approval)
    if case.steered and case.task.refusal:
        return None
    return Decision(State.RUNNING, f"Pushing the work of {run.request.agent_model}.", Publish(run.id))


def retry_a_failed_run(case: Case) -> Decision | None:
    history, run = case.history, case.history.last_writer
    if not run or completed(run):
        return None
    fresh = next_request(case, run.request.key)
    request = replace(
        fresh,
        findings=run.request.findings,
        failures=run.request.failures,
        merge_base=run.request.merge_base,
        stage=run.request.stage,
    )
    if failed(run) and run in history.budgeted_writers:
        if history.attempt >= case.max_retries:
            return give_up(case, f"All {history.attempt} attempts (MAX_RETRIES) are spent. {how_it_ended(run)}")
        request = replace(request, attempt=history.attempt + 1)
        if history.failures_at_this_level >= TRIES_PER_LEVEL:
            request = escalate(case, request) or request
    after = f"the last run ended as {run.outcome}"
    return start(case, request, f"{{agent}} is on attempt {request.attempt} of {case.max_retries}: {after}.")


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
