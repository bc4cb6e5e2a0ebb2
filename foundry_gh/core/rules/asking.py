"""Rules for a run that ends with a message for people: a question, an answer, advice, a plan or an explanation."""

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, PostMessage, suggest
from foundry_gh.core.events import MessagePosted
from foundry_gh.core.people import remarks
from foundry_gh.core.planning import go_ahead, planning, plans
from foundry_gh.core.posts.agent_message import what_it_did
from foundry_gh.core.rules.listening import pass_on
from foundry_gh.core.rules.racing import start_a_race
from foundry_gh.core.rules.writing import same_request
from foundry_gh.core.run import Finding, MessageKind, Outcome, Planning, Run, RunRequest
from foundry_gh.core.scheduling import start
from foundry_gh.core.task import State
from foundry_gh.core.text import one_line

QUOTED_CHARACTERS = 300


def hear_a_reply(case: Case) -> Decision | None:
    """While the agent has spoken last, a maintainer's plain comment is a steer."""
    task, run, issue = case.task, case.history.last_writer, case.snapshot.issue
    if not run or not run.message or not task.listening or task.killed or (issue and not issue.open):
        return None
    replies = [
        remark
        for remark in remarks.unheard(case)
        if not remark.courtesy or (wants_a_word(case) and remark.at >= int(run.ended_at or 0))
    ]
    return pass_on(case, replies, MessageKind.STEER) if replies else None


def wants_a_word(case: Case) -> bool:
    """Whether "looks good" would answer a plan or a question. After anything else it is only thanks."""
    run = case.history.last_writer
    return bool(run and run.outcome is Outcome.ASKED) or planning(case) is Planning.POSTED


def post_the_agents_message(case: Case) -> Decision | None:
    for run in case.history.writers:
        if run.message and MessagePosted(run.id) not in case.events:
            return Decision(State.RUNNING, f"Posting the message of {run.request.agent_model}.", PostMessage(run.id))
    return None


def go_on_after_a_reply(case: Case) -> Decision | None:
    """The request is given again to the same agent, which is what resumes its session."""
    run = case.history.awaiting_reply
    if not run:
        return None
    reviewed = _new_findings_of_people(case, run)
    if not (case.steered or reviewed or remarks.waiting(case) or go_ahead(run) in case.events):
        return None
    request = replace(same_request(case, run), findings=(*run.request.findings, *reviewed))
    if run in case.history.budgeted_writers:
        request = replace(request, agent_model=run.request.agent_model)
    return start_a_race(case) or start(case, request, "{agent} is going on with the reply.")


def _new_findings_of_people(case: Case, run: Run) -> list[Finding]:
    """A review, or a comment on a line, is a reply too."""
    if not case.snapshot.pr or case.head_is_old:
        return []
    given = {finding.id for finding in run.request.findings}
    return [finding for finding in case.feedback.people if finding.id not in given]


def end_as_answered(case: Case) -> Decision | None:
    """Edits, a plan or a PR mean that there is more to the task than its question."""
    run = case.history.awaiting_reply
    if not run or run.outcome is not Outcome.ANSWERED or case.task.pr or case.unpublished or plans(case):
        return None
    reason = f"Answered by {run.request.agent_model}{_quotation(case, run)} To take it up again, reply, or:"
    return replace(_until_a_reply(case, State.CLOSED, reason), answered=True)


def wait_for_a_reply(case: Case) -> Decision | None:
    run = case.history.awaiting_reply
    if not run:
        return None
    said = what_it_said(case, run)
    if planning(case) is Planning.POSTED:
        reason = f"{said} Reply with a go-ahead or with changes, or approve plan {len(plans(case))}:"
        return suggest(State.ATTENTION, reason, case.command("approve"), go_ahead(run))
    advice = "Close it if you agree. If not, reply" if run.outcome is Outcome.ADVISED else "Reply"
    return _until_a_reply(case, State.ATTENTION, f"{said} {advice}, or:")


def has_explained(case: Case, request: RunRequest) -> Run | None:
    """The last run, if it was given all of this request and said why it changed nothing. Another would say the same."""
    run = case.history.last_writer
    if not run or not run.message or run.request.head not in case.reviewed_heads:
        return None
    given = run.request
    same_findings = {finding.id for finding in request.findings} <= {finding.id for finding in given.findings}
    same_failures = {check.name for check in request.failures} <= {check.name for check in given.failures}
    return run if same_findings and same_failures and not request.merge_base else None


def _until_a_reply(case: Case, state: State, reason: str) -> Decision:
    return suggest(state, reason, f"{case.command('steer')} MESSAGE")


def what_it_said(case: Case, run: Run) -> str:
    return f"{what_it_did(run)}{_quotation(case, run)}"


def _quotation(case: Case, run: Run) -> str:
    """A long message is pointed to, since half a question misleads."""
    if len(run.message) > QUOTED_CHARACTERS:
        return f". Read it with `{case.command('diagnose')}`."
    return f': "{one_line(run.message, QUOTED_CHARACTERS)}"'
